"""From a model's replies to the store's files, with the replies given."""

import pytest

from rowen.errors import RowenError
from rowen.schemas.learnings_replies import DraftEdit, Topics, Verification
from rowen.schemas.runs import Run
from rowen.tasks.learnings.context import Context
from rowen.tasks.learnings.entries import parse_entries
from rowen.tasks.learnings.promote import splices_for
from rowen.tasks.learnings.save import save_rulings, tidy_store
from rowen.tasks.learnings.store import Store
from rowen.tasks.learnings.verify import (
    Group,
    Rulings,
    join_topics,
    judge,
    select_candidates,
    step_id_pattern,
)
from tests.support.learnings import MARKER, candidate, convention, day, slugs, verification
from tests.support.skills import SAVED_AS, write


class Unrecorded(Context):
    def record(self, decisions):
        pass


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def run(store):
    """An observation's first word gives its verdict. Returns the notes and each disposition."""
    context = Unrecorded(Run("learnings"), store, None, 90, dry_run=False)
    entries = select_candidates.fn(context, None).candidates
    replies = [Verification(**verification(*each["observation"].split(" ", 1))) for each in entries]
    step_ids = step_id_pattern(entries)
    judged = [
        judge(context, Group([each]), reply, step_ids)
        for each, reply in zip(entries, replies, strict=True)
    ]
    tidied = tidy_store.fn(context)
    saved = save_rulings.fn(context, Rulings(judged))
    return tidied.notes, [decision.disposition for decision in saved.decisions]


@pytest.mark.parametrize("form", ["bom", "utf-16", "blank lines"])
def test_a_store_as_people_save_it_gives_the_same_result(store, form):
    words = ("safe", "risky", "taste", "wrong", "known")
    text = MARKER.format("candidates", 1) + "".join(candidate(w, f"{w} Do it.") for w in words)
    store.candidates.path.write_bytes(SAVED_AS[form](text))
    _, dispositions = run(store)
    assert dispositions == [
        "adopted-X",
        "deferred",
        "deferred",
        "dropped-refuted",
        "dropped-already-satisfied",
    ]
    left = [(entry.slug, entry["deferred"]) for entry in store.candidates.entries()]
    assert left == [("risky", day()), ("taste", day())]
    assert store.candidates.path.read_bytes().startswith(SAVED_AS[form](text[:70]))


def test_a_convention_names_no_step(store):
    write(
        store.candidates.path,
        candidate("one", "safe Show the diff at a-gate-approve.")
        + candidate("two", "safe Show the diff at gate_two.")
        + candidate("three", "safe Show the diff in Step 4.")
        + candidate("b-open-pr-link", "safe Link the ticket."),
    )
    run(store)
    assert slugs(store.candidates) == ["one", "two", "three"]
    assert slugs(store.conventions) == ["link-the-ticket"]


def test_an_unknown_schema_version_sets_the_whole_file_aside(store):
    newer = MARKER.format("conventions", 2) + convention("theirs", day(-1))
    write(store.conventions.path, newer)
    write(store.candidates.path, candidate("ours", "safe Do it."))
    [note], _ = run(store)
    assert "unknown schema_version 2" in note
    assert (store.path / "conventions.md.schema-2.bak").read_text() == newer
    assert slugs(store.conventions) == ["ours"]


def test_a_topic_is_joined_in_the_place_of_its_first_candidate():
    entries = parse_entries("".join(candidate(name, "Text.") for name in "abc"))
    batch = {f"c{n}": Group([entry]) for n, entry in enumerate(entries, 1)}
    topics = [{"candidates": names, "convention": ""} for names in (["c3", "c1"], ["c3", "c9"])]
    groups = join_topics(batch, Topics(topics=topics), {})
    assert [[entry.slug for entry in group.entries] for group in groups] == [["a", "c"], ["b"]]
    assert [len(group.entries) for group in batch.values()] == [1, 1, 1]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("the plan", "a plan", "exactly once"), ("Wait.", "More.\n" * 20, "between 1 and 12 lines")],
)
def test_an_edit_is_small_and_has_one_place(old, new, said):
    draft = DraftEdit(file="SKILL.md", old=old, new=new)
    with pytest.raises(RowenError, match=said):
        splices_for(draft, "Write the plan.\nShow the plan.\nWait.\n")
