"""How a rule from outside the harvest enters the register.

with taking_in(register) as db:
    take_in(db, project, rule, source="evolve", key=key, promoted=True, leaks=leaks)
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from rowen import clock
from rowen.errors import RowenError
from rowen.findings.decisions import TITLE_CHARACTERS
from rowen.findings.lifecycle import ID_CHARACTERS, PERSON, Findings
from rowen.findings.publishing import export_active, selecting
from rowen.guards.language import Guard, as_toml, read_guards
from rowen.privacy.leaks import LeakCheck
from rowen.privacy.secrets import redact
from rowen.register.findings import ids_changed_because, reasons_given_by
from rowen.register.guards import load_guards, save_guard
from rowen.register.store import Connection, Register
from rowen.schemas.findings import AGENT_WORDED, EVERYWHERE, LESSON_CLASSES, Finding, Wording
from rowen.schemas.guards import StoredGuard
from rowen.text import clip, one_line, printable

Source = Literal["evolve", "learnings", "lessons"]
REASONS: dict[Source, str] = {
    "evolve": "from `rowen evolve`",
    "learnings": "from `rowen learnings`",
    "lessons": "from `rowen lessons`",
}


class RuleRefused(RowenError):
    """Raised before anything is changed, so the commit can go on with other rules."""


@contextmanager
def taking_in(register: Register) -> Iterator[Connection]:
    """One commit, after which the hooks' files are up to date."""
    with selecting(register) as db:
        yield db
    export_active(register)


def take_in(
    db: Connection,
    project: str,
    rule: str,
    *,
    source: Source,
    key: str,
    promoted: bool,
    leaks: LeakCheck,
    why: str = "",
    title: str = "",
    guard: str | None = None,
) -> str:
    """The id of the rule's finding, which is told if `promoted` and is otherwise a suggestion.

    The same `source` and `key`, or the same words, give the same finding. What a person has
    closed, misfiled or reworded stays so. `guard` is TOML, and is stored off.
    Raises RuleRefused for a private token or an empty rule, and BadGuard.
    """
    if leaks.finds(rule, why, title, guard or ""):
        raise RuleRefused("The rule names a private token, so it was not put in the register.")
    rule, why, title = (redact(printable(one_line(text))) for text in (rule, why, title))
    if not rule:
        raise RuleRefused("A rule needs a line of text.")
    guards = read_guards(redact(guard)) if guard else []
    reason = REASONS[source]
    wording = Wording(
        title or clip(rule, TITLE_CHARACTERS), why or f"It came {reason}.", rule, "project", False
    )
    cause = cause_of(source, key)
    findings = Findings(db, PERSON if promoted else source)
    finding = _known(findings, project, cause, rule)
    if not finding:
        finding = Finding(
            id=findings.unused_id(project, cause),
            project=project,
            class_="instruction",
            cause=cause,
            wording=wording,
            status="open",
            tier="human-reviewed" if promoted else "automatic",
            created_at=clock.now(),
        )
        findings.changed(finding, "opened", reason)
    elif finding.status == "open":
        is_free = promoted or finding.tier != "human-reviewed"
        is_reworded = finding.cause == cause and finding.wording != wording
        if is_reworded and is_free and not _is_decided(db, finding):
            finding.wording = wording
            findings.changed(finding, "edited", reason)
        if promoted and finding.tier != "human-reviewed":
            finding.tier = "human-reviewed"
            findings.changed(finding, "promoted", reason)
    findings.save()
    for one in guards if finding.status == "open" else ():
        _offer(db, project, finding.id, one)
    return finding.id


def cause_of(source: Source, key: str) -> str:
    """With this kind of cause, no harvest rewords a finding, merges it away or has it told."""
    return f"{AGENT_WORDED}{source}:{hashlib.sha256(key.encode()).hexdigest()[:ID_CHARACTERS]}"


def take_back(findings: Findings, finding: Finding, reason: str) -> None:
    """Close a finding whose rule has ended at its source."""
    finding.status_before_closing, finding.status = "open", "closed"
    finding.closed_at, finding.reason = clock.now(), reason
    findings.changed(finding, "closed", reason)


def taken_from(db: Connection, source: Source) -> set[str]:
    """The findings that a source has opened or promoted, so that it never takes in its own."""
    return ids_changed_because(db, REASONS[source])


def _known(findings: Findings, project: str, cause: str, rule: str) -> Finding | None:
    near = [one for one in findings.by_id.values() if one.project in (project, EVERYWHERE)]
    same = [one for one in near if one.cause == cause] or [
        one
        for one in near
        if one.class_ in LESSON_CLASSES and one.status != "win"
        if one.wording.how_to_apply.casefold().rstrip(".") == rule.casefold().rstrip(".")
    ]
    heirs = filter(None, (findings.get(one.id) for one in same))
    return min(heirs, key=lambda one: (one.status != "open", one.project != project), default=None)


def _is_decided(db: Connection, finding: Finding) -> bool:
    return any(
        finding_id == finding.id and reason not in REASONS.values()
        for finding_id, reason in reasons_given_by(db, PERSON)
    )


def _offer(db: Connection, project: str, finding_id: str, guard: Guard) -> None:
    """A guard of that name is replaced only if it is this finding's own, and is off."""
    toml = as_toml([guard])
    for old in load_guards(db):
        is_settled = old.finding_id != finding_id or old.turned_on_at or old.definition == toml
        if (old.project, old.id) == (project, guard.id) and is_settled:
            return
    stored = StoredGuard(
        id=guard.id,
        finding_id=finding_id,
        project=project,
        enabled=False,
        definition=toml,
        moment="call" if guard.call else "stop",
        say=guard.say,
        turned_on_at=None,
    )
    save_guard(db, stored, clock.now())
