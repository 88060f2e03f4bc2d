"""A stored session as its hooks would have met it: the acts of each call, and each stop."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from rowen.guards.acts import Act, acts_of
from rowen.guards.calls import Call, typed_skill
from rowen.guards.places import LivePlace, Place, is_within
from rowen.register.replaying import Session, Step
from rowen.schemas.events import StoredCall

MID_TURN = ("queued", "feedback", "answer", "rewind")
CALL_KINDS = {"shell": "shell", "read": "read", "edit": "edit", "write": "edit"}
WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]")
STORED_CALLS = msgspec.json.Decoder(list[StoredCall])


class Moment(NamedTuple):
    step: Step
    acts: list[Act]
    last_message: str | None = None
    """Set if the agent stops here, after `step`."""


def moments_of(session: Session) -> Iterator[Moment]:
    root = _root_of(session)
    worktrees: list[str] = []
    latest: Step | None = None  # The main agent's last reply or call, until its turn ends.
    for step in session.steps:
        if not step.subagent_id:
            if latest and _follows_a_stop(step, latest):
                yield _stop(latest)
                latest = None
            if step.kind in ("reply", "tool_call"):
                latest = step
            elif step.kind in ("interruption", "rejection"):
                latest = None  # No hook runs when a person stops the agent.
        yield Moment(step, _acts(step, session, root, worktrees))
    if latest and latest.kind == "reply":
        yield _stop(latest)


def _follows_a_stop(step: Step, latest: Step) -> bool:
    if step.kind in ("prompt", "notice"):
        return latest.kind == "reply" or step.form not in MID_TURN
    # A subagent that worked in the background wakes the agent with its report.
    return step.form == "report" and latest.kind == "reply"


def _stop(latest: Step) -> Moment:
    return Moment(latest, [], latest.text if latest.kind == "reply" else "")


def _root_of(session: Session) -> str:
    """The session's checkout if it is still on the disk, else the folder that it began in."""
    folder = _path(session.directory)
    return (os.path.isdir(folder) and LivePlace(folder).checkout_of(folder)) or folder


def _acts(step: Step, session: Session, root: str, worktrees: list[str]) -> list[Act]:
    if not (calls := _calls(step)):
        return []
    cwd = os.path.join(root, _path(step.directory or session.directory))

    def branch_of(folder: str) -> str:
        """A transcript knows the branch only of the checkout that the agent stood in."""
        return (step.branch or "") if is_within(place.cwd, folder) else ""

    place = Place(cwd, root, branch_of, worktrees)
    return [act for call in calls for act in acts_of(call, place)]


def _calls(step: Step) -> Sequence[Call]:
    if step.kind == "prompt":
        return typed_skill(step.text)
    if step.kind != "tool_call":
        return []
    if step.calls:
        stored = STORED_CALLS.decode(step.calls)
    else:
        stored = [StoredCall(kind)] if (kind := CALL_KINDS.get(step.action or "")) else []
    calls = [_call(one, step.text) for one in stored]
    return [*calls, Call("tool", step.tool)] if step.tool else calls


def _call(stored: StoredCall, event_text: str) -> Call:
    subject = stored.subject or event_text
    if stored.kind in ("edit", "read"):
        return Call(stored.kind, _path(subject), stored.text)
    return Call(stored.kind, subject, event_text if stored.kind == "agent" else stored.text)


def _path(path: str) -> str:
    """A path from another machine's transcript, in a form that this one can resolve."""
    if os.name != "nt" and WINDOWS_PATH.match(path):
        return f"/{path[0].upper()}{path[1:]}".replace("\\", "/")
    return path
