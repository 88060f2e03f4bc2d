"""The briefing of a session or a subagent. It reads exported files, and never the register."""

import json
import time
from collections.abc import Collection

from rowen.agents.message import Message
from rowen.feed import sightings, text
from rowen.feed.folders import Folder
from rowen.feed.state import SessionState, log_record
from rowen.home import Home
from rowen.home.cadence import overdue_warning


def for_session(home: Home, message: Message, folder: Folder) -> str:
    """What a session is told when it starts, is resumed or was compacted. It may be empty."""
    session_id = message.session_id
    if session_id and folder.identity != message.first_directory:
        sightings.note(home, session_id, message.first_directory, folder.identity)
    lines = _advice(home, folder)
    is_told = not folder.holds_out(session_id)
    if lines and session_id:
        delivery = {
            "session_id": session_id,
            "finding_ids": list(lines),
            "at": time.time(),
            "source": message.source,
            "told": is_told,
            "holdout": folder.holdout,
        }
        log_record(home.deliveries, delivery)
    told = lines if is_told else {}
    is_compacted = message.source == "compact"
    return _joined(
        text.section(text.ADVICE_HEADING, told),
        said_earlier(home, session_id, folder, told.values()) if is_compacted else "",
        f"[rowen notice] {warning}" if (warning := overdue_warning(home)) else "",
    )


def for_subagent(home: Home, message: Message, folder: Folder) -> str:
    """What its session was told, and what the person has laid down since. No new delivery."""
    told = {} if folder.holds_out(message.session_id) else _advice(home, folder)
    return _joined(
        text.section(text.ADVICE_HEADING, told),
        said_earlier(home, message.session_id, folder, told.values()),
    )


def said_earlier(home: Home, session_id: str, folder: Folder, told: Collection[str]) -> str:
    """The rules that the prompt hook heard, then what a harvest saw a summary leave out."""
    said = [*reversed(SessionState(home, session_id).rules(folder.project))]
    if home.dropped_decisions.exists():
        by_project = json.loads(home.dropped_decisions.read_bytes())
        said += by_project.get(folder.project, {}).get(session_id, [])
    untold = [one for one in said if one not in told]
    return text.section(text.DROPPED_HEADING, text.dropped_lines(untold, folder.tokens))


def _advice(home: Home, folder: Folder) -> dict[str, str]:
    return text.lines_that_fit(text.exported_advice(home, folder.project), folder.tokens)


def _joined(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))
