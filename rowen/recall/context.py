"""What an id names, the turns around an event, and a session as a conversation."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from rowen.errors import RowenError, UsageError
from rowen.register import conversations
from rowen.register.queries import full_id, refuse_withdrawn
from rowen.register.store import Connection
from rowen.schemas.conversation import Conversation, Found, Scene, Turn
from rowen.schemas.findings import Candidate
from rowen.schemas.views import Occurrence
from rowen.text import clip

TURNS_BEFORE, TURNS_AFTER = 3, 2
# How much further a scene reaches for the agent's words, over a run of calls.
REACH = 12
PAGE_TURNS = 100
MAX_NAMED, MAX_ID_CHARACTERS = 5, 300


def look_up(db: Connection, start_of_id: str, project: str | None = None) -> Found:
    """The one thing whose id starts so. With `project`, no error names another's ids either.

    Findings come first: a few letters name one, and would also start some event's id.
    """
    start = start_of_id.strip()
    if start and start.isprintable() and len(start) <= MAX_ID_CHARACTERS:
        if found := _finding(db, start, project) or _session_or_event(db, start, project):
            return found
        if project is None:
            refuse_withdrawn(db, start)
    raise RowenError(
        f"No finding's id starts with {clip(start, MAX_ID_CHARACTERS)!r}, nor any event's or "
        "session's. `rowen list` and `rowen search` show them."
    )


def _finding(db: Connection, start: str, project: str | None) -> Found | None:
    projects = conversations.findings_starting(db, start, project)
    named = _only(start, [Found("finding", *pair) for pair in projects.items()])
    if not named:
        return None
    heir = full_id(db, named.id)
    owner = conversations.findings_starting(db, heir, project).get(heir)
    return None if owner is None else Found("finding", heir, owner)


def _session_or_event(db: Connection, start: str, project: str | None) -> Found | None:
    sessions = conversations.sessions_starting(db, start, project)
    if exact := [one for one in sessions if one.id == start]:
        return exact[0]
    # Some agents' events are named after their session.
    own = tuple(one.id for one in sessions)
    events = conversations.events_starting(db, start, project, MAX_NAMED + 1)
    return _only(start, [*sessions, *(one for one in events if not one.id.startswith(own))])


def _only(start: str, matches: Sequence[Found]) -> Found | None:
    whole = [one for one in matches if start in (one.id, one.id.rpartition(":")[0])]
    matches = whole[:1] or matches
    if len(matches) > 1:
        named = ", ".join(f"{one.id} ({one.kind})" for one in matches[:MAX_NAMED])
        more = " and more" if len(matches) > MAX_NAMED else ""
        raise RowenError(f"{start!r} could be any of {named}{more}. Give more of it.")
    return matches[0] if matches else None


def around(
    db: Connection, event_ids: Iterable[str], before: int = TURNS_BEFORE, after: int = TURNS_AFTER
) -> dict[str, Scene]:
    """By event, with its whole text as the quote. Thinking and unknown ids have no scene."""
    if not (ids := list(event_ids)):
        return {}
    scenes = conversations.wide_scenes(db, ids, max(before, after) + REACH)
    for scene in scenes.values():
        call_id = scene.turn.call_id if scene.turn else None
        scene.before = _telling(scene.before[::-1], before, call_id)[::-1]
        scene.after = _telling(scene.after, after, None)
    return scenes


def _telling(outward: Sequence[Turn], most: int, call_id: str | None) -> list[Turn]:
    """The nearest turns. The quoted event's own call, and the agent's words, come before others."""
    first = {turn.offset for turn in outward if turn.event_id == call_id}
    words = next((turn for turn in outward if turn.kind in ("prompt", "reply")), None)
    if words and words.kind == "reply" and most > 1:
        first.add(words.offset)
    kept = {turn.offset for turn in sorted(outward, key=lambda t: t.offset not in first)[:most]}
    return [turn for turn in outward if turn.offset in kept]


def scenes_of(
    db: Connection,
    cited: Sequence[Occurrence | Candidate],
    before: int = TURNS_BEFORE,
    after: int = TURNS_AFTER,
) -> list[Scene]:
    """One for each piece of evidence, with its own quote."""
    scenes = around(db, (one.event_id for one in cited if one.event_id), before, after)
    return [
        replace(
            scenes.get(one.event_id or "", Scene(None, None, None)),
            session_id=one.session_id,
            occurred_at=one.occurred_at,
            quote=one.quote,
        )
        for one in cited
    ]


def conversation(
    db: Connection,
    session_id: str,
    offset: int = 0,
    limit: int | None = PAGE_TURNS,
    subagent_id: str | None = None,
) -> Conversation:
    """A page of the session's own thread, or of one subagent's. No `limit` gives all the rest."""
    if offset < 0 or (limit is not None and limit < 1):
        raise UsageError("The offset must be 0 or more, and the limit 1 or more.")
    page = conversations.describe_session(db, session_id)
    if not page:
        raise RowenError(f"No session has the id {session_id!r}.")
    if subagent_id:
        totals = {one.subagent_id: one.turns for one in page.subagents}
        if subagent_id not in totals:
            raise RowenError(f"Session {session_id} has no subagent {subagent_id!r}.")
        page.subagent_id, page.total = subagent_id, totals[subagent_id]
    end = page.total if limit is None else min(offset + limit, page.total)
    page.offset, page.next_offset = offset, end if end < page.total else None
    page.turns = conversations.thread_turns(db, session_id, subagent_id, min(offset, end), end)
    return page
