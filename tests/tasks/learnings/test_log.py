import pytest

from rowen.files import edits
from rowen.tasks.learnings.log import ENTRY_CHARACTERS, in_parts, parse_log
from rowen.tasks.learnings.store import Store
from tests.support.learnings import LOG, candidate, log_entry
from tests.support.skills import SAVED_AS, write

TYPED_AS = {
    "deeper": lambda text: text.replace("## [", "### [").encode(),
    "higher": lambda text: text.replace("## [", "# [").encode(),
    "no space": lambda text: text.replace("## [", "##[").encode(),
    "no heading": lambda text: text.replace("## [", "[").encode(),
    "no brackets": lambda text: text.replace("[", "").replace("]", ":").encode(),
    "flat": lambda text: text.replace("###", "##").encode(),
    "lower case": lambda text: text.lower().encode(),
    "bullets": lambda text: text.replace("**Status**:", "- **Status:**").encode(),
    "spelt out": lambda text: text.replace("wont_fix", "✖ Won't fix (too slow)").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS | TYPED_AS)
def test_a_log_as_people_save_it_has_the_same_entries(tmp_path, form):
    text = LOG + log_entry(1, "Use pnpm.") + log_entry(2, "Use make.", "wont_fix")
    (path := tmp_path / "LEARNINGS.md").write_bytes((SAVED_AS | TYPED_AS)[form](text))
    first, second = parse_log(edits.load(path).text)
    assert (first.slug, first.is_settled) == ("LRN-20260301-001", False)
    assert (second.slug, second.is_settled) == ("LRN-20260301-002", True)
    assert "use pnpm." in first.text.lower()


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Use pnpm.", 1),
        ("# Learnings\n- Use pnpm.\n- Use make.\n", 1),
        ("# Learnings\n## Use pnpm.\n## Use make.\n", 2),
        ("## Tools\n### 2026-03-01 pnpm\nUse pnpm.\n### 2026-03-02 make\nUse make.\n", 2),
        (log_entry(1, "Use pnpm.\n```\n## sample\nStatus: promoted\n```"), 1),
        (log_entry(1, "Use make.\n```") + log_entry(1, "Use pnpm."), 2),
    ],
)
def test_a_free_form_log_loses_nothing(text, count):
    entries = [entry for entry in parse_log(text) if not entry.is_settled]
    assert len(entries) == count
    assert any("Use pnpm." in entry.text for entry in entries)


def test_only_new_words_make_an_entry_new_and_a_long_one_is_cut():
    [old], [resolved], [new] = (
        parse_log(log_entry(1, *rest)) for rest in (["A."], ["A.", "resolved"], ["B."])
    )
    assert old.id == resolved.id != new.id
    [long] = parse_log("".join(f"- Lesson {n}.\n" for n in range(2000)) + "x" * 20_000)
    parts = [part.text for part in in_parts(long)]
    assert "".join(parts) == long.text
    assert max(map(len, parts)) <= ENTRY_CHARACTERS + 1


@pytest.mark.parametrize("marks", ["#", "###", "####"])
def test_a_candidate_may_have_a_heading_of_any_level(tmp_path, marks):
    text = candidate("a", "One.") + candidate("b", "Two.") + "##### More\nProse.\n"
    write(tmp_path / "candidates.md", "# Notes\n" + text.replace("## 2", f"{marks} 2"))
    file = Store(tmp_path).candidates
    assert ([entry["observation"] for entry in file.entries()], file.unread()) == (
        ["One.", "Two."],
        [],
    )


def test_a_candidate_with_no_heading_is_named(tmp_path):
    text = "\n- observation: One.\n" + candidate("a", "Two.") + "- observation: Three.\n"
    write(tmp_path / "candidates.md", text)
    file = Store(tmp_path).candidates
    several, stray = file.unread()
    assert (file.entries(), "several" in several, "line 2" in stray) == ([], True, True)


def test_a_mistyped_candidate_is_not_taken_for_part_of_the_one_above(tmp_path):
    write(tmp_path / "candidates.md", "### a\n- observation: One.\n### b\n- obsrvation: Two.\n")
    file = Store(tmp_path).candidates
    assert [entry.text for entry in file.entries()] == ["### a\n- observation: One.\n"]
    assert file.unread() == ["Left as it is: 'b' in candidates.md has no `observation:` bullet."]
