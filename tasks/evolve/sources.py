"""What a person taught outside the trace: feedback files, promoted findings and corrections."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from rowen.agents.claude.memory import memory_folder_of
from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import read_text
from rowen.files.edits import Splice
from rowen.findings.intake import taken_from
from rowen.privacy.secrets import redact
from rowen.register.evolve import corrections_in_skills, promoted_lessons, sources_done
from rowen.register.store import Connection
from rowen.schemas.runs import Value
from rowen.tasks.evolve.context import Context
from rowen.tasks.evolve.project import Project
from rowen.tasks.evolve.trace import Snapshot, Source, TraceEntry
from rowen.text import clip, clip_middle, counted

FEEDBACK_FILE = re.compile(r"feedback[_-](.+)\.md", re.IGNORECASE)
FEEDBACK_CHARACTERS = 8_000
TURN_CHARACTERS = 1_200
CORRECTIONS_PER_RUN = 48


class Sources(Value, frozen=True):
    entries: Sequence[TraceEntry] = ()
    notes: Sequence[str] = ()


@task
def gather_sources(context: Context) -> Sources:
    """All that no earlier run has dealt with, in the form of trace entries."""
    project = context.project
    files, notes = _feedback_files(project.root)
    with context.register.read() as db:
        done, own = sources_done(db, project.name), taken_from(db, "evolve")
        others = [each for each in (*files, *_findings(db, project, own)) if each.key not in done]
        corrections = [each for each in _corrections(db, project) if each.key not in done]
    if older := corrections[CORRECTIONS_PER_RUN:]:
        notes.append(f"Left {counted(len(older), 'older correction')} for the next run.")
    return Sources([*others, *corrections[:CORRECTIONS_PER_RUN]], notes)


def _feedback_files(root: Path) -> tuple[list[TraceEntry], list[str]]:
    entries, notes = [], []
    for path in sorted(memory_folder_of(root).glob("*")):
        if not (name := FEEDBACK_FILE.fullmatch(path.name)):
            continue
        try:
            text = redact(read_text(path).replace("\r\n", "\n").strip())
            saved_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        except (OSError, RowenError) as error:
            notes.append(f"{path} was not read: {error}")
            continue
        if len(text) > FEEDBACK_CHARACTERS:
            notes.append(f"Read only the first {FEEDBACK_CHARACTERS:,} characters of {path}.")
        if text:
            shown = clip(text, FEEDBACK_CHARACTERS)
            entries.append(_entry("memory", text, saved_at, f"feedback_{name[1]}", shown))
        else:
            notes.append(f"{path} is empty.")
    return entries, notes


def _findings(db: Connection, project: Project, own: set[str]) -> Iterator[TraceEntry]:
    if not project.skills:
        return
    # One that had no file to go to is read again once a skill has one.
    has_file = any(project.is_kept(project.rule_file(skill)) for skill in project.skills)
    for row in promoted_lessons(db, project.name):
        if row["id"] not in own:
            text = f"rule: {row['how_to_apply']}\nwhy: {row['why']}"
            identity = f"{has_file} {row['id']} {row['how_to_apply']}"
            yield _entry("finding", identity, row["seen_at"], f"finding-{row['id']}", text)


def _corrections(db: Connection, project: Project) -> Iterator[TraceEntry]:
    for row in corrections_in_skills(db, project.name):
        name = row["skill"].lstrip("/")
        own = next((each for each in project.skills if each.lower() == name.lower()), None)
        # A typed /name may be a command of the client's own. A plugin's has a colon.
        if own or row["is_surely_a_skill"] or ":" in name:
            text = (
                f"agent, just before: {clip_middle(row['before'] or '', TURN_CHARACTERS // 2)}\n"
                f"person: {clip_middle(row['text'], TURN_CHARACTERS)}"
            )
            slug = f"correction-in-{own or name}"
            yield _entry("session", row["event_id"], row["occurred_at"], slug, text, own or name)


def source_key(source: Source, identity: str) -> str:
    return f"{source}:{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def _entry(
    source: Source, identity: str, time: datetime, slug: str, text: str, skill: str = ""
) -> TraceEntry:
    return TraceEntry(
        start=0,
        end=0,
        values={"timestamp": Splice(0, 0, f"{time:%Y-%m-%dT%H:%M:%SZ}")},
        snapshots=[Snapshot(slug, "feedback", text, truncated=False)],
        source=source,
        key=source_key(source, identity),
        skill=skill,
    )
