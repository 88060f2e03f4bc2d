"""The readers against real public transcripts, and the counts of a strict reader."""

import csv
import runpy
from collections import Counter
from functools import cache
from pathlib import Path

from tests.support.reading import directory_of, events_of, first_sightings, kinds, piece_of

SAID = ("prompt", "notice")
cached_piece = cache(piece_of)


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def counted_files(shared, agent):
    for row in table(shared / "corpus" / f"counts.{agent}.tsv"):
        path = shared / "corpus" / row.pop("path")
        yield path, {name: int(count) for name, count in row.items()}, cached_piece(path)


def test_claude_agrees_with_the_counts(shared):
    differences = {}
    for path, counts, piece in counted_files(shared, "claude"):
        found = kinds(piece.events)
        forms = Counter(event.form for event in piece.events if event.kind in SAID)
        for name, difference in {
            "prompts": forms[None] + forms["handover"] + forms["script"] - counts["prompt"],
            "errors": found["tool_error"] - (counts["tool_error"] - counts["user_rejection"]),
            "rejections": found["rejection"] - counts["user_rejection"],
            "compactions": found["compaction"] - counts["compact_summary"],
            "calls": found["tool_call"] - counts["tool_use"],
        }.items():
            if difference:
                differences[path.stem[:8], name] = difference
        # The counts know mid-turn messages from attachments only, not from the queue's rows.
        assert forms["queued"] >= counts["queued_prompt"]
        # Glued records are recovered; only the publisher's comment lines are skipped.
        assert len(piece.skipped) == (counts["bad_json"] if path.parent.name == "fixtures" else 0)

    assert differences == {
        # A result flagged as an error holds only the interruption marker.
        ("d64b50bb", "errors"): -1,
        # A script's slash command, which the counts leave out.
        ("39e938fb", "prompts"): 1,
        # These turns hold an editor's tag and no typed words.
        ("general-", "prompts"): -3,
        ("images-i", "prompts"): -3,
        # A hook's refusal, written as if the person had typed it.
        ("0276a600", "prompts"): -1,
        ("1ecba475", "prompts"): -1,
    }


def test_every_labelled_entry_has_its_event(shared):
    events = [event for *_, piece in counted_files(shared, "claude") for event in piece.events]
    read = {(event.entry_id, event.kind) for event in events}

    def unread(labels, column, kind):
        rows = table(shared / "labels" / labels)
        return [row[column] for row in rows if (row[column], kind) not in read]

    assert unread("errors.tsv", "entry_id", "tool_error") == []
    assert unread("compactions.tsv", "summary_id", "compaction") == []
    # Two hooks' refusals, and a rejection whose "feedback" is Claude Code's own template.
    plans = {event.entry_id for event in events if event.form == "handover"}
    untyped = set(unread("pushback.tsv", "entry_id", "prompt")) - plans
    assert sorted((entry_id, "rejection") in read for entry_id in untyped) == [False, False, True]


def test_few_texts_in_the_corpus_are_taken_for_secrets(shared):
    events = [event for *_, piece in counted_files(shared, "claude") for event in piece.events]
    assert len(events) > 17_000
    assert sum("[redacted]" in event.text for event in events) <= 5


def test_codex_agrees_with_the_counts(shared):
    parents_calls = set()
    for path, counts, piece in sorted(counted_files(shared, "codex"), key=lambda file: file[0]):
        events = first_sightings(piece.events)
        found = kinds(events)
        # The counts leave out web searches that the provider runs.
        calls = {e.entry_id for e in events if e.kind == "tool_call" and e.tool != "web_search"}
        assert piece.skipped == []
        assert found["interruption"] == counts["turn_aborted"]
        if events[0].subagent_id:
            # Its prompts come from its parent, and its file starts with the parent's history.
            text = path.read_text(encoding="utf-8")
            replayed = {call_id for call_id in parents_calls if call_id in text}
            assert (found["prompt"], calls & replayed) == (0, set())
            assert len(calls) + len(replayed) == counts["tool_calls"]
            has_parents_compaction = "019d7e48" in path.name
            assert found["compaction"] == counts["compacted"] - has_parents_compaction
        else:
            parents_calls |= calls
            turns = [e for e in events if e.kind in SAID and e.form != "rewind"]
            assert len(turns) == counts["user_message"]
            assert found["compaction"] == counts["compacted"]
            assert len(calls) == counts["tool_calls"]


def test_gemini_is_read_into_one_real_folder(shared):
    paths = sorted((shared / "corpus" / "gemini").rglob("*.json"))
    found = kinds(events_of(*paths))
    # Of 18 user messages, one is the CLI's own nudge to continue.
    assert (found["prompt"], found["tool_call"], found["rejection"]) == (17, 42, 2)
    [directory] = {directory_of(path) for path in paths}
    assert Path(directory).name == "cli"


def test_every_reported_form_of_damage_gives_its_result(shared, tmp_path):
    for form, data in runpy.run_path(shared / "tools" / "damage.py")["forms"]().items():
        (tmp_path / "damaged.jsonl").write_bytes(data)
        found = kinds(events_of(tmp_path / "damaged.jsonl"))
        assert (found["prompt"], found["tool_error"], found["compaction"]) == (3, 1, 1), form
