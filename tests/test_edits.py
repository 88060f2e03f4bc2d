import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.errors import RowenError
from rowen.files import edits
from rowen.files.edits import Document, Splice

ends = st.sampled_from(["\n", "\r\n"])
lines = st.lists(st.tuples(st.text("ab 规", min_size=1), ends).map("".join), min_size=1)


@given(lines, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.data())
def test_a_splice_changes_no_other_byte(lines, encoding, data):
    document = Document("".join(lines).encode(encoding))
    at = data.draw(st.integers(0, len(lines) - 1))
    start = sum(len(line.rstrip("\r\n")) + 1 for line in lines[:at])
    splice = Splice(start, document.text.index("\n", start) + 1, "新\n")
    new_line = "新\r\n" if lines[0].endswith("\r\n") else "新\n"
    expected = "".join([*lines[:at], new_line, *lines[at + 1 :]])
    assert document.spliced([splice]) == expected.encode(encoding)


@given(st.text("ab\n"), st.text("ab\n"))
def test_changed_lines_turn_one_text_into_the_other(old, new):
    assert edits.spliced(old, edits.changed_lines(old, new)) == new


def test_a_rewrite_by_another_program_is_edited_and_not_overwritten(tmp_path):
    path = tmp_path / "notes.md"
    path.write_text("old drop")

    def change(text):
        if text.startswith("old"):
            path.write_text("theirs drop")
        return [Splice(text.index(" drop"), len(text))]

    assert edits.edit(path, change)
    assert (path.read_text(), os.listdir(tmp_path)) == ("theirs", ["notes.md"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes, and restricts links")
def test_a_link_and_its_files_mode_are_kept(tmp_path):
    real, link = tmp_path / "real.md", tmp_path / "link.md"
    real.write_text("a")
    real.chmod(0o640)
    link.symlink_to(real)
    edits.edit(link, lambda text: [Splice(0, 1, "b")])
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "b", 0o640)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a · b".encode("cp1252"), "Save it as UTF-8"),
        (b"UTF-8, then " + "UTF-16".encode("utf-16-le"), "mixes encodings"),
        (b"a" * (edits.LARGEST_FILE_BYTES + 1), "over 10 MB"),
    ],
    ids=["ansi", "mixed", "large"],
)
def test_a_file_that_cannot_be_kept_whole_is_refused(tmp_path, data, cause):
    path = tmp_path / "notes.md"
    path.write_bytes(data)
    with pytest.raises(RowenError, match=cause):
        edits.edit(path, lambda text: [Splice(0, 1)])
    assert path.read_bytes() == data
