import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rowen import clock
from rowen.errors import RowenError
from rowen.schemas.lessons import Cause, Draft, Hook, LessonsReport, Signal, Window
from rowen.tasks.lessons import edits
from rowen.tasks.lessons.edits import Base
from rowen.tasks.lessons.markup import code, prose
from rowen.tasks.lessons.proposal import (
    GITHUB_BODY_CHARACTERS,
    commit_in_worktree,
    render_body,
    state_folder,
)
from rowen.tasks.lessons.repository import Repository

DRAFT = Draft(
    Signal("commit", "1a2b3c4d5e6f", "fix:", "fix: flush", 1, "NEW"),
    Cause("order", "save.py", "It was buffered.", "file-state", "HIGH", "Stated.", []),
    *("Flush first", "Data is lost.", "flush_first", ".claude/rules/io.md", "**Flush.**"),
    *("It broke.", "When saving.", "- line", "stub"),
)
HOOK = Hook("a.py", "PreToolUse", "Bash", "command", "x", [], "", "a_smoke.py", "")


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("", "# Io\n\n## Flush first\n\n**Flush.**\n"),
        ("# IO\n\n* Close files.", "\n* **Flush.**\n"),
        ("# IO\n\n### Close\n\nText.", "\n\n### Flush first\n\n**Flush.**\n"),
    ],
)
def test_a_rule_takes_its_files_shape(before, added):
    assert edits.with_rule(before, DRAFT) == before + added


def test_a_lesson_joins_the_table_of_contents():
    after = edits.with_lesson("# L\n\n1. [Old](#old)\n\n### Old\n\nText.\n", DRAFT)
    assert after.startswith("# L\n\n1. [Old](#old)\n2. [Flush first](#flush-first)\n\n### Old")
    assert "Text.\n\n### Flush first\n\n**Origin:** `1a2b3c4d5e`, `fix: flush`\n" in after


def test_a_catalog_entry_goes_under_its_heading():
    after = edits.with_catalog_entry("## File state\n\n- Old\n\n## Runtime\n\n- Other\n", DRAFT)
    assert after == (
        "## File state\n\n- Old\n- **Flush first** — Data is lost. Rule: `.claude/rules/io.md`.\n"
        "\n## Runtime\n\n- Other\n"
    )


@pytest.mark.parametrize(
    "ending", ["", "exit $bad\n", "if ($bad) {\n    exit 1\n}\nelse {\n    exit 0\n}\n"]
)
def test_a_smoke_case_runs_before_the_suite_exits(ending):
    after = edits.with_smoke_case(f"# exit codes\n$bad = 0\n{ending}", HOOK)
    assert after.startswith("# exit codes\n$bad = 0\n") and after.endswith(ending)
    assert "'a_smoke.py'" in after.removesuffix(ending)


@pytest.mark.parametrize("settings", ["{,}", "[]", '{"hooks": []}'])
def test_damaged_settings_are_named_and_not_replaced(settings):
    with pytest.raises(RowenError, match=r"settings\.json is not valid"):
        edits.with_registration(settings, HOOK)


def test_a_file_keeps_its_name_encoding_and_line_ends(checkout, repo):
    old = "# Leçons\r\n\r\nText.\r\n".encode("utf-8-sig")
    head = checkout.commit("Start", {"docs/Lessons-Learned.md": old})
    new = edits.edited_files(Base(repo, head), [DRAFT])["docs/Lessons-Learned.md"]
    assert new.startswith(old) and new.count(b"\n") == new.count(b"\r\n")


def test_nothing_is_written_through_a_link(checkout, repo, tmp_path):
    (checkout.path / "docs").symlink_to(tmp_path)
    checkout.git("add", "docs")
    with pytest.raises(RowenError, match="symbolic link"):
        edits.edited_files(Base(repo, checkout.commit("Link")), [DRAFT])


def test_an_unexpected_staged_file_stops_the_commit(checkout, repo):
    base = Base(repo, checkout.commit("Start"))
    with pytest.raises(RowenError, match="Nothing was committed"):
        commit_in_worktree(repo, base, {"a.md": b"a", "MEMORY.md": b"b"}, ["a.md"], "Add")
    assert len(checkout.git("worktree", "list").splitlines()) == 1


def test_committing_from_a_git_hook_after_a_killed_run(checkout, repo, monkeypatch):
    base = Base(repo, checkout.commit("Start", {".gitignore": ".claude\n"}))
    checkout.git("worktree", "add", "--detach", state_folder(repo) / "worktree")
    index = checkout.path / ".git" / "index"
    before = index.read_bytes()
    monkeypatch.setenv("GIT_DIR", str(checkout.path / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(index))

    files = {".claude/a.md": b"a"}
    commit = commit_in_worktree(Repository(checkout.path), base, files, list(files), "Add")

    assert index.read_bytes() == before
    assert checkout.git("ls-tree", "-r", "--name-only", commit) == ".claude/a.md\n.gitignore"


def test_a_long_dropped_list_fits_github_with_new_signals_first():
    signals = [
        Signal("commit", f"{number:010}", "fix:", "word " * 50, 1, verdict, reason="Why.")
        for number, verdict in enumerate(["NOT A LESSON"] * 400 + ["NEW"])
    ]
    report = LessonsReport("run", "shop", clock.now(), "manual", signals=signals, drafts=[DRAFT])
    body = render_body(report, Window("a" * 40, "first-run"), [])
    assert len(body) <= GITHUB_BODY_CHARACTERS and "`0000000400`" in body
    assert "more, in the register" in body


PIECES = ["`", "``", "\\", "<b>", "[a](b)", "![a](b)", "# ", "\n", " ", "@me", "#1", "~~~", "x"]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip))
def test_text_stays_text_in_markdown(text):
    for written in (code(text), prose(text)):
        opening, inline, _ = MarkdownIt().parse(written)
        assert opening.type == "paragraph_open"
        assert {token.type for token in inline.children} <= {"text", "code_inline"}
    [span] = MarkdownIt().parse(code(text))[1].children
    assert span.content == " ".join(text.split())


def test_mentions_imports_and_closing_references_are_inert():
    assert prose("Fixes #12, ask @me, see @~/notes.md") == (
        "Fixes `#12`, ask `@me`, see `@~/notes.md`"
    )
