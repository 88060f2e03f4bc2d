"""What needs no model: expiring and ordering trace entries, and counting overlapping rules."""

from collections.abc import Sequence
from datetime import datetime
from itertools import combinations

from msgspec.structs import asdict

from rowen.engine.dag import task
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.privacy.secrets import redact
from rowen.register.evolve import record_expired_feedback
from rowen.schemas.evolve import EvolveReport, Overlaps, Pair, Triaged
from rowen.schemas.runs import Value
from rowen.tasks.evolve.anchors import jaccard
from rowen.tasks.evolve.context import Context
from rowen.tasks.evolve.project import Project, RuleFiles
from rowen.tasks.evolve.rules import stray_anchor_lines
from rowen.tasks.evolve.sources import Sources
from rowen.tasks.evolve.trace import ENTRY, ENTRY_OPENING, SNAPSHOT, UNSET, TraceEntry, parse_trace
from rowen.text import counted

CAPTURED_TYPES = ("feedback", "project", "reference")
MIN_SNAPSHOTS_TO_EXPECT_FEEDBACK = 5
WAIT = "No pending entry has a snapshot or a correction. Wait for more traces, then run again."
MIS_SCOPED = "Capture may be mis-scoped: {} See memory_dir_pattern in config/hooks.config.json."
MIN_OVERLAP = 0.5
STATUSES = ("pending", "processed", "expired", "invalid")
VALIDATIONS = (UNSET, "true", "false", "pending-pipeline", "invalid")
NOTHING_NEW = (
    "There is no trace at {}, and no new feedback file, promoted finding or correction made in a "
    "skill. `rowen harvest` finds corrections."
)


class Trace(Value, frozen=True):
    text: str = ""
    expired: int = 0
    invalidated: int = 0
    notes: Sequence[str] = ()


class Triage(Value, frozen=True):
    entries: Sequence[TraceEntry]
    """The entries to analyse: by priority, then newest first. Empty if it is better to wait."""
    overlaps: Overlaps
    report: EvolveReport
    """The report of all that needs no model."""


@task
def expire_entries(context: Context) -> Trace:
    """Mark old entries expired or invalid, and return the trace after that. None is deleted."""

    def change(text: str) -> list[Splice]:
        return [splice for entry in parse_trace(text) for splice in _transition(context, entry)]

    path = context.project.trace
    if not path.exists():
        return Trace()
    text = edits.load(path).text
    changed = [entry for entry in parse_trace(text) if _transition(context, entry)]
    notes = _keep_feedback(context, changed)
    if context.dry_run:
        text = edits.spliced(text, change(text))
    else:
        edits.edit(path, change)
        text = edits.load(path).text
    expired = sum(entry.validated == UNSET for entry in changed)
    return Trace(text, expired, len(changed) - expired, notes)


def _keep_feedback(context: Context, expiring: list[TraceEntry]) -> list[str]:
    """Copy what a person said, since the hook deletes expired entries. Returns a note of it."""
    feedback = [(e, s) for e in expiring for s in e.snapshots if s.type == "feedback"]
    if not feedback:
        return []
    if not context.dry_run:
        rows = [(e.time, redact(s.slug), redact(s.text)) for e, s in feedback]
        with context.register.commit() as db:
            record_expired_feedback(db, str(context.project.root), rows)
    return [
        f"Feedback expired unreviewed: {', '.join(snapshot.slug for _, snapshot in feedback)}. "
        "To have it read, give its entry `status:pending` and `validated: true`. If the hook "
        "deletes the entry first, the text is in the register's expired_feedback table."
    ]


def _transition(context: Context, entry: TraceEntry) -> list[Splice]:
    age_days = (context.run.started_at - (entry.time or context.run.started_at)).days
    if entry["status"].lower() != "pending":
        return []
    if entry.validated == "pending-pipeline" and age_days > context.project.pipeline_days:
        return [entry.update("status", "invalid"), entry.update("validated", "invalid")]
    if entry.validated == UNSET and age_days > context.project.unvalidated_days:
        return [entry.update("status", "expired")]
    return []


