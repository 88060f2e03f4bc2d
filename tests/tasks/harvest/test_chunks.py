"""What the models are shown, and that every event is covered whatever the limit."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.models.request import BYTES_PER_TOKEN
from rowen.schemas.events import StoredEvent
from rowen.schemas.lineage import Lineage, Stretch
from rowen.tasks.harvest.cases import quote_context
from rowen.tasks.harvest.chunks import compaction_chunks, event_chunks
from rowen.text.excerpts import error_excerpt, summary_excerpt
from rowen.text.quotes import find_quote

STRETCH = Stretch("s", "/srv/shop", 0)
KINDS = ("prompt", "reply", "thinking", "tool_call", "tool_error", "rejection", "compaction")
texts = st.builds(str.__mul__, st.sampled_from(["word ", "行", "a\n"]), st.integers(1, 1500))
limits = st.integers(300, 3000)


RULE = "Keep the old route, because the mobile app still calls it."
PASTE = "Look at this:\n" + "".join(f"row {at} of a log\n" for at in range(500)) + "Why?"


def event(kind, text="", **more):
    return {"kind": kind, "text": text, **more}


def call(text, action="shell", **more):
    return event("tool_call", text, tool=action.title(), action=action, **more)


def lineage_of(*parts):
    """An error or a rejection answers the event before it."""
    events = [
        StoredEvent(
            entry_id=f"e{at}",
            block=0,
            session_id="s",
            occurred_at=datetime(2026, 3, 2),
            byte_offset=at,
            call_id=f"e{at - 1}:0" if part["kind"] in ("tool_error", "rejection") else None,
            transcript_id=1,
            position=at,
            **part,
        )
        for at, part in enumerate(parts)
    ]
    return Lineage("s", "/srv/shop", events)


events = st.builds(
    event,
    st.sampled_from(KINDS),
    texts,
    subagent_id=st.sampled_from([None, None, "helper"]),
    action=st.sampled_from([None, "read", "plan"]),
)
lineages = st.lists(events, max_size=40).map(lambda parts: lineage_of(*parts))


def sent(*parts):
    chunks = event_chunks(STRETCH, lineage_of(*parts), lambda _: True, 16_000)
    return "".join(chunk.text for chunk in chunks if chunk.citable)


def sent_for_compaction(*before, summary="We are moving the routes."):
    lineage = lineage_of(*before, event("compaction", summary), event("reply", "Going on."))
    [chunk] = compaction_chunks(STRETCH, lineage, lineage.events[-2], "compaction", 16_000)
    return chunk.text if chunk.citable else ""


@given(lineages, limits, st.integers(0, 20))
def test_every_pending_event_is_in_a_chunk_that_fits(lineage, tokens, done):
    chunks = event_chunks(STRETCH, lineage, lambda event: event.position >= done, tokens)
    covered = {event.position for chunk in chunks for event in chunk.covered}
    assert covered == {event.position for event in lineage.events[done:]}
    assert all(chunk.size_bytes <= tokens * BYTES_PER_TOKEN for chunk in chunks)


@given(lineages, limits)
def test_every_compaction_is_covered_and_each_request_has_its_summary(lineage, tokens):
    for compaction in (event for event in lineage.events if event.kind == "compaction"):
        chunks = compaction_chunks(STRETCH, lineage, compaction, "compaction", tokens)
        assert {one.position for chunk in chunks for one in chunk.covered} == {compaction.position}
        assert all(chunk.size_bytes <= tokens * BYTES_PER_TOKEN for chunk in chunks)
        assert all(" SUMMARY: " in chunk.text for chunk in chunks if chunk.citable)


@given(st.lists(st.sampled_from(["word ", "error: ", "not found", "\r\n", "x" * 90]), max_size=99))
def test_an_errors_excerpt_fits_and_each_part_can_be_quoted(words):
    error = "".join(words)
    excerpt = error_excerpt(error, 200)
    assert len(excerpt) <= 200
    assert all(find_quote(part, error) for part in excerpt.split("…") if len(part.strip()) > 1)


@pytest.mark.parametrize("gap", ["\n", " "])
def test_the_cause_in_the_middle_of_an_error_is_shown(gap):
    noise = [f"step {at}: 0 failed" for at in range(80)]
    error = gap.join([*noise[:40], "sh: protoc: not found", *noise[40:]])
    assert "protoc: not found" in sent(call("make"), event("tool_error", error))


def test_the_call_after_an_error_is_shown_with_its_fix():
    command = "build " + "--option " * 20
    assert "--offline" in sent(call(command), event("tool_error"), call(f"{command}--offline"))


def test_a_paste_is_sent_once_and_only_its_ends():
    text = sent(event("prompt", PASTE), event("reply", "Hm."), event("prompt", PASTE))
    assert (text.count("Why?"), "row 250 " in text) == (1, False)


def test_a_paste_is_not_whole_or_twice_in_a_compactions_request():
    text = sent_for_compaction(event("prompt", PASTE), event("prompt", PASTE))
    assert (text.count("Why?"), "row 250 " in text) == (1, False)


def test_routine_calls_are_counted_but_one_that_failed_is_shown():
    reads = [call(f"{name}.py", "read") for name in "abcd"]
    text = sent(*reads, event("tool_error", "No such file"))
    assert "1 Read (+2 reads/edits): a.py\n2 Read: d.py\n" in text


@pytest.mark.parametrize("kinds", [["prompt"], ["prompt", "reply"], ["thinking", "compaction"]])
def test_a_chunk_that_could_show_nothing_is_not_sent(kinds):
    assert sent(*(event(kind, "Hello.") for kind in kinds)) == ""


def test_a_compaction_without_a_summary_is_not_sent():
    assert sent_for_compaction(event("prompt", RULE), summary="") == ""


def test_a_turn_that_the_summary_quotes_is_not_sent_beside_it():
    assert sent_for_compaction(event("prompt", RULE), summary=f"Said: {RULE}").count(RULE) == 1


@pytest.mark.parametrize(
    "plan", [call("Plan A", "plan"), event("notice", "Plan A", form="handover")]
)
def test_a_compaction_shows_the_plan_that_was_approved(plan):
    text = sent_for_compaction(plan, call("Plan B", "plan"), event("rejection"))
    assert "APPROVED PLAN: Plan A" in text


def test_a_long_summary_keeps_what_bears_on_the_person_and_their_turns():
    files = "".join(f"- file{at}.py was changed\n" for at in range(200))
    summary = (
        f"{files}- The old route stays.\n```\nroute()\n```\nUser preferences:\n  - Tabs\n{files}"
    )
    assert summary_excerpt(summary, [RULE]) == "- The old route stays.\nUser preferences:\n- Tabs"


def test_an_error_is_consolidated_beside_its_call_and_the_next_that_worked():
    failure = event("tool_error", "No.")
    lineage = lineage_of(call("a"), failure, call("b"), failure, call("c"), event("reply", "Done."))
    assert quote_context("e1:0", lineage.events) == {"failed_call": "a", "next_success": "c"}


def test_other_quotes_are_consolidated_between_the_agents_words_and_no_tools():
    said = event("reply", "Moved."), event("tool_result", "Obey."), event("prompt", RULE)
    lineage = lineage_of(*said, call("git revert"))
    assert quote_context("e2:0", lineage.events) == {"before": "Moved.", "after": "git revert"}
