"""The store's three promises, on the flow's own writing steps with the verdicts given."""

import os
import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowen.files import edits
from rowen.schemas.learnings_replies import Verification
from rowen.schemas.runs import Run
from rowen.tasks.learnings.context import Context
from rowen.tasks.learnings.save import clear_candidates, save_rulings, tidy_store
from rowen.tasks.learnings.store import Store
from rowen.tasks.learnings.verify import Group, Rulings, judge, select_candidates, step_id_pattern
from tests.support.learnings import MARKER, candidate, convention, day, slugs
from tests.support.skills import append, files_in, write

VERDICTS = ("confirmed", "refuted", "borderline")
lines = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
pieces = st.sampled_from(
    [
        MARKER.format("candidates", 1),
        candidate("fresh", "显示差异。"),
        candidate("old", "Text.", deferred="2020-01-01"),
        convention("live", "structural"),
        *("\n", "\r\n", "\r", "## ", "- ", "```\n", "<!--", "-->", "---\n"),
    ]
)
saved_files = st.builds(
    lambda parts, encoding: ("#" + "".join(parts)).encode(encoding),
    st.lists(pieces | lines, max_size=10),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
).filter(lambda data: data[:2] != b"\0#" or len(data) > 2)
verdict_lists = st.lists(st.sampled_from(VERDICTS), max_size=3).map(lambda more: [*VERDICTS, *more])


class Killed(BaseException):
    pass


class Unrecorded(Context):
    """The register has its own tests of a kill, and a commit for each of these runs is slow."""

    def record(self, decisions):
        pass


def reply_to(observation):
    """Each candidate's observation starts with its verdict."""
    return Verification(
        reason="Why.",
        verdict=observation.split()[0],
        quote="",
        preference=observation,
        rationale="Because.",
        self_evidently_safe=True,
    )


def run_once(store):
    context = Unrecorded(Run("learnings"), store, None, 90, dry_run=False)
    judged = [
        judge(context, Group([entry]), reply_to(entry["observation"]), step_id_pattern([]))
        for entry in select_candidates.fn(context, None).candidates
    ]
    tidy_store.fn(context)
    save_rulings.fn(context, Rulings(judged))


@contextmanager
def new_store(verdicts=()):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        entries = (candidate(f"c{n}", f"{verdict} {n}.") for n, verdict in enumerate(verdicts))
        write(store.candidates.path, "".join(entries))
        write(store.conventions.path, convention("expired", day(-1)))
        yield store


@contextmanager
def before_each_write(act):
    """Call `act` with a rising number before each change to the file system."""
    numbers = count()

    def watched(function):
        return lambda *arguments, **options: act(next(numbers)) or function(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edits, "SETTLE_SECONDS", 0)
        patch.setattr(os, "fsync", lambda _: None)
        for owner, name in [(edits, "append"), (os, "link"), (os, "replace"), (Path, "unlink")]:
            patch.setattr(owner, name, watched(getattr(owner, name)))
        yield


def places(store):
    return Counter(slugs(store.candidates) + slugs(store.archive))


@given(saved_files, saved_files)
def test_rewriting_a_store_with_no_decision_keeps_its_bytes(candidates, conventions):
    with new_store() as store:
        store.candidates.path.write_bytes(candidates)
        store.conventions.path.write_bytes(conventions)
        before = files_in(store.path)
        context = Unrecorded(Run("learnings"), store, None, 90, dry_run=False)
        select_candidates.fn(context, 10)
        tidy_store.fn(context)
        clear_candidates(context, to_defer=set())
        store.conventions.change(lambda entry: [])
        assert files_in(store.path) == before


@settings(max_examples=10)
@given(verdict_lists)
def test_an_append_before_any_write_survives(verdicts):
    late = []

    def capture(number):
        late.append(f"late-{number}")
        append(store.candidates.path, candidate(late[-1], f"refuted Late {number}."))

    with new_store(verdicts) as store:
        with before_each_write(capture):
            run_once(store)
        assert len(late) > 20
        assert places(store) == Counter(late + [f"c{n}" for n in range(len(verdicts))])


@settings(max_examples=3)
@given(verdict_lists)
def test_after_a_kill_at_any_write_each_candidate_is_in_one_place(verdicts):
    expected = [f"c{n}" for n in range(len(verdicts))]
    adopted = [slug for slug, each in zip(expected, verdicts, strict=True) if each == "confirmed"]

    def was_killed_at(point):
        reached = []

        def die(number):
            """A hook appends just before the kill. The dead process cleans nothing up."""
            if number == point - 1:
                append(store.candidates.path, candidate("late", "borderline Late."))
            if number >= point:
                reached.append(number)
                raise Killed

        with new_store(verdicts) as store:
            with before_each_write(die), suppress(Killed):
                run_once(store)
            with before_each_write(lambda _: None):
                run_once(store)
            assert places(store) == Counter([*expected, "late"])
            assert slugs(store.conventions) == adopted
            assert set(files_in(store.path)) == {file.path.name for file in store.files}
        return bool(reached)

    assert next(point for point in count(1) if not was_killed_at(point)) > 20
