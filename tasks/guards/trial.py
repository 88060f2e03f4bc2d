"""Trying a model's drafts on the project's history: each is kept, sent back once, or dropped."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rowen.engine.asking import Answer
from rowen.engine.dag import task
from rowen.findings.backtest import backtest
from rowen.findings.replay import Moment, moments_of
from rowen.guards.check import State, at_call, at_stop
from rowen.guards.language import BadGuard, Guard, as_toml, compiled, guard_of
from rowen.models.request import ModelError
from rowen.register.replaying import load_sessions, load_tellings
from rowen.register.store import Connection, Register
from rowen.schemas.drafts import Draft, GuardDrafts, GuardFields
from rowen.schemas.guards import Backtest
from rowen.tasks.guards.plan import in_batches
from rowen.tasks.guards.values import Batch, Proposal, Round
from rowen.text import clip, one_line

SESSIONS_TO_JUDGE_A_RATE = 5
# Firings in the average session. The most useful stop reminders come close to one.
RATE_TO_REVISE, RATE_TO_DROP = 1.0, 2.0
REASON_CHARACTERS = 300


@task
def try_drafts(
    register: Register, earlier: Round, answers: Sequence[Answer[Batch, GuardDrafts]]
) -> Round:
    problems = list(earlier.problems)
    proposals: list[Proposal] = []
    # Answers arrive in any order, and the next requests are cached on their text.
    for answer in sorted(answers, key=lambda one: earlier.batches.index(one.subject)):
        if isinstance(answer.reply, ModelError):
            problems.append(str(answer.reply))
        else:
            proposals += _proposals(answer.subject, answer.reply)
    # Two drafts may have one id, so each is tried under its finding's.
    guards = [replace(one.guard, id=one.lesson.subject.id) for one in proposals if one.guard]
    own_ids = {guard.id: guard.id for guard in guards}
    with register.read() as db:
        tested = backtest(db, earlier.project, guards, own_ids) if guards else []
        silent = _silent_where_taught(db, earlier.project, guards) if guards else set()
    results = {result.id: result for result in tested}
    drafts, again = list(earlier.drafts), []
    for proposal in proposals:
        lesson = proposal.lesson
        result = results.get(lesson.subject.id)
        rate = RATE_TO_DROP if lesson.objection else RATE_TO_REVISE
        fault = _fault(result, result.id in silent, rate) if result else proposal.fault
        if fault and not lesson.objection:
            objection = f"Earlier draft: {proposal.written}\nWhat was wrong: {fault}"
            again.append(replace(lesson, objection=objection))
        else:
            drafts.append(_settled(proposal, result, fault))
    return Round(earlier.project, drafts, in_batches(earlier.batches[0].habits, again), problems)


def _proposals(batch: Batch, reply: GuardDrafts) -> Iterator[Proposal]:
    by_number = {draft.lesson: draft for draft in reply.drafts}
    for number, lesson in enumerate(batch.lessons, 1):
        if not (draft := by_number.get(number)):
            yield Proposal(lesson, "", fault="The reply left this lesson out.", written="none")
            continue
        proposal = Proposal(lesson, clip(one_line(draft.reason), REASON_CHARACTERS))
        if draft.guard:
            written = draft.guard.model_dump_json(exclude_defaults=True)
            try:
                proposal = replace(proposal, guard=checked_guard(draft.guard), written=written)
            except BadGuard as error:
                proposal = replace(proposal, fault=str(error), written=written)
        yield proposal


def checked_guard(fields: GuardFields) -> Guard:
    """A draft blocks only if the call alone shows the breach. Other blocks were mostly wrong."""
    given = fields.model_dump(exclude_none=True) | {"say": one_line(fields.say)}
    if fields.after or fields.unless or fields.branch or not fields.call:
        given["then"] = "remind"
    guard = guard_of(given)
    if not (guard.call or guard.after or guard.text):
        raise BadGuard("With no `call`, `after` or `text`, it would fire in every session.")
    return guard


def _silent_where_taught(db: Connection, project: str, guards: Sequence[Guard]) -> set[str]:
    """Those whose finding was taught in stored sessions, in none of which they would have fired."""
    taught_in = {one.id: {t.session_id for t in load_tellings(db, one.id)} for one in guards}
    replayed: set[str] = set()
    fired: set[str] = set()
    for session in load_sessions(db, project):
        if taught := [one for one in guards if session.session_id in taught_in[one.id]]:
            moments = list(moments_of(session))
            replayed.update(one.id for one in taught)
            fired.update(one.id for one in taught if _fires(one, moments))
    return replayed - fired


def _fires(guard: Guard, moments: Sequence[Moment]) -> bool:
    checks, state = [compiled(guard)], State()
    return any(
        at_call(checks, one.acts, state)
        if one.last_message is None
        else at_stop(checks, one.last_message, state)
        for one in moments
    )


def _fault(result: Backtest, is_silent: bool, max_rate: float) -> str:
    if is_silent:
        return "It would not have fired in the session that taught it."
    if result.sessions >= SESSIONS_TO_JUDGE_A_RATE and result.firings > max_rate * result.sessions:
        return (
            f"It would nag: {result.firings:,} firings, in {result.sessions_fired:,} of "
            f"{result.sessions:,} sessions."
        )
    return ""


def _settled(proposal: Proposal, result: Backtest | None, fault: str) -> Draft:
    subject, guard = proposal.lesson.subject, proposal.guard
    draft = Draft(subject.id, subject.project, subject.title, "no guard", proposal.reason)
    draft = replace(draft, was_revised=bool(proposal.lesson.objection))
    if fault:
        return replace(draft, outcome="dropped", reason=fault)
    if guard:
        return replace(
            draft, outcome="drafted", id=guard.id, definition=as_toml(guard), backtest=result
        )
    return draft
