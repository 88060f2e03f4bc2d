"""Whatever the session and the limit, nothing is left out of its chunks."""

from datetime import datetime

from hypothesis import given
from hypothesis import strategies as st

from rowen.models.request import BYTES_PER_TOKEN
from rowen.schemas.events import StoredEvent
from rowen.schemas.lineage import Lineage, Stretch
from rowen.tasks.harvest.chunks import compaction_chunks, event_chunks

STRETCH = Stretch("s", "/srv/shop", 0)
KINDS = ("prompt", "reply", "thinking", "tool_call", "tool_error", "rejection", "compaction")
texts = st.builds(str.__mul__, st.sampled_from(["word ", "行", "a\n"]), st.integers(1, 1500))
limits = st.integers(300, 3000)


@st.composite
def lineages(draw):
    parts = st.tuples(st.sampled_from(KINDS), texts, st.sampled_from([None, None, "helper"]))
    events = [
        StoredEvent(
            entry_id=f"e{at}",
            block=0,
            session_id="s",
            kind=kind,
            occurred_at=datetime(2026, 3, 2),
            text=text,
            byte_offset=at,
            subagent_id=subagent_id,
            transcript_id=1,
            position=at,
        )
        for at, (kind, text, subagent_id) in enumerate(draw(st.lists(parts, max_size=50)))
    ]
    return Lineage("s", "/srv/shop", events)


def shown_of(event, chunks):
    lines = (line for chunk in chunks for line in chunk.citable.values())
    return "".join(line.text for line in lines if line.event is event)


@given(lineages(), limits, st.integers(0, 20))
def test_every_pending_event_is_in_a_chunk_and_prompts_are_whole(lineage, tokens, done):
    chunks = event_chunks(STRETCH, lineage, lambda event: event.position >= done, tokens)
    pending = lineage.events[done:]
    covered = {event.position for chunk in chunks for event in chunk.covered}
    assert covered == {event.position for event in pending}
    assert all(chunk.size_bytes <= tokens * BYTES_PER_TOKEN for chunk in chunks)
    for event in pending:
        if event.kind in ("prompt", "thinking"):
            assert shown_of(event, chunks) == (event.text if event.kind == "prompt" else "")


@given(lineages(), limits)
def test_every_compaction_has_its_own_with_the_summary_and_all_earlier_turns(lineage, tokens):
    for compaction in (event for event in lineage.events if event.kind == "compaction"):
        chunks = compaction_chunks(STRETCH, lineage, compaction, "compaction", tokens)
        assert {event.position for chunk in chunks for event in chunk.covered} == {
            compaction.position
        }
        assert all(chunk.size_bytes <= tokens * BYTES_PER_TOKEN for chunk in chunks)
        for event in lineage.threads[compaction.subagent_id]:
            if event is compaction or (
                event.kind == "prompt" and event.position < compaction.position
            ):
                assert event.text in shown_of(event, chunks)
