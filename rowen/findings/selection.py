"""Choosing the active issues: the few open findings that tell an agent something new."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path

from rowen.findings.written_rules import WrittenRules
from rowen.register.selection import open_findings, project_directories
from rowen.register.store import Connection
from rowen.schemas.contracts import MAX_ACTIVE
from rowen.schemas.views import Choice, FindingView, OpenFinding
from rowen.text import counted

QUIET_SESSIONS_TO_EXPIRE = 30
TAUGHT_BY_PEOPLE = ("correction", "compact-delta")


def choose_active(db: Connection) -> list[Choice]:
    """Choose among the register's open findings, given their projects' rule files."""
    findings, directories = open_findings(db), project_directories(db)
    projects = {finding.project for finding in findings}
    rules = {name: WrittenRules(directories.get(name, [name])) for name in projects}
    written = {f.id: rules[f.project].file_with(f.how_to_apply or f.title) for f in findings}
    return choose(findings, written)


def choose(findings: Iterable[OpenFinding], written: Mapping[str, Path | None]) -> list[Choice]:
    """A choice for each finding, by id. `written` has the rule file that already says one."""
    active: Counter[str] = Counter()
    choices = []
    for finding in sorted(sorted(findings, key=lambda f: f.id), key=importance, reverse=True):
        path = written.get(finding.id)
        reason = f"{path.name} already says it" if path else _why_not_active(finding)
        if not reason and active[finding.project] == MAX_ACTIVE:
            reason = f"{MAX_ACTIVE} others matter more"
        if reason:
            choices.append(Choice(finding.id, None, reason, str(path) if path else None))
        else:
            active[finding.project] += 1
            choices.append(Choice(finding.id, active[finding.project], _why_active(finding), None))
    return sorted(choices, key=lambda choice: choice.finding_id)


def importance(finding: OpenFinding) -> tuple[int, int, datetime]:
    return -precedence(finding), finding.sessions, finding.last_seen or datetime.min


def precedence(finding: OpenFinding | FindingView) -> int:
    if finding.tier == "human-reviewed":
        return 0
    return 1 if finding.class_ in TAUGHT_BY_PEOPLE else 2


def _why_not_active(finding: OpenFinding) -> str | None:
    if finding.class_ == "injection-attempt":
        return "text that tried to instruct an agent is never repeated to one"
    if finding.tier == "human-reviewed":
        return None
    if not finding.instructive:
        return "a note would not prevent it"
    if finding.scope == "task":
        return "it held for one task only"
    if finding.tier == "automatic" and finding.sessions < 2:
        return "seen in one session, and not promoted"
    if finding.quiet_sessions >= QUIET_SESSIONS_TO_EXPIRE:
        return f"not seen in the last {finding.quiet_sessions} sessions"
    return None


def _why_active(finding: OpenFinding) -> str:
    grounds = ("promoted by a person", "a person said it", "a note can prevent it")
    return f"{grounds[precedence(finding)]}; seen in {counted(finding.sessions, 'session')}"
