"""Each finding with its trend, its latest quotes, its effect and its history."""

from collections import Counter, defaultdict

from rowen.register.effects import load_effects
from rowen.register.queries import list_findings
from rowen.register.rows import Row, select
from rowen.register.store import Connection
from rowen.web.periods import Periods

MAX_QUOTES = 5


def findings_with_evidence(db: Connection, project: str | None, sessions: list[Row]) -> list[Row]:
    """A project's trends share one time axis, so that they can be compared."""
    findings = list_findings(db, None, project)
    effects = load_effects(db)
    occurrences = by_finding(select(db, "FROM occurrences ORDER BY occurred_at DESC, event_id"))
    history = by_finding(select(db, "FROM history ORDER BY changed_at"))
    drafts = dict(db.execute("SELECT finding_id, draft FROM preventions").fetchall())

    moments = defaultdict(list)
    for session in sessions:
        moments[session["project"]].append(session["started_at"])
    for finding in findings:
        finding["times"] = list(
            filter(None, (one["occurred_at"] for one in occurrences[finding["id"]]))
        )
        moments[finding["project"]] += finding["times"]
    axes = {name: Periods.spanning(times) for name, times in moments.items() if times}

    for finding in findings:
        own = finding["id"]
        finding["periods"] = periods = axes.get(finding["project"])
        finding["trend"] = Counter(map(periods.index, finding["times"])) if periods else {}
        finding["quotes"] = [one for one in occurrences[own] if one["quote"]][:MAX_QUOTES]
        finding["effect"] = effects[own]
        finding["history"] = history[own]
        finding["prevention"] = drafts.get(own)
        finding["has_reopened"] = any(one["change"] == "reopened" for one in history[own])
    return findings


def by_finding(rows: list[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["finding_id"]].append(row)
    return grouped
