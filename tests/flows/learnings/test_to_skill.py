import subprocess

import pytest

from rowen.errors import RowenError
from rowen.tasks.learnings.skill import find_source
from tests.support.learnings import convention, day, slugs, verifier
from tests.support.skills import append, asked_for, write

OLD = "a preference, not the default."
EDIT = {"file": "GIT-HANDLING.md", "old": OLD, "new": f"{OLD} Say so when asked."}


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    command = ["git", *identity, "-c", "core.autocrlf=false", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def checkout(marketplace, real_skill, store, monkeypatch):
    sibling = real_skill / "GIT-HANDLING.md"
    sibling.write_bytes(sibling.read_bytes().replace(b"\n", b"\r\n"))
    git(marketplace, "init")
    git(marketplace, "add", ".")
    git(marketplace, "commit", "-m", "Start")
    write(store.conventions.path, convention("say-so", day(9), "safe Say so.", "resolve-issue"))
    monkeypatch.chdir(marketplace / "plugins")
    return marketplace


def test_a_chosen_convention_becomes_a_small_uncommitted_edit(
    attended, model, store, checkout, real_skill
):
    append(
        store.conventions.path, convention("not-chosen", day(9), "safe Another.", "resolve-issue")
    )
    append(store.conventions.path, convention("for-ship", day(9), "safe Ship it."))
    append(real_skill / "SKILL.md", "Only in the working tree.\n")
    before = (real_skill / "GIT-HANDLING.md").read_bytes()
    model.script = verifier(edit=EDIT)

    report, saw = attended("", "1", "y", skill=None, to_skill=True)

    after = before.replace(OLD.encode(), EDIT["new"].encode())
    assert (real_skill / "GIT-HANDLING.md").read_bytes() == after
    assert git(checkout, "rev-list", "--count", "HEAD") == "1\n"
    assert [line[:3] for line in git(checkout, "status", "-s").splitlines()] == [" M "] * 2
    assert "Only in the working tree." in asked_for(model, "Verification")[0].text
    assert (len(asked_for(model, "EditRisk")), "Risk: edge" in saw) == (1, True)
    review, bump, pull_request = report.next_steps
    assert "git diff" in review and "pull request" in pull_request
    assert "issue-to-pr-pipeline in its own commit" in bump
    assert [entry["disposition"] for entry in store.archive.entries()] == ["adopted-Y"]
    assert slugs(store.conventions) == ["say-so", "not-chosen", "for-ship"]
    assert saw.count("for-ship") == 1, "it is listed for renewal, but not for this skill"


@pytest.mark.parametrize(
    ("preference", "edit", "answers", "said"),
    [
        ("safe Say so.", EDIT, ["n"], ""),
        ("taste Say so.", EDIT, [], "it is borderline"),
        ("safe Say so.", EDIT | {"file": "../README.md"}, [], "not part of the skill"),
    ],
)
def test_only_a_confirmed_small_and_approved_edit_is_written(
    attended, model, store, checkout, real_skill, preference, edit, answers, said
):
    live = write(
        store.conventions.path, convention("say-so", day(9), preference, "resolve-issue")
    ).read_bytes()
    model.script = verifier(edit=edit)
    report, _ = attended("", "1", *answers, skill=real_skill, to_skill=True)
    assert said in " ".join(report.notes + report.problems)
    assert (git(checkout, "status", "-s"), report.next_steps) == ("", [])
    assert store.conventions.path.read_bytes() == live


def test_it_says_why_it_is_not_offered(checkout, real_skill, user_home, monkeypatch):
    def refusal():
        with pytest.raises(RowenError, match="not offered") as raised:
            find_source(None)
        return str(raised.value)

    git(real_skill, "rm", "--cached", "SKILL.md")
    assert "not tracked" in refusal()
    manifest = write(checkout / ".claude-plugin" / "marketplace.json", '{"plugins": []}')
    assert "declares no plugin" in refusal()
    manifest.unlink()
    assert "has no .claude-plugin/marketplace.json" in refusal()
    monkeypatch.chdir(user_home)
    assert "not in a git repository" in refusal()
