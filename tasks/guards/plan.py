"""Choosing the findings to draft for, and preparing what a model is asked about them."""

from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from math import ceil
from operator import attrgetter

from rowen.engine.dag import task
from rowen.findings.backtest import backtest
from rowen.findings.replay import Moment, moments_of
from rowen.guards.language import as_toml
from rowen.models.request import Request, as_data
from rowen.register.drafting import Subject, failed_calls, load_subjects
from rowen.register.queries import full_id, occurrences_by_finding
from rowen.register.replaying import load_sessions, load_tellings
from rowen.register.selection import load_hints
from rowen.register.store import Connection, Register
from rowen.schemas.drafts import Draft, GuardDrafts
from rowen.schemas.runs import Value
from rowen.tasks.guards.evidence import describe_habits, describe_telling
from rowen.tasks.guards.fixes import guard_for_fix, has_worked
from rowen.tasks.guards.values import Batch, Lesson, Plan, Round
from rowen.text import clip_middle, one_line

LESSONS_A_REQUEST = 9
MAX_QUOTES, QUOTE_CHARACTERS, RULE_CHARACTERS = 4, 300, 400

History = Mapping[str, Sequence[Moment]]
"""A project's sessions, by id."""


class Plans(Value, frozen=True):
    projects: list[Plan]
    without_model: int
    """How many lessons were left out because there is no model."""


@task
def choose_findings(
    register: Register, finding_ids: Sequence[str], project: str | None, has_model: bool
) -> Plans:
    """Those that are named, or else those that are due."""
    with register.read() as db:
        named = {full_id(db, start) for start in finding_ids}
        subjects = [
            one
            for one in load_subjects(db)
            if one.id in named or (not named and one.is_due and project in (None, one.project))
        ]
    possible = [one for one in subjects if has_model or one.has_hint or not one.is_lesson]
    plans = [Plan(name, list(own)) for name, own in groupby(possible, attrgetter("project"))]
    return Plans(plans, len(subjects) - len(possible))


@task
def study_project(register: Register, plan: Plan) -> Round:
    """Settles the findings that need no model, and puts the lessons in batches."""
    drafts, lessons = [], []
    with register.read() as db:
        history = {one.session_id: list(moments_of(one)) for one in load_sessions(db, plan.project)}
        for subject in plan.subjects:
            if subject.is_lesson and not subject.has_hint:
                lessons.append(Lesson(subject, _evidence(db, subject, history)))
            else:
                drafts.append(_draft_from_fix(db, subject, history))
    batches = in_batches(describe_habits(history.values()), lessons)
    return Round(plan.project, drafts, batches, problems=[])


def _draft_from_fix(db: Connection, subject: Subject, history: History) -> Draft:
    about = subject.id, subject.project, subject.title
    hints = [hint for hint in load_hints(db) if hint.finding_id == subject.id]
    if not hints:
        return Draft(*about, "no guard", "It is neither a person's lesson nor an error with a fix.")
    if not (guard := guard_for_fix(hints)):
        return Draft(*about, "no guard", "The command alone does not show that it will fail.")
    if has_worked(guard, chain(*history.values()), failed_calls(db)):
        return Draft(*about, "no guard", "The same command has also run without an error.")
    [result] = backtest(db, subject.project, [guard], {guard.id: subject.id})
    if not result.firings:
        return Draft(*about, "dropped", "It would not have fired in the session that taught it.")
    reason = "The command has failed each time, and its fix is known."
    return Draft(*about, "drafted", reason, guard.id, as_toml(guard), result)


def _evidence(db: Connection, subject: Subject, history: History) -> str:
    """The rule, the first and the latest session that taught it, and the person's other words."""
    tellings = [one for one in load_tellings(db, subject.id) if one.session_id in history]
    scenes = [
        f"Session:\n{describe_telling(one, history[one.session_id])}"
        for one in (*tellings[:1], *tellings[1:][-1:])
    ]
    shown = "\n".join(scenes)
    occurrences = occurrences_by_finding(db, [subject.id])[subject.id]
    quotes = (one_line(one.quote or "") for one in occurrences)
    unseen = [quote for quote in dict.fromkeys(quotes) if quote[:QUOTE_CHARACTERS] not in shown]
    return "\n".join(
        [
            f"Rule: {clip_middle(one_line(subject.rule), RULE_CHARACTERS)}",
            *(f"Said: {clip_middle(quote, QUOTE_CHARACTERS)}" for quote in unseen[:MAX_QUOTES]),
            shown or "No stored session taught it.",
        ]
    )


def in_batches(habits: str, lessons: Sequence[Lesson]) -> list[Batch]:
    if not lessons:
        return []
    size = ceil(len(lessons) / ceil(len(lessons) / LESSONS_A_REQUEST))
    return [Batch(habits, list(lessons[at : at + size])) for at in range(0, len(lessons), size)]


def request_for(batch: Batch) -> Request[GuardDrafts]:
    lessons = (
        as_data(f"lesson {number}", f"{one.evidence}\n{one.objection}".strip())
        for number, one in enumerate(batch.lessons, 1)
    )
    text = "\n\n".join([as_data("project", batch.habits), *lessons])
    return Request("guards-draft", text, GuardDrafts)
