"""The teaching pass: a model reads each project's typed turns, across sessions and in order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rowen.engine.asking import Answer
from rowen.engine.dag import task
from rowen.findings.grouping import group_by_cause
from rowen.findings.publishing import saving_findings
from rowen.findings.revision import revise_findings
from rowen.models.request import BYTES_PER_TOKEN, NoAnswer, RequestFailed, RequestTooLong
from rowen.register import progress
from rowen.register.findings import load_findings
from rowen.register.queries import list_findings
from rowen.register.runs import record_calls
from rowen.register.store import Connection
from rowen.register.turns import SET_ASIDE, load_turns, mark_read, unassigned_turns
from rowen.schemas.calls import ModelCall
from rowen.schemas.findings import EVERYWHERE, LESSON_CLASSES, Finding
from rowen.schemas.harvest import Done
from rowen.schemas.replies import Teachings
from rowen.schemas.runs import Value
from rowen.schemas.turns import PendingTurn
from rowen.tasks.harvest.consolidate import upserted
from rowen.tasks.harvest.pending import RUNS_BEFORE_SETTING_ASIDE, teaching_version, turns_to_read
from rowen.tasks.harvest.setup import Harvest
from rowen.tasks.harvest.teach_reply import Filer
from rowen.tasks.harvest.teach_request import (
    MAX_TURNS,
    SIDE_SHARE,
    KnownLesson,
    TurnBatch,
    first_batch,
    make_batch,
    turn_bytes,
)
from rowen.text import counted

STEP = "teaching"
MAX_TURNS_SEARCHED = 3000
# Enough to keep the calls busy, and few enough that the cap stops no project far behind another.
PROJECTS_PER_ROUND = 16


class Taught(Done, frozen=True, kw_only=True):
    """Also tells the run's later batches what to avoid."""

    failed_projects: frozenset[str] = frozenset()
    max_tokens: int
    max_turns: int = MAX_TURNS


class TurnBatches(Value, frozen=True):
    """One for each project, since a project's next batch needs the lessons of its last."""

    batches: Sequence[TurnBatch]
    last: Taught


@task
def file_stated_rules(harvest: Harvest, after: Done) -> Taught:
    """Open the detectors' lessons first, so that the model can sharpen or withdraw them."""
    with saving_findings(harvest.register, "harvest") as findings:
        group_by_cause(findings, LESSON_CLASSES)
        withdrawn = revise_findings(findings)
    max_tokens = harvest.settings.models.chunk_tokens
    return Taught(upserted=upserted(findings), withdrawn=withdrawn, max_tokens=max_tokens)


@task
def plan_turns(harvest: Harvest, last: Taught) -> TurnBatches:
    batches = []
    with harvest.register.read() as db:
        pending = _by_project(db, harvest)
        projects = [name for name in pending if name not in last.failed_projects]
        findings = {finding.id: finding for finding in load_findings(db)} if projects else {}
        for project in projects[:PROJECTS_PER_ROUND]:
            chosen = first_batch(pending[project], last.max_tokens, last.max_turns)
            turns = load_turns(db, [turn.event_id for turn in chosen])
            lessons = [
                KnownLesson(findings[one.id], one.sessions)
                for name in (EVERYWHERE, project)
                for one in sorted(list_findings(db, None, name), key=lambda f: (f.created_at, f.id))
                if _is_lesson(findings[one.id])
                # A detector's lesson is judged when its turn comes.
                and not (
                    one.tier == "automatic"
                    and one.first_seen
                    and one.first_seen > turns[-1].occurred_at
                )
            ]
            unassigned = unassigned_turns(db, project, MAX_TURNS_SEARCHED)
            batches.append(make_batch(project, turns, lessons, unassigned, last.max_tokens))
    return TurnBatches(batches, last)


def _by_project(db: Connection, harvest: Harvest) -> dict[str, list[PendingTurn]]:
    """Each project's turns, oldest first; the project that was worked in last comes first."""
    by_project = defaultdict(list)
    for turn in reversed(turns_to_read(db, harvest.filter, harvest.settings.models.strong)):
        by_project[turn.project].append(turn)
    return {project: turns[::-1] for project, turns in by_project.items()}


def _is_lesson(finding: Finding) -> bool:
    """A guess that was made with no model would only mislead one."""
    is_guess = (finding.tier, finding.status) == ("automatic", "open") and (
        not finding.wording.instructive or finding.wording.scope == "task"
    )
    return finding.class_ in LESSON_CLASSES and not is_guess


@task
def store_lessons(
    harvest: Harvest,
    asked: TurnBatches,
    answers: Sequence[Answer[TurnBatch, Teachings]],
    calls: Sequence[ModelCall],
) -> Taught:
    """Commit the lessons together with the ledger of the turns that were read."""
    model, max_tokens = harvest.settings.models.strong, asked.last.max_tokens
    filers, failures, max_turns = [], {}, asked.last.max_turns
    with saving_findings(harvest.register, model) as findings:
        db = findings.db
        for answer in sorted(answers, key=lambda answer: answer.subject.project):
            batch, reply = answer.subject, answer.reply
            event_ids = [turn.event_id for turn in batch.turns]
            if isinstance(reply, Teachings):
                filers.append(Filer(batch, findings, harvest.leaks))
                filers[-1].apply(reply)
                mark_read(db, event_ids, teaching_version(model))
                progress.clear_failures(db, STEP, event_ids)
            elif isinstance(reply, RequestTooLong) and len(event_ids) > 1:
                max_tokens = min(max_tokens, asked.last.max_tokens // 2)
                max_turns = min(max_turns, len(event_ids) // 2)
            elif isinstance(reply, RequestFailed):
                failures[batch.project] = _note_failure(db, harvest.run.id, batch, reply)
        withdrawn = revise_findings(findings) + sum(filer.withdrawn for filer in filers)
        record_calls(db, calls)
    return Taught(
        sessions=frozenset(turn.session_id for filer in filers for turn in filer.batch.turns),
        turns=sum(len(filer.batch.turns) for filer in filers),
        upserted=upserted(findings),
        withdrawn=withdrawn,
        outcomes=tuple(outcome for filer in filers for outcome in filer.outcomes),
        failures=tuple(failures.values()),
        failed_projects=asked.last.failed_projects.union(failures),
        max_tokens=max_tokens,
        max_turns=max_turns,
    )


def _note_failure(db: Connection, run_id: str, batch: TurnBatch, error: RequestFailed) -> str:
    """Count a failure against a batch, unless it is the provider's, and say what becomes of it."""
    event_ids, fate = [turn.event_id for turn in batch.turns], "pending"
    if not isinstance(error, NoAnswer):
        runs = progress.count_failure(db, run_id, STEP, event_ids[0], str(error))
        if runs >= RUNS_BEFORE_SETTING_ASIDE:
            mark_read(db, event_ids, SET_ASIDE)
            fate = "set aside after three runs in a row (--since retries)"
    return f"{counted(len(event_ids), 'turn')} of {batch.project} not read, and {fate}: {error}"


def teaching_sizes(db: Connection, harvest: Harvest) -> Iterator[int]:
    """About how many tokens each request would have."""
    max_tokens = harvest.settings.models.chunk_tokens
    fixed = TurnBatch("", {}, (), ()).request().input_tokens
    for pending in _by_project(db, harvest).values():
        while pending:
            batch = first_batch(pending, max_tokens)
            yield fixed + int(sum(map(turn_bytes, batch)) * (1 + SIDE_SHARE) / BYTES_PER_TOKEN)
            del pending[: len(batch)]
