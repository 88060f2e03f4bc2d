"""Expiring old trace entries, and ordering the pending ones by how much they say."""

from datetime import datetime

from rowen.engine.dag import task
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.privacy.secrets import redact
from rowen.schemas.evolve import Triaged
from rowen.tasks.evolve.run import Run
from rowen.tasks.evolve.trace import ENTRY_OPENING, UNSET, TraceEntry, parse_trace
from rowen.text import counted

CAPTURED_TYPES = ("feedback", "project", "reference")
SNAPSHOTS_THAT_SHOULD_HOLD_FEEDBACK = 5
WAIT = "No pending entry has a snapshot or a correction. Wait for more traces, then run again."
MIS_SCOPED = "Capture may be mis-scoped: {} See memory_dir_pattern in config/hooks.config.json."


def expire_entries(run: Run) -> str:
    """Apply both transitions, and return the trace as they leave it. No entry is deleted."""

    def change(text: str) -> list[Splice]:
        return [splice for entry in parse_trace(text) for splice in transition(run, entry)]

    if not run.project.trace.exists():
        run.report.notes.append(f"There is no trace at {run.project.trace}.")
        return ""
    text = edits.load(run.project.trace).text
    changed = [entry for entry in parse_trace(text) if transition(run, entry)]
    run.report.expired = sum(entry.validated == UNSET for entry in changed)
    run.report.invalidated = len(changed) - run.report.expired
    keep_feedback(run, changed)
    if run.dry_run:
        return edits.spliced(text, change(text))
    edits.edit(run.project.trace, change)
    return edits.load(run.project.trace).text


def keep_feedback(run: Run, expiring: list[TraceEntry]) -> None:
    """The hook's compaction deletes expired entries, so what a person said is copied first."""
    feedback = [(e, s) for e in expiring for s in e.snapshots if s.type == "feedback"]
    if not feedback:
        return
    run.report.notes.append(
        f"Feedback expired unreviewed: {', '.join(snapshot.slug for _, snapshot in feedback)}. "
        "To have it read, give its entry `status:pending` and `validated: true`. If the hook "
        "deletes the entry first, the text is in the register's expired_feedback table."
    )
    if not run.dry_run:
        rows = [(run.report.project, e.time, redact(s.slug), redact(s.text)) for e, s in feedback]
        with run.register.commit() as db:
            db.executemany("INSERT OR IGNORE INTO expired_feedback VALUES (?, ?, ?, ?)", rows)


def transition(run: Run, entry: TraceEntry) -> list[Splice]:
    age_days = (run.started_at - (entry.time or run.started_at)).days
    if entry.status != "pending":
        return []
    if entry.validated == "pending-pipeline" and age_days > run.project.pipeline_days:
        return [entry.update("status", "invalid"), entry.update("validated", "invalid")]
    if entry.validated == UNSET and age_days > run.project.unvalidated_days:
        return [entry.update("status", "expired")]
    return []


def order_entries(run: Run, text: str) -> list[TraceEntry]:
    """The entries to analyse: by priority, then newest first. Empty if it is better to wait."""
    entries = parse_trace(text)
    if unclosed := len(ENTRY_OPENING.findall(text)) - len(entries):
        left = counted(unclosed, "entry", "entries")
        run.report.notes.append(f"Left {left} with no closing <!-- /TRACE --> untouched.")
    pending = [
        entry
        for entry in entries
        if entry.status == "pending" and entry.validated not in ("pending-pipeline", "invalid")
    ]
    run.report.pending = len(pending)
    run.report.notes += capture_notes(pending)
    if not any(has_snapshot(entry) or entry.is_correction for entry in pending):
        run.report.notes.append(WAIT)
        return []
    useful = [entry for entry in pending if priority_of(entry)]
    useful.sort(key=lambda entry: entry.time or datetime.min, reverse=True)
    useful.sort(key=priority_of)
    run.report.triage = [
        Triaged(priority_of(entry), entry["timestamp"], [each.slug for each in entry.snapshots])
        for entry in useful
    ]
    return useful


def priority_of(entry: TraceEntry) -> str:
    """Empty for an entry with nothing to learn from."""
    if entry.validated == "false":
        return "P0"
    if entry.has("feedback"):
        return "P1"
    if has_snapshot(entry):
        return "P2" if entry.validated == "true" else "P3"
    return "P4" if entry.is_correction else ""


def has_snapshot(entry: TraceEntry) -> bool:
    return any(map(entry.has, CAPTURED_TYPES))


def capture_notes(pending: list[TraceEntry]) -> list[str]:
    snapshots = [snapshot for entry in pending for snapshot in entry.snapshots]
    notes = []
    if foreign := [each.slug for each in snapshots if each.type not in CAPTURED_TYPES]:
        what = f"{', '.join(foreign)} is not feedback, project or reference, and was not read."
        notes.append(MIS_SCOPED.format(what))
    has_feedback = any(entry.has("feedback") for entry in pending)
    if len(snapshots) >= SNAPSHOTS_THAT_SHOULD_HOLD_FEEDBACK and not has_feedback:
        notes.append(MIS_SCOPED.format(f"none of {len(snapshots)} snapshots is feedback."))
    if cut := [each.slug for each in snapshots if each.truncated]:
        notes.append(f"The hook cut these snapshots short: {', '.join(cut)}.")
    return notes


expire = task(expire_entries)
triage = task(order_entries)
