"""Registers that hold only what the effect views read, for histories too long to harvest."""

from collections import defaultdict
from datetime import datetime, timedelta

from rowen.register.effects import Delivery, load_effects, record_deliveries
from rowen.register.rows import insert

START = datetime(2026, 3, 1)
WORDS = {"class": "friction", "cause": "c", "title": "t", "why": "w", "how_to_apply": "h"}
WORDS |= {"scope": "project", "instructive": True}


class History:
    """Sessions an hour apart, each with one event. A finding's project is its id's first part."""

    def __init__(self, db):
        self.db = db
        self.rows = defaultdict(list)
        self.deliveries = []
        self.findings = set()
        self.count = 0

    def finding(self, finding_id, **columns):
        self.findings.add(finding_id)
        self.rows["stored_findings"].append(
            {"id": finding_id, "project": finding_id.partition("/")[0], "created_at": START}
            | {"status": "open", "tier": "automatic", "merged_into": None, **WORDS, **columns}
        )

    def session(self, finding_id, hit=False, told=None, holdout=0.0, **how):
        """`told` is None for a session that the hook never met. Returns the session's id."""
        if finding_id not in self.findings:
            self.finding(finding_id)
        self.count += 1
        name, start = f"s{self.count}", START + timedelta(hours=self.count)
        moment = start + timedelta(minutes=20)
        self.rows["sessions"].append(
            {"session_id": name, "lineage_id": how.get("lineage", name), "agent": "claude"}
            | {"project": finding_id.partition("/")[0], "directory": "/", "identity": "/"}
            | {"started_at": start, "ended_at": start + timedelta(minutes=40)}
        )
        self.rows["stored_events"].append(
            {"transcript_id": self.count, "position": 0, "entry_id": name, "block": 0}
            | {"session_id": name, "kind": "prompt", "occurred_at": moment}
            | {"text": "", "byte_offset": 0}
        )
        self.rows["progress"] += [
            {"transcript_id": self.count, "extractor": extractor, "state": "done"}
            | {"start_position": 0, "end_position": 1}
            for extractor in how.get("read_by", ["detector", "model"])
        ]
        if hit:
            self._add_hit(finding_id, name, moment, how.get("origin", "detector"))
        if told is not None:
            late = how.get("minutes_late", 0)
            when, source = start + timedelta(minutes=late), "resume" if late else "startup"
            self.deliveries.append(Delivery(name, finding_id, when, source, told, holdout))
        return name

    def sessions(self, finding_id, hits, total, **how):
        for number in range(total):
            self.session(finding_id, hit=number < hits, **how)

    def firing(self, finding_id, session_id, guard_id=None, seconds_before_hit=0):
        """A guard speaks in the latest session; with no guard, a hint does."""
        moment = START + timedelta(hours=self.count, minutes=20, seconds=-seconds_before_hit)
        action, when = ("remind", "call") if guard_id else ("hint", "error")
        self.rows["firings"].append(
            {"finding_id": finding_id, "session_id": session_id, "guard_id": guard_id}
            | {"fired_at": moment, "action": action, "moment": when, "project": "p", "agent": ""}
        )

    def effects(self):
        for table, rows in self.rows.items():
            insert(self.db, table, rows)
        self.rows.clear()
        record_deliveries(self.db, self.deliveries)
        return load_effects(self.db)

    def _add_hit(self, finding_id, name, moment, origin):
        evidence = {"finding_id": finding_id, "event_id": f"{name}:0", "session_id": name}
        evidence |= {"occurred_at": moment, "quote": "q"}
        self.rows["stored_occurrences"].append({"key": name, **evidence})
        self.rows["stored_candidates"].append(
            {"origin": origin, "outcome": "stacked", "standing": False, "confidence": 1.0}
            | {"related_event_ids": [], **evidence, **WORDS}
        )