@task
def triage_entries(context: Context, trace: Trace, sources: Sources) -> Triage:
    project, entries = context.project, parse_trace(trace.text)
    notes = [*trace.notes, *sources.notes, *_unread_notes(project, trace.text, entries)]
    pending = [
        entry
        for entry in entries
        if entry.status == "pending" and entry.validated not in ("pending-pipeline", "invalid")
    ]
    notes += _capture_notes(pending)
    useful = [entry for entry in pending if entry_priority(entry)]
    if not any(_has_snapshot(entry) or entry.is_correction for entry in pending):
        useful = []
    useful += sources.entries
    useful.sort(key=lambda entry: entry.time or datetime.min, reverse=True)
    useful.sort(key=entry_priority)
    if not useful:
        notes.append(WAIT if project.trace.exists() else NOTHING_NEW.format(project.trace))
    if not project.skills:
        notes.append(
            "There are no skills in .claude/skills or .agents/skills. If yours are elsewhere, set "
            "`folders` under [skills] in config.toml."
        )
    notes += [f"The skills folder {name} does not exist." for name in project.missing_folders]
    overlaps = count_overlaps(project)
    report = EvolveReport(
        project=str(project.root),
        dry_run=context.dry_run,
        expired=trace.expired,
        invalidated=trace.invalidated,
        pending=len(pending) + len(sources.entries),
        skills=project.skill_names(),
        triage=[
            Triaged(entry_priority(entry), entry["timestamp"], [s.slug for s in entry.snapshots])
            for entry in useful
        ],
        counts={name: len(pairs) for name, pairs in asdict(overlaps).items()},
        overlaps=overlaps,
        notes=notes,
    )
    return Triage(useful, overlaps, report)


def _unread_notes(project: Project, text: str, entries: list[TraceEntry]) -> list[str]:
    """What a person may have meant to be read, and was not."""
    notes = []
    if unclosed := len(ENTRY_OPENING.findall(text)) - len(entries):
        left = counted(unclosed, "entry", "entries")
        notes.append(f"Left {left} with no closing <!-- /TRACE --> untouched.")
    elif stray := len(SNAPSHOT.findall(ENTRY.sub("", text))):
        notes.append(f"Did not read {counted(stray, 'snapshot')} outside any <!-- TRACE --> entry.")
    for entry in entries:
        for key, value, known in (
            ("status", entry.status, STATUSES),
            ("validated", entry.validated, VALIDATIONS),
        ):
            if value not in known:
                notes.append(
                    f"The entry of {entry['timestamp']} has `{key}: {value}`, which is none of "
                    f"{', '.join(known)}."
                )
    for file in map(project.rule_file, project.skill_names()):
        if lines := stray_anchor_lines(RuleFiles(project).read(file)):
            notes.append(
                f"{file}: the anchors on line {', '.join(map(str, lines))} belong to no entry. "
                "Head each entry like `### Rule 1: Its name`."
            )
    return notes


def entry_priority(entry: TraceEntry) -> str:
    """Empty for an entry with nothing to learn from."""
    if entry.source == "session":
        return "P4"
    if entry.validated == "false":
        return "P0"
    if entry.has("feedback"):
        return "P1"
    if _has_snapshot(entry):
        return "P2" if entry.validated == "true" else "P3"
    return "P4" if entry.is_correction else ""


def _has_snapshot(entry: TraceEntry) -> bool:
    return any(map(entry.has, CAPTURED_TYPES))


def _capture_notes(pending: list[TraceEntry]) -> list[str]:
    snapshots = [snapshot for entry in pending for snapshot in entry.snapshots]
    notes = []
    if foreign := [each.slug for each in snapshots if each.type not in CAPTURED_TYPES]:
        what = f"{', '.join(foreign)} is not feedback, project or reference, and was not read."
        notes.append(MIS_SCOPED.format(what))
    has_feedback = any(entry.has("feedback") for entry in pending)
    if len(snapshots) >= MIN_SNAPSHOTS_TO_EXPECT_FEEDBACK and not has_feedback:
        notes.append(MIS_SCOPED.format(f"none of {len(snapshots)} snapshots is feedback."))
    if cut := [each.slug for each in snapshots if each.truncated]:
        notes.append(f"The hook cut these snapshots short: {', '.join(cut)}.")
    return notes


def count_overlaps(project: Project) -> Overlaps:
    anchored = [
        (skill, f"{skill} {rule.label}", anchors)
        for skill in project.skill_names()
        for rule in RuleFiles(project).read_rules(skill)
        if (anchors := rule.anchors)
    ]
    overlaps = Overlaps()
    for (skill, name, anchors), (other_skill, other_name, others) in combinations(anchored, 2):
        score = jaccard(anchors, others)
        if score < MIN_OVERLAP:
            continue
        pair = Pair(name, other_name, round(score, 2))
        if skill == other_skill:
            overlaps.within_skill.append(pair)
        else:
            overlaps.cross_skill.append(pair)
            if score == 1:
                overlaps.identical_across_skills.append(pair)
    return overlaps
