import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.agents.claude.memory import memory_folder_of
from rowen.errors import RowenError
from rowen.tasks.lessons.stores import (
    PASSAGE_CHARACTERS,
    StoredLessons,
    split_passages,
    stored_passages,
)

LESSONS = """---
description: Ports: the rules
---
# Lessons

- [Flush](#flush)

## Storage

### 1. Flush

- **Failed:** an empty file
- **Root cause:** buffering

```sh
# not a heading
```

Ports
-----

| Trap | Check |
|---|---|
| Port in use | runtime |
| Wrong host | regex |
"""


def test_sections_labelled_bullets_and_table_rows():
    flush, *rows = split_passages("lessons-learned", "a.md", LESSONS)
    assert flush.section == "1. Flush"
    assert all(part in flush.text for part in ("empty file", "buffering", "# not a heading"))
    assert [(row.section, row.text) for row in rows] == [
        ("Ports", "| Port in use | runtime |"),
        ("Ports", "| Wrong host | regex |"),
    ]


@given(st.lists(st.sampled_from(["", "- ", "> ", "1. ", "    ", "\n", "\n\n"]), max_size=12))
def test_no_word_is_lost_and_no_passage_is_too_long(starts):
    text = "\n".join(start + f"w{at} " * (at * 90 + 1) for at, start in enumerate(starts))
    for store in ("rules", "feedback"):
        passages = split_passages(store, "a.md", text)
        assert re.findall(r"w\d+", " ".join(p.text for p in passages)) == re.findall(r"w\d+", text)
        assert all(len(passage.text) <= PASSAGE_CHARACTERS + 2 for passage in passages)


def test_every_store_in_order_and_missing_ones_are_normal(checkout, repo, tmp_path):
    checkout.commit("Start")
    assert stored_passages(repo, tmp_path / "none") == []
    checkout.git("switch", "--quiet", "--create", "memory/harvest-2026-01-01")
    checkout.commit("Harvest", {".claude/rules/new.md": "From a branch."})
    checkout.git("switch", "--quiet", "main")
    names = ["docs/Lessons-Learned.md", "docs/friction-catalog.md", ".claude/rules/ui/forms.md"]
    checkout.write(dict.fromkeys([*names, "CLAUDE.md", "AGENTS.md", "README.md"], "A lesson."))
    (tmp_path / "MEMORY.md").write_text("- [One](feedback_one.md) — a\n- [Two](b.md) — b\n")
    (tmp_path / "feedback_one.md").write_text("---\ndescription: a: b\nmetadata:\n---\nBody.")

    passages = StoredLessons(stored_passages(repo, tmp_path)).passages

    assert [passage.file for passage in passages] == [
        *names,
        *("MEMORY.md", "MEMORY.md", "feedback_one.md", "AGENTS.md", "CLAUDE.md"),
        "memory/harvest-2026-01-01:.claude/rules/new.md",
    ]
    assert passages[5].text == "a: b\n\nBody."


def test_a_store_as_windows_saves_it(checkout, repo, tmp_path):
    checkout.commit("Start")
    clean = split_passages("instructions", "CLAUDE.md", LESSONS)
    for encoding in ("utf-8-sig", "utf-16"):
        checkout.write({"CLAUDE.md": f"\n{LESSONS}".replace("\n", "\r\n").encode(encoding)})
        assert stored_passages(repo, tmp_path) == clean
    checkout.write({"CLAUDE.md": "café au lait".encode("cp1252")})
    with pytest.raises(RowenError, match=r"CLAUDE\.md is not Unicode"):
        stored_passages(repo, tmp_path)


def test_worktrees_share_claude_codes_memory_folder(checkout, repo, tmp_path, user_home):
    checkout.commit("Start")
    checkout.git("worktree", "add", "--quiet", "--detach", tmp_path / "other")
    folder = memory_folder_of(tmp_path / "other")
    assert folder == memory_folder_of(repo.root)
    assert folder.parents[1] == user_home / ".claude" / "projects"
    assert re.fullmatch(r"[A-Za-z0-9-]+-shop", folder.parent.name)


def test_the_real_stores(checkout, repo, shared, tmp_path):
    knowledge = shared / "corpus" / "knowledge"
    checkout.commit("Start")
    for pattern in ("*/.claude", "*/docs"):
        [folder] = knowledge.glob(pattern)
        shutil.copytree(folder, checkout.path / folder.name, copy_function=shutil.copyfile)

    stores = StoredLessons(stored_passages(repo, tmp_path))

    assert sum(passage.store == "lessons-learned" for passage in stores.passages) == 15
    for path in (checkout.path / ".claude" / "rules").iterdir():
        sections = {each.section for each in stores.passages if each.file.endswith(f"/{path.name}")}
        assert sections >= set(re.findall(r"^## (.*)", path.read_text(), re.MULTILINE))
    assert not [passage for passage in stores.passages if passage.text.startswith("description:")]
    [nearest] = stores.nearest("the probe of 127.0.0.1 fails as the server listens on IPv6", 1)
    assert nearest.file == ".claude/rules/frontend-ui.md"
    for path in knowledge.rglob("*.md"):
        assert split_passages("rules", path.name, path.read_text(encoding="utf-8"))


def test_pasted_spaces_and_old_line_ends_split_the_same():
    text = "---\ndescription: Files\n---\n## Saving\n\n- Flush first.\n- Then rename.\n"
    pasted = text.replace(" ", "\xa0").replace("\n", "\r")
    assert split_passages("rules", "a.md", pasted) == split_passages("rules", "a.md", text)
