"""The register's findings as the JSON of a Markdown register's blocks."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

import msgspec

from rowen.exchange.records import as_public, names_private_token, parse_time
from rowen.privacy.leaks import LeakCheck
from rowen.register.exchange import first_and_last_seen, stored_occurrences
from rowen.register.findings import load_findings
from rowen.register.store import Connection
from rowen.schemas.exchange import Imported, Json, Own, StoredOccurrence
from rowen.schemas.findings import Finding

IMPORTED_CAUSE = "imported:"


def imported_part(finding: Finding) -> Imported:
    return msgspec.json.decode(finding.imported or "{}", type=Imported)


def by_name(findings: Iterable[Finding]) -> dict[str, Finding]:
    """One project's findings, by the id that each has in the project's own files."""
    named = {finding.id: finding for finding in findings}
    for finding in list(named.values()):
        original_id = imported_part(finding).original_id
        if original_id and original_id not in named:
            named[original_id] = named.pop(finding.id)
    return named


def load_occurrences(db: Connection) -> dict[str, dict[str, Json]]:
    """By finding, then by key: the imported ones as they were given, then Rowen's, oldest first."""
    occurrences: dict[str, dict[str, Json]] = defaultdict(dict)
    for row in stored_occurrences(db):
        occurrences[row.finding_id][row.key] = _occurrence_payload(row)
    return occurrences


def _occurrence_payload(row: StoredOccurrence) -> Json:
    if row.imported:
        return msgspec.json.decode(row.imported, type=Json)
    is_fork = row.lineage_id not in (None, row.session_id)
    return {
        "date": row.occurred_at and f"{row.occurred_at:%Y-%m-%d}",
        "session_id": row.session_id,
        "goal_id": row.goal_id,
        "goal_prompt": row.goal_prompt,
        "roadmap": None,
        "compact_event_id": row.compact_event_id,
        "occurred_at": row.occurred_at and f"{row.occurred_at.isoformat()}Z",
        "event_key": row.key,
        **({"lineage_id": row.lineage_id} if is_fork else {}),
        "quote": row.quote,
    }


def load_payloads(db: Connection, project: str | None = None) -> list[Json]:
    """Everything about each finding, oldest first. With `project`, ids are as in its files."""
    findings = [found for found in load_findings(db) if project in (None, found.project)]
    names = {found.id: name for name, found in by_name(findings).items()} if project else {}
    times, occurrences = first_and_last_seen(db), load_occurrences(db)
    return [
        _finding_payload(one, names.get(one.id, one.id), times[one.id], occurrences[one.id])
        for one in findings
        if not one.merged_into
    ]


def _finding_payload(
    finding: Finding, name: str, times: Iterable[datetime | None], occurrences: dict[str, Json]
) -> Json:
    imported = imported_part(finding)
    own = Own(
        project=finding.project,
        original_id=None if imported.original_id == name else imported.original_id,
        cause=None if finding.cause.startswith(IMPORTED_CAUSE) else finding.cause,
        scope=finding.wording.scope,
        instructive=finding.wording.instructive,
        created_at=finding.created_at,
        closed_at=finding.closed_at,
        status_before_closing=finding.status_before_closing,
        reason=finding.reason,
    )
    return {
        "id": name,
        "class": finding.class_,
        "title": finding.wording.title,
        "why": finding.wording.why,
        "how_to_apply": finding.wording.how_to_apply,
        "tier": finding.tier,
        "status": finding.status,
        **imported.other_fields,
        **{
            key: _format_time(time, imported.other_fields.get(key))
            for key, time in zip(("first_seen", "last_seen"), times, strict=True)
        },
        "occurrences": list(occurrences.values()),
        "rowen": msgspec.to_builtins(own),
    }


def _format_time(moment: datetime | None, given: object) -> object:
    """Keeps a file's own spelling of a time, until the time changes."""
    return given if moment in (None, parse_time(given)) else f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def for_a_repo(payloads: Iterable[Json], leaks: LeakCheck) -> list[Json]:
    """What others may read, agents among them: no quote, home path, private name or injection."""
    unquoted = (
        one | {"occurrences": [without(found, "quote") for found in one["occurrences"]]}
        for one in payloads
        if one["class"] != "injection-attempt"
    )
    return [one for one in map(as_public, unquoted) if not names_private_token(one, leaks)]


def without_project(one: Json) -> Json:
    """Such a payload goes to whichever project imports it."""
    own = without(one["rowen"], "project", "created_at")
    return one | {"rowen": own} if own else without(one, "rowen")


def without(fields: Json, *keys: str) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}
