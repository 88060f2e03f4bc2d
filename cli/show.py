"""`rowen show`: a finding, an event or a session."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from rowen.cli.findings import day, state
from rowen.cli.options import add_json
from rowen.cli.output import fields, say, say_json
from rowen.errors import UsageError
from rowen.home import Home
from rowen.text import clip_middle, counted, one_line

if TYPE_CHECKING:
    from rowen.register.store import Connection
    from rowen.schemas.conversation import Conversation, Found, Scene
    from rowen.schemas.views import Effect, FindingDetail, OccurrenceDetail

MAX_OCCURRENCES_SHOWN = 10
MAX_SUBAGENTS_SHOWN = 10
TURN_CHARACTERS = 200
EVENT_TURNS, EVENT_TURN_CHARACTERS, EVENT_CHARACTERS = 5, 400, 4000


def add_show(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", metavar="ID", help="a finding's, an event's or a session's id, or the start of it"
    )
    parser.add_argument(
        "--all",
        action="store_true",
        help="every occurrence, not the latest ten; an event or a session with nothing cut",
    )
    session = parser.add_argument_group("for a session")
    session.add_argument("--offset", metavar="N", type=int, help="skip this many turns")
    session.add_argument("--limit", metavar="N", type=int, help="turns on a page (default: 100)")
    session.add_argument("--subagent", metavar="ID", help="this subagent's turns instead")
    add_json(parser)
    parser.set_defaults(run=_run_show)


def _run_show(arguments: Namespace) -> int:
    from rowen.recall.context import look_up
    from rowen.register.store import Register

    with Register(Home(arguments.home)).read() as db:
        found = look_up(db, arguments.id)
        for flag in ("offset", "limit", "subagent"):
            if found.kind != "session" and getattr(arguments, flag) is not None:
                raise UsageError(f"--{flag} is for a session, not for the {found.kind} {found.id}.")
        shows = {"finding": _show_finding, "event": _show_event, "session": _show_session}
        shows[found.kind](db, found, arguments)
    return 0


def _show_finding(db: Connection, found: Found, arguments: Namespace) -> None:
    from rowen.recall.context import scenes_of
    from rowen.register.effects import load_effect
    from rowen.register.queries import describe_finding

    finding, effect = describe_finding(db, found.id), load_effect(db, found.id)
    most = None if arguments.all or arguments.json else MAX_OCCURRENCES_SHOWN
    scenes = scenes_of(db, finding.occurrences[:most])
    if arguments.json:
        occurrences = [
            fields(one) | {"before": scene.before, "after": scene.after}
            for one, scene in zip(finding.occurrences, scenes, strict=True)
        ]
        say_json(fields(finding) | {"occurrences": occurrences, "effect": effect})
    else:
        _say_finding(finding, effect, scenes)


def _say_finding(finding: FindingDetail, effect: Effect, scenes: list[Scene]) -> None:
    from rowen.findings.effects import (
        describe_choice,
        describe_conflict,
        describe_effect,
        project_name,
    )

    say(f"{finding.id}  {finding.title}")
    say(" · ".join((state(finding), finding.tier, finding.class_, project_name(finding.project))))
    say(f"\nWhy: {finding.why}\nHow to apply: {finding.how_to_apply}")
    if finding.selection_reason:
        say(describe_choice(finding))
    if finding.conflict:
        say(describe_conflict(finding))
    if finding.reason:
        say(f"Reason given: {finding.reason}")
    if finding.written_but_ignored:
        say("It recurs though it is written down: it needs a check, such as a guard.")
    if finding.status != "win":
        say("\nEffect: " + "\n        ".join(describe_effect(effect)))
    say(f"\n{counted(finding.tally, 'occurrence')} in {counted(finding.sessions, 'session')}:")
    for occurrence, scene in zip(finding.occurrences, scenes, strict=False):
        _say_occurrence(occurrence, scene)
    if earlier := len(finding.occurrences) - len(scenes):
        say(f"\n  … and {earlier} earlier (--all shows them).")
    if any(scene.turn for scene in scenes):
        say("\n`rowen show ID` takes an event or a session too, and shows more of it.")
    say("\nHistory:")
    for change in finding.history:
        say(f"  {day(change.changed_at)}  {change.actor}: {change.change} ({change.reason})")


def _say_occurrence(occurrence: OccurrenceDetail, scene: Scene) -> None:
    from rowen.recall.lines import scene_lines

    place = _thread(occurrence.session_id, occurrence.subagent_id)
    say(f"\n  {day(occurrence.occurred_at)}  {place}")
    for line in scene_lines(scene, TURN_CHARACTERS, None):
        say(line)
    shown = {turn.event_id for turn in (*scene.before, *scene.after)}
    for event in occurrence.related:
        if event.event_id not in shown:
            text = clip_middle(one_line(event.text), TURN_CHARACTERS)
            say(f"  see {one_line(event.tool or event.kind)}: {text}")
    if scene.turn:
        say(f"  event {one_line(scene.turn.event_id)}")


def _thread(session_id: str | None, subagent_id: str | None) -> str:
    subagent = f", subagent {subagent_id}" if subagent_id else ""
    return one_line(f"session {session_id or 'unknown'}{subagent}")


def _show_event(db: Connection, found: Found, arguments: Namespace) -> None:
    from rowen.findings.effects import project_name
    from rowen.recall.context import around
    from rowen.recall.lines import scene_lines, speaker
    from rowen.register.conversations import findings_quoting, source_of

    scene = around(db, [found.id], EVENT_TURNS, EVENT_TURNS)[found.id]
    assert scene.turn
    findings = findings_quoting(db, found.id)
    path, byte_offset = source_of(db, found.id)
    if arguments.json:
        where = {"project": found.project, "path": path, "byte_offset": byte_offset}
        thread = {"session_id": scene.session_id, "subagent_id": scene.subagent_id}
        turns = {"before": scene.before, "after": scene.after}
        say_json(fields(scene.turn) | thread | where | {"finding_ids": list(findings)} | turns)
        return
    say(one_line(f"Event {found.id}"))
    when = f"{scene.occurred_at:%Y-%m-%d %H:%M} UTC"
    say(" · ".join((speaker(scene.turn), when, project_name(found.project))))
    say(f"{_thread(scene.session_id, scene.subagent_id)}\n{path}, byte {byte_offset}\n")
    most = None if arguments.all else EVENT_CHARACTERS
    for line in scene_lines(scene, EVENT_TURN_CHARACTERS, most):
        say(line)
    say()
    for quote in scene.turn.dropped:
        say(f"It dropped: “{one_line(quote)}”")
    for finding_id, title in findings.items():
        say(one_line(f"Evidence for {finding_id}: {title}"))
    if most and len(scene.turn.text) > most:
        say("Its middle is left out (--all shows it).")
    offset = (scene.before or [scene.turn])[0].offset
    say(f"Read on: {_command(arguments, scene.session_id or '', scene.subagent_id, offset)}")


def _show_session(db: Connection, found: Found, arguments: Namespace) -> None:
    from rowen.recall.context import PAGE_TURNS, conversation

    limit = PAGE_TURNS if arguments.limit is None and not arguments.all else arguments.limit
    page = conversation(db, found.id, arguments.offset or 0, limit, arguments.subagent)
    if arguments.json:
        say_json(page)
    else:
        _say_page(page, arguments)


def _say_page(page: Conversation, arguments: Namespace) -> None:
    from rowen.findings.effects import project_name
    from rowen.recall.lines import conversation_lines

    say("S" + _thread(page.session_id, page.subagent_id)[1:])
    span = f"{page.started_at:%Y-%m-%d %H:%M} to {page.ended_at:%Y-%m-%d %H:%M} UTC"
    say(" · ".join((page.agent, span, project_name(page.project))))
    if page.related_sessions:
        say(one_line(f"Shares its history with: {', '.join(page.related_sessions)}"))
    if page.turns and page.turns[0].kind not in ("prompt", "compaction"):
        say()
    for line in conversation_lines(page.turns, arguments.all):
        say(line)
    if page.turns:
        say(f"\nTurns {page.offset + 1:,} to {page.offset + len(page.turns):,} of {page.total:,}.")
    else:
        say(f"\nNothing to show from there: it has {counted(page.total, 'turn')}.")
    if page.subagents and not page.subagent_id:
        say("Its subagents, which --subagent ID shows:")
        shown = page.subagents[: None if arguments.all else MAX_SUBAGENTS_SHOWN]
        for one in shown:
            started = f"{one.started_at:%Y-%m-%d %H:%M}"
            say(f"  {one_line(one.subagent_id)}  {started}  {counted(one.turns, 'turn')}")
        if more := len(page.subagents) - len(shown):
            say(f"  … and {more:,} more (--all shows them).")
    if page.next_offset:
        say(f"Next: {_command(arguments, page.session_id, page.subagent_id, page.next_offset)}")


def _command(arguments: Namespace, session_id: str, subagent_id: str | None, offset: int) -> str:
    """The command for a page, with the flags of this one."""
    flags = {
        "--subagent": subagent_id,
        "--offset": offset,
        "--limit": arguments.limit,
        "--home": arguments.home,
    }
    words = [str(word) for pair in flags.items() if pair[1] for word in pair]
    return shlex.join(["rowen", "show", session_id, *words])
