"""The briefing of a session or a subagent. It reads exported files, and never the register."""

import json
import time
from collections.abc import Collection

from rowen.agents.message import Message
from rowen.feed import sightings, text
from rowen.feed.folders import Folder
from rowen.feed.state import SessionState, log_record
from rowen.feed.team import TeamAdvice
from rowen.home import Home
from rowen.home.cadence import overdue_warning
from rowen.team import RULES_FILE

TEAM_NOTICE = (
    f"[rowen notice] {RULES_FILE} cannot be read, so its rules and guards are left out. "
    "`rowen sync --check` says why."
)
SUBAGENTS_WITHOUT_FILES = ("Explore", "Plan")  # Claude Code gives these no CLAUDE.md.


def for_session(home: Home, message: Message, folder: Folder) -> str:
    """What a session is told when it starts, is resumed or was compacted. It may be empty."""
    session_id = message.session_id
    if session_id and folder.identity != message.first_directory:
        sightings.note(home, session_id, message.first_directory, folder.identity)
    team = _team_advice(home, message, folder, loads_files=True)
    lines = text.lines_that_fit(team.lines | team.own, folder.tokens)
    is_told = not folder.holds_out(session_id)
    # A team's rule is never held out, so it cannot count as withheld.
    findings = [*(key for key in lines if key in team.own), *(team.repeated if is_told else ())]
    if findings and session_id:
        delivery = {
            "session_id": session_id,
            "finding_ids": findings,
            "at": time.time(),
            "source": message.source,
            "told": is_told,
            "holdout": folder.holdout,
        }
        log_record(home.deliveries, delivery)
    told = lines if is_told else text.lines_that_fit(team.lines, folder.tokens)
    known = [*told.values(), *team.written.values()]
    is_compacted = message.source == "compact"
    return _joined(
        text.section(text.ADVICE_HEADING, told),
        said_earlier(home, session_id, folder, known) if is_compacted else "",
        f"[rowen notice] {warning}" if (warning := overdue_warning(home)) else "",
        TEAM_NOTICE if team.problem else "",
    )


def for_subagent(home: Home, message: Message, folder: Folder) -> str:
    """What its session was told, and what the person has laid down since. No new delivery."""
    loads_files = message.text("agent_type") not in SUBAGENTS_WITHOUT_FILES
    team = _team_advice(home, message, folder, loads_files)
    own = {} if folder.holds_out(message.session_id) else team.own
    told = text.lines_that_fit(team.lines | own, folder.tokens)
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


def _team_advice(home: Home, message: Message, folder: Folder, loads_files: bool) -> TeamAdvice:
    own, agent = text.exported_advice(home, folder.project), message.agent if loads_files else None
    return TeamAdvice(home, message.first_directory, agent, own)


def _joined(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))
