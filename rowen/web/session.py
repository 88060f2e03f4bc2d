"""A session as a conversation, with its failed calls and what its compactions dropped."""

from collections import Counter
from collections.abc import Sequence
from http import HTTPStatus
from itertools import groupby

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rowen.errors import RowenError
from rowen.recall.context import around, conversation
from rowen.recall.lines import FAILURES
from rowen.register.evidence import findings_seen_in, findings_told_in, landmarks
from rowen.schemas.conversation import Turn
from rowen.text.excerpts import error_excerpt
from rowen.web.paging import whole_number
from rowen.web.pieces import call_text, speaker
from rowen.web.rendering import register_of, render

PAGE_TURNS = 200
# A turn that is linked to has at least this many above it, if its thread does.
LEAD_TURNS = 20


def show_session(request: Request) -> Response:
    session_id, at = request.path_params["id"], request.query_params.get("at", "")
    offset, subagent_id = whole_number(request, "offset"), request.query_params.get("subagent")
    if not session_id.isprintable():
        raise HTTPException(HTTPStatus.NOT_FOUND)
    with register_of(request).read() as db:
        scene = around(db, [at], 0, 0).get(at) if at and at.isprintable() else None
        target = scene.turn if scene and scene.session_id == session_id else None
        if scene and target:
            subagent_id = scene.subagent_id
            offset = 0 if target.offset < PAGE_TURNS - LEAD_TURNS else target.offset - LEAD_TURNS
        try:
            page = conversation(db, session_id, offset, PAGE_TURNS, subagent_id)
        except RowenError as error:
            raise HTTPException(HTTPStatus.NOT_FOUND, str(error)) from None
        seen, told = findings_seen_in(db, session_id), findings_told_in(db, session_id)
        marks = landmarks(db, session_id, subagent_id)
    # A call that failed is shown with its error, which parallel calls may have parted from it.
    failures = {one.call_id: one.event_id for one in page.turns if one.kind in FAILURES}
    return render(
        request,
        "session.html.jinja",
        page=page,
        size=PAGE_TURNS,
        runs=_runs([one for one in page.turns if one.event_id not in failures]),
        at=failures.get(at, at) if target else None,
        is_lost=bool(at and not target),
        seen=seen,
        told=told,
        marks=marks,
        speaker=speaker,
        call_text=call_text,
        error_excerpt=error_excerpt,
        tools_of=_tools_of,
    )


def _runs(turns: Sequence[Turn]) -> list[tuple[bool, list[Turn]]]:
    """Each stretch of turns, and whether they are calls."""
    stretches = groupby(turns, lambda turn: turn.kind == "tool_call")
    return [(are_calls, list(run)) for are_calls, run in stretches]


def _tools_of(calls: Sequence[Turn]) -> str:
    return ", ".join(f"{n} {tool}" for tool, n in Counter(map(speaker, calls)).most_common())


routes = [Route("/sessions/{id:path}", show_session)]
