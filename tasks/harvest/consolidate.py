"""The tasks that turn candidates into findings, and export what agents are told."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from rowen.engine.asking import Answer
from rowen.engine.dag import task
from rowen.findings.grouping import group_by_cause
from rowen.findings.lifecycle import Findings
from rowen.findings.publishing import export_active, saving_findings
from rowen.findings.revision import revise_findings
from rowen.models.request import NoAnswer, RequestFailed, RequestTooLong
from rowen.register import progress
from rowen.register.candidates import identity, save_candidates, undecided_by_model
from rowen.register.runs import record_calls, record_run
from rowen.schemas.calls import ModelCall
from rowen.schemas.findings import Candidate
from rowen.schemas.harvest import Done
from rowen.schemas.replies import Decisions
from rowen.schemas.runs import Value
from rowen.tasks.harvest.cases import Case, apply_decisions, case_for
from rowen.tasks.harvest.pending import RUNS_BEFORE_SETTING_ASIDE, undecided_sessions
from rowen.tasks.harvest.setup import Harvest, summarise
from rowen.tasks.harvest.suggest import suggest
from rowen.tasks.harvest.workers import Workers
from rowen.text import counted

CANDIDATES_PER_CASE = 15
STEP = "consolidation"


class Consolidated(Done, frozen=True, kw_only=True):
    """Also tells the run's later cases what to avoid."""

    failed: Sequence[list[str | None]] = ()
    case_size: int = CANDIDATES_PER_CASE


class Cases(Value, frozen=True):
    """One for each project. Within a project, a case sees the findings that the last one made."""

    cases: Sequence[Case]
    failed: Sequence[list[str | None]]
    case_size: int


@task
def shortlist(harvest: Harvest, after: Sequence[Done]) -> Cases:
    last = next((one for one in reversed(after) if isinstance(one, Consolidated)), Consolidated())
    by_project = defaultdict(list)
    with harvest.register.read() as db:
        sessions = undecided_sessions(db, harvest.filter, "model")
        for project, candidate in reversed(undecided_by_model(db, sessions) if sessions else []):
            if identity(candidate) not in last.failed:
                by_project[project].append(candidate)
        findings = Findings(db, "harvest")
        cases = [
            case_for(name, own[: last.case_size], findings) for name, own in by_project.items()
        ]
    return Cases(cases, last.failed, last.case_size)


@task
def store_decisions(
    harvest: Harvest,
    asked: Cases,
    answers: Sequence[Answer[Case, Decisions]],
    calls: Sequence[ModelCall],
) -> Consolidated:
    case_size, outcomes = asked.case_size, []
    undecided: list[tuple[list[Candidate], RequestFailed]] = []
    with saving_findings(harvest.register, harvest.settings.models.strong) as findings:
        db = findings.db
        for answer in sorted(answers, key=lambda answer: asked.cases.index(answer.subject)):
            # Filing sets a candidate's outcome, which must not show in the task's arguments.
            copies = {name: replace(one) for name, one in answer.subject.candidates.items()}
            case, reply = replace(answer.subject, candidates=copies), answer.reply
            if isinstance(reply, Decisions):
                decided = apply_decisions(case, reply, findings, harvest.leaks)
                save_candidates(db, list(decided.values()))
                outcomes += [one.outcome for one in decided.values()]
                progress.clear_failures(db, STEP, [one.event_id for one in decided.values()])
                if ignored := [one for name, one in copies.items() if name not in decided]:
                    undecided.append((ignored, RequestFailed("the model gave no decision.")))
            elif isinstance(reply, RequestTooLong) and len(copies) > 1:
                case_size = min(case_size, len(copies) // 2)
            elif isinstance(reply, RequestFailed):
                undecided.append((list(copies.values()), reply))
        for candidates, reason in undecided:
            if isinstance(reason, NoAnswer):
                continue
            for one in candidates:
                runs = progress.count_failure(db, harvest.run.id, STEP, one.event_id, str(reason))
                one.outcome = "waiting" if runs >= RUNS_BEFORE_SETTING_ASIDE else None
            save_candidates(db, candidates)
        record_calls(db, calls)
    return Consolidated(
        upserted=upserted(findings),
        outcomes=tuple(outcomes),
        failures=tuple(
            f"{counted(len(candidates), 'candidate')} could not be consolidated: {reason}"
            for candidates, reason in undecided
        ),
        failed=[*asked.failed, *(identity(one) for own, _ in undecided for one in own)],
        case_size=case_size,
    )


@task
def consolidate_by_cause(harvest: Harvest, after: Sequence[Done]) -> Done:
    """File the detectors' candidates, revise what they no longer support, and record the run."""
    workers = harvest.workers or Workers()
    with saving_findings(harvest.register, "harvest") as findings:
        waiting = group_by_cause(findings)
        withdrawn = revise_findings(findings) + suggest(findings, harvest.leaks, workers)
        done = Done(upserted=upserted(findings), withdrawn=withdrawn, waiting=waiting)
        summary = summarise(harvest, [*after, done])
        outcome = "partly failed" if summary.failures else "stopped" if summary.stopped else "done"
        figures = msgspec.structs.asdict(summary) | {"skipped_lines": len(summary.skipped_lines)}
        record_run(findings.db, harvest.run, outcome, figures)
    return done


def upserted(findings: Findings) -> frozenset[tuple[str, str]]:
    return frozenset((found.id, found.class_) for found in findings.touched.values())


@task
def export(harvest: Harvest, after: Done) -> Done:
    """Write the files that the hooks read."""
    export_active(harvest.register)
    return Done()
