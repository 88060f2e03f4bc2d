"""Storing the drafts that are kept, switched off, and noting which findings have been tried."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from rowen import clock
from rowen.engine.asking import HOW_TO_SET_A_MODEL
from rowen.engine.dag import task
from rowen.guards.language import as_toml, read_guards
from rowen.models.budget import Spend
from rowen.register.guards import load_guards, save_guard
from rowen.register.queries import full_id
from rowen.register.runs import record_run
from rowen.register.store import Connection, Register
from rowen.schemas.drafts import Draft, DraftReport
from rowen.schemas.findings import EVERYWHERE
from rowen.schemas.guards import StoredGuard
from rowen.schemas.runs import Run
from rowen.tasks.guards.plan import Plans
from rowen.tasks.guards.values import Round
from rowen.text import counted

MAX_ID_CHARACTERS = 70


@task
def store_drafts(
    register: Register, run: Run, plans: Plans, rounds: Sequence[Round], spend: Spend
) -> DraftReport:
    drafts = [draft for one in rounds for draft in one.drafts]
    problems = list(dict.fromkeys(problem for one in rounds for problem in one.problems))
    versions = {one.id: one.version for plan in plans.projects for one in plan.subjects}
    notes = []
    if plans.without_model:
        lessons = counted(plans.without_model, "lesson")
        notes.append(f"Drafting for {lessons} needs a model. {HOW_TO_SET_A_MODEL}")
    if left := len(versions) - len(drafts):
        notes.append(f"Left for the next run: {counted(left, 'lesson')}.")
    if versions:
        with register.commit() as db:
            drafts = [_stored(db, one) if one.definition else one for one in drafts]
            summary = {
                "outcomes": Counter(one.outcome for one in drafts),
                "tried": [versions[one.finding_id] for one in drafts],
            }
            record_run(db, run, "partly failed" if problems else "done", summary)
    return DraftReport(drafts, notes, problems, spend.calls, str(spend))


def _stored(db: Connection, draft: Draft) -> Draft:
    """It never replaces a guard, and its id is no other project's, so `guard on ID` is enough."""
    [guard] = read_guards(draft.definition or "")
    finding_id, known = full_id(db, draft.finding_id), load_guards(db)
    for other in (one for one in known if one.project in (draft.project, EVERYWHERE)):
        if read_guards(other.definition) == [replace(guard, id=other.id, say=other.say)]:
            reason = f"The guard `{other.id}` checks the same."
            return Draft(draft.finding_id, draft.project, draft.title, "no guard", reason)
    taken, stem = {one.id for one in known}, guard.id[:MAX_ID_CHARACTERS]
    ids = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    guard = replace(guard, id=next(one for one in ids if one not in taken))
    moment, definition = "call" if guard.call else "stop", as_toml(guard)
    stored = StoredGuard(guard.id, finding_id, draft.project, False, definition, moment, guard.say)
    save_guard(db, stored, clock.now())
    result = draft.backtest and replace(draft.backtest, id=guard.id)
    return replace(draft, id=guard.id, definition=definition, backtest=result)
