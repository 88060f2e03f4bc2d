"""`rowen list` and `rowen active`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from rowen.cli.options import add_json, project_to_show
from rowen.cli.output import fields, say, say_json, say_table, warn
from rowen.home import Home
from rowen.home.cadence import overdue_warning
from rowen.text import clip, counted, one_line

if TYPE_CHECKING:
    from datetime import datetime

    from rowen.schemas.guards import StoredGuard
    from rowen.schemas.views import FindingWithEffect, ListedFinding

STATUSES = ("open", "win", "closed", "misfiled")
MAX_UNTOLD_SHOWN = 10
LINE_CHARACTERS = 60
TEAM_RULE = "the team has it in .rowen/rules.toml"
NOT_HERE = "it holds everywhere, but here it is written down, reversed or cut for room"


def add_list(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--status",
        choices=(*STATUSES, "all"),
        default="open",
        type=str.lower,
        help="(default: open)",
    )
    parser.add_argument("--project", metavar="DIR", help="only this folder's or name's project")
    add_json(parser)
    parser.set_defaults(run=_run_list)


def add_active(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--project", metavar="DIR", default=".", help="a folder or a project's name (default: here)"
    )
    add_json(parser)
    parser.set_defaults(run=_run_active)


def findings_with_effects(
    home: Home, status: str | None, *projects: str | None
) -> list[FindingWithEffect]:
    """The effects are None until the hook has told a session."""
    from msgspec.structs import asdict

    from rowen.register.effects import is_anyone_told, load_effects
    from rowen.register.queries import list_findings
    from rowen.register.store import Register
    from rowen.schemas.views import FindingWithEffect

    with Register(home).read() as db:
        effects = load_effects(db) if is_anyone_told(db) else {}
        findings = [one for project in projects for one in list_findings(db, status, project)]
    return [FindingWithEffect(**asdict(one), effect=effects.get(one.id)) for one in findings]


def _run_list(arguments: Namespace) -> int:
    home = Home(arguments.home)
    status = None if arguments.status == "all" else arguments.status
    findings = findings_with_effects(home, status, project_to_show(arguments))
    if overdue := overdue_warning(home):
        warn(overdue)
    if arguments.json:
        say_json(findings)
    elif findings:
        say_findings(findings)
    elif home.register.exists():
        say(f"No {status} findings." if status else "No findings.")
    else:
        say(f"The register in {home.path} is empty. Run `rowen harvest`, or try `rowen demo`.")
    return 0


def say_findings(findings: list[FindingWithEffect]) -> None:
    from rowen.findings.effects import project_name

    for number, (project, own) in enumerate(groupby(findings, attrgetter("project"))):
        say(("\n" if number else "") + project_name(project))
        rows = [_table_row(finding) for finding in own]
        headings = [name for name in rows[0] if name != "effect" or any(row[name] for row in rows)]
        say_table(headings, [[row[name] for name in headings] for row in rows])
    if any(one.effect and one.effect.needs_check for one in findings):
        say("\nWhere telling has not helped, `rowen show ID` gives the next step.")
    _say_conflicts(findings)


def _table_row(finding: FindingWithEffect) -> dict[str, object]:
    from rowen.findings.effects import summarise_effect

    return {
        "id": finding.id,
        "state": state(finding),
        "class": finding.class_,
        "sessions": finding.sessions,
        "last seen": day(finding.last_seen),
        "effect": finding.effect and summarise_effect(finding.effect),
        "title": finding.title,
    }


def state(finding: ListedFinding) -> str:
    if finding.written_but_ignored:
        return "written but ignored"
    if finding.reversed_by:
        return "reversed"
    if finding.suggestion_rank:
        return "suggested"
    return "active" if finding.rank else finding.status


def _say_conflicts(findings: list[FindingWithEffect]) -> None:
    if disputed := [finding for finding in findings if finding.conflict]:
        say("\nConflicts, which `rowen debrief` asks about:")
        for finding in disputed:
            say(one_line(f"{finding.id} says “{finding.how_to_apply}”, but {finding.conflict}"))


def day(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d}" if moment else ""


def _run_active(arguments: Namespace) -> int:
    from rowen.cli.sync import take_in_team_guards
    from rowen.feed.hints import standing_hints
    from rowen.feed.team import TeamAdvice
    from rowen.feed.text import ADVICE_HEADING, exported_advice, lines_that_fit, section
    from rowen.findings.effects import project_name
    from rowen.home.settings import read_config
    from rowen.schemas.findings import EVERYWHERE

    home, project = Home(arguments.home), project_to_show(arguments) or ""
    tokens, is_excluded = read_config(home).feed.tokens, _is_excluded(home, arguments.project)
    findings = findings_with_effects(home, "open", *dict.fromkeys((project, EVERYWHERE)))
    by_id = {finding.id: finding for finding in findings}
    folder = os.path.abspath(os.path.expanduser(arguments.project))
    own = exported_advice(home, project)
    checkout = folder if os.path.isdir(folder) else ""
    team = TeamAdvice(home, checkout, None, own)
    for note in [team.problem] if team.problem else take_in_team_guards(home, folder):
        warn(note)
    lines = {} if is_excluded else lines_that_fit(team.lines | team.own, tokens)
    shared = {rule_id: line for rule_id, line in lines.items() if rule_id in team.lines}
    told = [by_id[key] for key in lines if key in by_id and key not in shared]
    hints = [] if is_excluded else standing_hints(home, project, checkout)
    hinted = {one["finding_id"]: one["text"] for one in hints if one["finding_id"] in by_id}
    if arguments.json:
        entries = [
            (fields(by_id[key]) if key in by_id else {"id": key, "project": project})
            | {"text": line, "moment": "start"}
            for key, line in lines.items()
            if key in by_id or key in shared
        ]
        entries += [
            fields(by_id[finding_id]) | {"text": text, "moment": "error"}
            for finding_id, text in hinted.items()
            if finding_id not in lines
        ]
        say_json([entry | {"rank": rank} for rank, entry in enumerate(entries, 1)])
        return 0
    if is_excluded:
        say("This folder is excluded in config.toml, so its agent is told nothing.")
        return 0
    guards = _guards_on(home, project)
    nothing = "nothing at the start of a session" if hints or guards else "nothing"
    say(
        section(ADVICE_HEADING, lines) or f"The agent in {project_name(project)} is told {nothing}."
    )
    if told or shared:
        say(f"\nWhy the agent in {project_name(project)} is told that:")
        where = {EVERYWHERE: "holds everywhere; "}
        rows = [(key, clip(line, LINE_CHARACTERS), TEAM_RULE) for key, line in shared.items()]
        rows += [
            (
                one.id,
                clip(lines[one.id], LINE_CHARACTERS),
                f"{where.get(one.project, '')}{one.selection_reason}",
            )
            for one in told
        ]
        say_table(("id", "line", "why"), rows)
    _say_hints(hints)
    if guards:
        say("\nAt a call or a stop, by the guards that are on:")
        say_table(("guard", "at a", "says"), [(one.id, one.moment, one.say) for one in guards])
    _say_conflicts(findings)
    if retracted := sorted(team.retracted):
        say(f"\nNot told, since the team has retracted it: {', '.join(retracted)}.")
    settled = {*lines, *hinted, *team.repeated, *retracted}
    _say_untold([one for one in findings if one.id not in settled])
    return 0


def _guards_on(home: Home, project: str) -> list[StoredGuard]:
    from rowen.register.guards import enabled_guards
    from rowen.register.store import Register
    from rowen.schemas.findings import EVERYWHERE

    with Register(home).read() as db:
        return [guard for guard in enabled_guards(db) if guard.project in (project, EVERYWHERE)]


def _say_hints(hints: list[dict[str, Any]]) -> None:
    if hints:
        say("\nAfter an error, once in a session:")
    for finding_id, text in dict.fromkeys((hint["finding_id"], hint["text"]) for hint in hints):
        say(f"{finding_id}  {text}")


def _is_excluded(home: Home, name: str) -> bool:
    from rowen.home.settings import read_config
    from rowen.projects import identify_folder, is_excluded

    config, folder = read_config(home).projects, os.path.realpath(os.path.expanduser(name))
    if not (config.exclude and os.path.isdir(folder)):
        return False
    return is_excluded(folder, identify_folder(folder), config)


def _say_untold(untold: list[FindingWithEffect]) -> None:
    if waiting := sum(bool(finding.suggestion_rank) for finding in untold):
        say(f"\nWaiting for you in `rowen ui`: {counted(waiting, 'suggestion')}.")
    if others := [finding for finding in untold if not finding.suggestion_rank]:
        say("\nOpen, but not told:")
        rows = [
            (one.id, NOT_HERE if one.rank else one.selection_reason, one.title) for one in others
        ]
        say_table(("id", "why not", "title"), rows[:MAX_UNTOLD_SHOWN])
        if len(rows) > MAX_UNTOLD_SHOWN:
            say(f"… and {len(rows) - MAX_UNTOLD_SHOWN:,} more, which `rowen list` shows.")
