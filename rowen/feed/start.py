"""The session-start hook. It reads files that a harvest exported, and never the register."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from rowen.feed import text
from rowen.feed.folders import look_up
from rowen.feed.session import Session
from rowen.home import Home
from rowen.home.cadence import overdue_warning


def context_for(home: Home, session: Session) -> str:
    """What the agent is told; empty if there is nothing to tell."""
    sections = [overdue_warning(home)]
    if home.active_issues.exists():
        folder = look_up(home, session.first_directory)
        if folder.project is None:
            return ""
        issues = text.issues_of(home, folder.project)
        lines = text.issue_lines(issues, folder.tokens)
        is_told = not is_held_out(session.id, folder.holdout)
        if lines and session.id:
            log_delivery(home, session, lines, is_told, folder.holdout)
        told = {issue["how_to_apply"] for issue in issues if is_told and issue["id"] in lines}
        dropped = [one for one in dropped_from(home, session, folder.project) if one not in told]
        sections[:0] = [
            text.section(text.ISSUES_HEADING, lines if is_told else {}),
            text.section(text.DROPPED_HEADING, text.dropped_lines(dropped, folder.tokens)),
        ]
    return "\n\n".join(filter(None, sections))


def is_held_out(session_id: str, holdout: float) -> bool:
    """The lot is drawn from the id, so that a compaction or a resumption draws the same one."""
    if not (holdout and session_id):
        return False
    import hashlib

    return int.from_bytes(hashlib.sha256(session_id.encode()).digest()[:4]) < holdout * 2**32


def dropped_from(home: Home, session: Session, project: str) -> list[str]:
    if session.source != "compact" or not home.dropped_decisions.exists():
        return []
    return list(
        json.loads(home.dropped_decisions.read_bytes()).get(project, {}).get(session.id, [])
    )


def log_delivery(
    home: Home, session: Session, finding_ids: Iterable[str], told: bool, holdout: float
) -> None:
    """A file for each call needs no lock against other hooks, or the harvest that takes it in."""
    record = {
        "session_id": session.id,
        "finding_ids": list(finding_ids),
        "at": time.time(),
        "source": session.source,
        "told": told,
        "holdout": holdout,
    }
    draft = home.deliveries / f"{time.time_ns()}-{os.getpid()}.tmp"
    # On a full disk the agent is still told.
    with suppress(OSError):
        home.deliveries.mkdir(exist_ok=True)
        draft.write_text(json.dumps(record), encoding="ascii")
        draft.replace(draft.with_suffix(".json"))
