"""`rowen demo`."""

import shlex
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from typing import TYPE_CHECKING

from rowen.cli.findings import findings_with_effects, say_findings
from rowen.cli.options import add_json
from rowen.cli.output import say, say_json, say_table, warn
from rowen.feed.text import briefing
from rowen.home import Home
from rowen.text import counted

if TYPE_CHECKING:
    from rowen.demo.story import PlayedAct
    from rowen.schemas.views import Effect

DONE = {"promote": "promoted", "close": "closed", "misfile": "misfiled", "merge": "merged"}


def add_demo(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--keep", metavar="DIR", help="use this new folder as the home, and keep it to explore"
    )
    add_json(parser)
    parser.set_defaults(run=_run_demo)


def _run_demo(arguments: Namespace) -> int:
    from tempfile import TemporaryDirectory

    from rowen.demo.story import play_sample
    from rowen.home.settings import Feed

    kept = arguments.keep or arguments.home
    with nullcontext(kept) if kept else TemporaryDirectory(prefix="rowen-demo-") as folder:
        home = Home(folder)
        warn("Harvesting an invented sample, with no model. Your own files are not read.")
        acts = play_sample(home)
        findings = findings_with_effects(home, None, None)
        if arguments.json:
            say_json(findings)
            return 0
        _say_story(acts)
        say("\nTHE REGISTER\n")
        say_findings(findings)
        project = findings[0].project
        say(f"\nWHAT THE NEXT SESSION IN {project.upper()} IS TOLD\n")
        say(briefing(home, project, Feed().tokens))
        say("\nDID TELLING HELP? Sessions that hit each finding:\n")
        _say_effects([finding.effect for finding in findings if finding.effect])
        _say_next_steps(kept, findings[0].id)
    return 0


def _say_story(acts: list["PlayedAct"]) -> None:
    for number, act in enumerate(acts):
        sessions = counted(act.harvest.sessions, "session")
        told = ", each told its project's active issues," if number else ""
        touched = counted(act.harvest.findings_upserted, "finding")
        say(f"\n{sessions}{told} were harvested: {touched} opened or seen again.")
        for decision, finding in act.decided:
            say(f"  A person {DONE[decision.do]} {finding.id}: {decision.reason}")
        for finding_id in act.reopened:
            say(f"  {finding_id} happened again after it was closed, and re-opened.")


def _say_effects(effects: list["Effect"]) -> None:
    say_table(
        ("before", "when told", "verdict", "title"),
        [
            (
                f"{effect.before_hits} of {effect.before}",
                f"{effect.told_hits} of {effect.told}",
                "needs a check" if effect.needs_check else effect.verdict,
                effect.title,
            )
            for effect in effects
            if effect.told
        ],
    )


def _say_next_steps(kept: str | None, finding_id: str) -> None:
    say("\nTo explore this register:")
    if not kept:
        say("  rowen demo --keep rowen-demo")
    for command in ("report", f"show {finding_id}", "debrief"):
        say(f"  rowen --home {shlex.quote(kept or 'rowen-demo')} {command}")
    say("To read your own transcripts:\n  rowen harvest")
