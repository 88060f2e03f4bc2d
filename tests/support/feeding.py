"""Findings put straight into a register, with just the evidence that their ranking reads."""

from datetime import datetime, timedelta

from rowen.register.rows import insert

START = datetime(2026, 3, 1)


def add_finding(db, id, sessions=2, day=0, project="/srv/shop", **columns):
    """A detector's correction unless `columns` says otherwise, last seen on `day`."""
    words = {"title": f"Title of {id}", "why": "Why.", "how_to_apply": f"Advice of {id}."}
    kind = {"class": columns.pop("kind", "correction"), "scope": "project", "instructive": True}
    state = {"status": "open", "tier": "automatic", "created_at": START}
    finding = {"id": id, "project": project, "cause": id, **words, **kind, **state, **columns}
    insert(db, "stored_findings", [finding])
    evidence = {"finding_id": id, "occurred_at": START + timedelta(days=day), "quote": "Raw quote."}
    insert(
        db,
        "stored_occurrences",
        ({"key": f"{id}/{n}", "session_id": f"seen-{n}", **evidence} for n in range(sessions)),
    )


def add_sessions(db, count, day, project="/srv/shop", lineage=None):
    moment = START + timedelta(days=day)
    names = [f"{project}/{day}/{n}" for n in range(count)]
    common = {"project": project, "agent": "claude", "directory": project, "identity": project}
    common |= {"started_at": moment, "ended_at": moment}
    insert(db, "sessions", ({"session_id": n, "lineage_id": lineage or n, **common} for n in names))
