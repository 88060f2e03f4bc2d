"""Who was told what, and whether it helped. The statistics are in the view `effects`."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from rowen.clock import as_utc
from rowen.register.rows import Row, insert, select
from rowen.register.store import Connection
from rowen.text import counted

BIAS = (
    "Before and after is biased: a finding is opened at its peak, so it tends to fall by itself. "
    "For a fair test, set `holdout` under [feed] in config.toml."
)
NEEDS_CHECK = "It keeps recurring though the agent is told: it needs a check or a fix."


@dataclass(frozen=True)
class Delivery:
    """One finding that the hook gave to one session or, with `told` false, withheld from it."""

    session_id: str
    finding_id: str
    delivered_at: datetime
    source: str = "startup"
    told: bool = True
    holdout: float = 0.0


def record_deliveries(db: Connection, deliveries: Iterable[Delivery]) -> None:
    """Keep each session's first delivery of a finding. Recording one again changes nothing."""
    insert(db, "deliveries", map(asdict, deliveries))
    db.execute(
        """DELETE FROM deliveries WHERE rowid IN (
               SELECT rowid FROM deliveries QUALIFY row_number() OVER (
                   PARTITION BY session_id, finding_id ORDER BY delivered_at, rowid) > 1)"""
    )


def take_in_deliveries(db: Connection, logs: list[Path]) -> None:
    """Record what the logs say, then drop whatever is about something that was forgotten."""
    if logs:
        record_deliveries(db, (delivery for log in logs for delivery in deliveries_in(log)))
    db.execute(
        """DELETE FROM deliveries
           WHERE finding_id NOT IN (SELECT id FROM stored_findings)
           OR md5(session_id) IN (SELECT digest FROM tombstones WHERE kind = 'session')
           OR delivered_at < (SELECT max(before) FROM tombstones WHERE kind = 'time')"""
    )


def deliveries_in(log: Path) -> list[Delivery]:
    """None from a log that a power cut left damaged: its session is then in neither group."""
    try:
        call = json.loads(log.read_bytes())
        moment = as_utc(datetime.fromtimestamp(call.pop("at"), UTC))
        finding_ids = call.pop("finding_ids")
        return [Delivery(finding_id=id_, delivered_at=moment, **call) for id_ in finding_ids]
    except (FileNotFoundError, ValueError):
        return []


def load_effects(db: Connection) -> dict[str, Row]:
    """Every finding's row of `effects`, by id."""
    return {row["finding_id"]: row for row in select(db, "SELECT * FROM effects")}


def is_anyone_told(db: Connection) -> bool:
    """Until the hook has run there is no effect to work out, which takes a while."""
    return bool(db.execute("SELECT 1 FROM deliveries LIMIT 1").fetchall())


def load_overall_effects(db: Connection) -> list[Row]:
    """The holdout over all findings: first of all projects (`project` is None), then of each."""
    return select(db, "SELECT * FROM overall_effects ORDER BY project NULLS FIRST")


def describe_effect(effect: Row) -> list[str]:
    """A row of `effects` in sentences: the counts, the verdict, and what to make of it."""
    before = share(effect["before_hits"], effect["before"])
    if effect["told"]:
        hits = f"{effect['told_hits']:,} hit it anyway ({effect['told_rate']:.0%})"
        lines = [f"{counted(effect['told'], 'session')} told; {hits}. Before: {before}."]
    else:
        lines = [f"No told session has been counted yet. So far: {before}."]
    if effect["told_uncounted"]:
        waiting = counted(effect["told_uncounted"], "told session")
        lines.append(f"Not counted: {waiting} not yet read by whatever can recognise this.")
    if effect["basis"] == "holdout":
        lines.append(describe_holdout(effect))
    else:
        lines.append(describe_verdict(effect))
        if effect["told"]:
            lines.append(BIAS)
    if effect["needs_check"]:
        lines.append(NEEDS_CHECK)
    return lines


def summarise_effect(effect: Row) -> str:
    """A row of `effects` in a few words, for a table; empty if no told session has been counted."""
    if not effect["told"]:
        return ""
    verdict = "needs a check" if effect["needs_check"] else effect["verdict"]
    return f"{effect['told_hits']:,} of {effect['told']:,} told hit it: {verdict}"


def describe_holdout(effect: Row) -> str:
    """The random comparison in a row of `effects` or of `overall_effects`."""
    told = share(effect["drawn_told_hits"], effect["drawn_told"])
    held_out = share(effect["held_out_hits"], effect["held_out"])
    return f"Told by lot: {told}. Held out: {held_out}. {describe_verdict(effect)}"


def describe_verdict(effect: Row) -> str:
    if effect["change"] is None:
        return f"Verdict: {effect['verdict']}."
    low, high = (round(100 * effect[end]) for end in ("change_low", "change_high"))
    return f"Verdict: {effect['verdict']} (the change is between {low:+} and {high:+} points)."


def share(hits: int, sessions: int) -> str:
    if not sessions:
        return "no sessions"
    return f"{hits:,} of {counted(sessions, 'session')} ({hits / sessions:.0%})"
