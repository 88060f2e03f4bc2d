import pytest

from rowen.errors import UsageError
from rowen.tasks.lessons.signals import Keywords, scan_window
from rowen.tasks.lessons.window import (
    MARKER,
    InvalidMarker,
    advance_marker,
    find_window,
    read_marker,
)


@pytest.fixture
def shas(checkout):
    checkout.import_messages(f"Step {number}" for number in range(40))
    return checkout.git("rev-list", "--reverse", "main").split()


def commits_in(repo, since=None):
    window = find_window(repo, since)
    return window.origin, scan_window(repo, window, Keywords()).commits


def test_since_beats_the_marker_which_beats_the_last_30(checkout, repo, shas):
    assert commits_in(repo) == ("first-run", 30)
    checkout.write({MARKER: shas[4]})
    assert commits_in(repo) == ("marker", 35)
    assert commits_in(repo, shas[-3][:8]) == commits_in(repo, "HEAD~2") == ("since", 2)
    assert commits_in(repo, "2026-02-01") == ("date", 9)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_marker_as_powershell_writes_it(checkout, repo, shas, encoding):
    checkout.write({MARKER: f"{shas[4].upper()}\r\n\r\n".encode(encoding)})
    assert read_marker(repo) == shas[4]


@pytest.mark.parametrize("content", [b"", b"HEAD~1", b"\xff\xfa\xfb", b"a" * 40])
def test_a_bad_marker_says_how_to_go_on(checkout, repo, shas, content):
    checkout.write({MARKER: content})
    with pytest.raises(InvalidMarker, match=r"invalid_marker.*--since"):
        find_window(repo, None)
    assert commits_in(repo, "HEAD~1") == ("since", 1)


def test_a_start_that_head_cannot_reach_is_refused(checkout, repo, shas):
    checkout.git("switch", "--quiet", "--detach", shas[9])
    checkout.write({MARKER: shas[20]})
    with pytest.raises(InvalidMarker, match="not reachable from HEAD"):
        find_window(repo, None)
    with pytest.raises(UsageError, match="not reachable from HEAD"):
        find_window(repo, shas[20])


@pytest.mark.parametrize("since", ["", "last spring", "--all", "01/02/2026"])
def test_an_unreadable_since_is_wrong_usage(repo, shas, since):
    with pytest.raises(UsageError, match="neither a commit"):
        find_window(repo, since)


def test_the_marker_never_goes_back_or_through_a_link(checkout, repo, shas):
    checkout.write({"other": shas[1], MARKER: ""})
    (checkout.path / MARKER).unlink()
    (checkout.path / MARKER).symlink_to(checkout.path / "other")
    with pytest.raises(InvalidMarker, match="not a regular file"):
        read_marker(repo)

    advance_marker(repo, shas[9])
    advance_marker(repo, shas[5])

    assert (read_marker(repo), (checkout.path / "other").read_text()) == (shas[9], shas[1])
