"""Who was told what, and whether it helped. The statistics are in the view `effects`."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from rowen.clock import as_utc
from rowen.register.rows import insert, records
from rowen.register.store import Connection, literal
from rowen.schemas.views import Comparison, Effect


class Delivery(Struct, frozen=True):
    """One finding that the hook gave to one session or, with `told` false, withheld from it."""

    session_id: str
    finding_id: str
    delivered_at: datetime
    source: str = "startup"
    told: bool = True
    holdout: float = 0.0


def record_deliveries(db: Connection, deliveries: Iterable[Delivery]) -> None:
    """Keep each session's first delivery of a finding. Recording one again changes nothing."""
    insert(db, "deliveries", map(structs.asdict, deliveries))
    db.execute(
        """DELETE FROM deliveries WHERE rowid IN (
               SELECT rowid FROM deliveries QUALIFY row_number() OVER (
                   PARTITION BY session_id, finding_id ORDER BY delivered_at, rowid) > 1)"""
    )


def record_delivery_logs(db: Connection, logs: list[Path]) -> None:
    """Record what the logs say, then drop whatever is about something that was forgotten."""
    if logs:
        record_deliveries(db, (delivery for log in logs for delivery in read_delivery_log(log)))
    db.execute(
        """DELETE FROM deliveries
           WHERE finding_id NOT IN (
               SELECT id FROM stored_findings UNION ALL SELECT finding_id FROM withdrawn_findings)
           OR md5(session_id) IN (SELECT digest FROM tombstones WHERE kind = 'session')
           OR delivered_at < (SELECT max(before) FROM tombstones WHERE kind = 'time')"""
    )


def read_delivery_log(log: Path) -> list[Delivery]:
    """A damaged log gives no deliveries, so its session counts as neither told nor held out."""
    try:
        call = json.loads(log.read_bytes())
        moment = as_utc(datetime.fromtimestamp(call.pop("at"), UTC))
        finding_ids = call.pop("finding_ids")
        return [Delivery(finding_id=id_, delivered_at=moment, **call) for id_ in finding_ids]
    except (FileNotFoundError, ValueError):
        return []


def load_effects(db: Connection) -> dict[str, Effect]:
    """Every finding's row of `effects`, by id."""
    return {row.finding_id: row for row in records(db, Effect, "SELECT * FROM effects")}


def load_effect(db: Connection, finding_id: str) -> Effect:
    return records(db, Effect, f"FROM effects WHERE finding_id = {literal(finding_id)}")[0]


def is_anyone_told(db: Connection) -> bool:
    """Whether a hook has spoken. If not, the slow `effects` view need not be read."""
    query = "SELECT 1 FROM deliveries UNION ALL SELECT 1 FROM firings LIMIT 1"
    return bool(db.execute(query).fetchall())


def load_overall_effects(db: Connection) -> list[Comparison]:
    """The holdout over all findings: first of all projects (`project` is None), then of each."""
    return records(db, Comparison, "SELECT * FROM overall_effects ORDER BY project NULLS FIRST")
