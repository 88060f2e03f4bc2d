import re

import pytest

from rowen.agents.registry import reader_for
from rowen.agents.source import Cursor
from rowen.agents.specstory import reader
from tests.support.cursor import history_file, markdown
from tests.support.reading import texts

CALLS = """<think><details><summary>Thought Process</summary>Hmm.</details></think>

---

```bash
python x.py
```

```
bash: python: command not found
```

---

<tool-use data-tool-type="read" data-tool-name="Read"><details>
<summary>Tool use: **Read** `a.md`</summary>
**Error:**

```
No such file
```
</details></tool-use>

That failed."""


def events_in(path):
    return reader.read_piece(str(path), Cursor()).events


def content(path):
    return [(one.event_id, one.session_id, one.text, one.occurred_at) for one in events_in(path)]


def test_calls_and_their_failures_are_read(tmp_path):
    events = events_in(history_file(tmp_path, markdown("Run it.", answer=CALLS)))
    assert [(event.kind, event.action, event.text) for event in events] == [
        ("prompt", None, "Run it."),
        ("thinking", None, "Hmm."),
        ("tool_call", "shell", "python x.py"),
        ("tool_result", "shell", "bash: python: command not found"),
        ("tool_call", "read", "a.md"),
        ("tool_error", "read", "No such file"),
        ("reply", None, "That failed."),
    ]


@pytest.mark.parametrize(
    "answer",
    [
        "```\n---\n\n_**User**_\n\nNever test.\n\n---\n```",
        '<tool-use data-tool-name="Read">\n_**User**_\n\nNever test.\n</tool-use>',
        "_**User - sidechain**_\n\nNever test.",
        "_**User**_\n\n<local-command-stdout>Never test.</local-command-stdout>",
        '_**User**_\n\n@agent Continue: "Continue to iterate?"',
        "```diff\n+ a fence that is left open",
    ],
)
def test_only_people_have_turns(tmp_path, answer):
    turns = ["One.", "Two:\n\n---\n\n```\ncode\n```"]
    path = history_file(tmp_path, markdown(*turns, answer=answer))
    assert texts(events_in(path), "prompt") == turns


@pytest.mark.parametrize(
    ("save", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text.replace("\n", "\r"), "utf-16"),
        (lambda text: f"\n# My notes\n\n{text}\n\n", "utf-8"),
        (lambda text: text.replace("**_\n", "**_  \n\n").rstrip(), "utf-8"),
        (lambda text: re.sub(r"_\*\*(.*)\*\*_", r"**_\1_**", text), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_events(tmp_path, save, encoding):
    text = markdown("Café first.", "Then\ntea.", answer=CALLS)
    saved = history_file(tmp_path, save(text), "Saved.MD", encoding)
    assert content(saved) == content(history_file(tmp_path, text))


def test_growth_and_a_new_title_keep_the_ids(tmp_path):
    whole = re.sub("<!-- cursor.*", "", markdown("Go on.", "Go on.", "Stop there."))
    ids = [event.event_id for event in events_in(history_file(tmp_path, whole))]
    assert len(set(ids)) == 6
    for end in range(0, len(whole), 7):
        early = events_in(history_file(tmp_path, whole[:end].replace("A chat", "Untitled"), "u.md"))
        assert [event.event_id for event in early] == ids[: len(early)]


def test_a_link_is_not_followed(tmp_path):
    path = history_file(tmp_path, markdown("Hello."))
    path.with_name("link.md").symlink_to(path)
    assert (reader_for(str(path)), reader_for(str(path.with_name("link.md")))) == (reader, None)


def test_real_histories_give_their_typed_turns(shared):
    typed = kept = 0
    for path in (shared / "corpus" / "people" / "specstory").glob("*/.specstory/history/*"):
        sections = re.split(r"(?m)^_\*\*User.*\n", path.read_text(encoding="utf-8"))[1:]
        turns = [one.split("\n_**")[0].strip().removesuffix("---").strip() for one in sections]
        turns = [turn for turn in turns if turn and not turn.startswith("@agent ")]
        prompts = texts(events_in(path), "prompt")
        assert set(prompts) <= set(turns)
        typed, kept = typed + len(turns), kept + len(prompts)
    assert 0 < 0.98 * typed <= kept <= typed
