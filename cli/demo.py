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
    from rowen.schemas.views import Effect, FindingDetail, FindingWithEffect

DONE = {"promote": "promoted", "close": "closed", "misfile": "misfiled"}
ASKS_SHOWN = 4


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
        before, after = acts
        ask = next(finding for decision, finding in before.decided if decision.do == "accept")
        _say_learning(before, ask)
        say(f"\n3. WHAT EACH NEW SESSION IN {ask.project.upper()} IS TOLD\n")
        say(briefing(home, ask.project, Feed().tokens))
        say("\n4. DID TELLING HELP?\n")
        _say_outcome(after, next(one.effect for one in findings if one.id == ask.id and one.effect))
        _say_effects(findings)
        say("\nTHE REGISTER, WITH ALL THAT ROWEN NOTICED\n")
        say_findings(findings)
        _say_next_steps(kept, ask.id)
    return 0


def _say_learning(act: "PlayedAct", ask: "FindingDetail") -> None:
    say("\n1. YOU KEEP ASKING FOR THE SAME THING\n")
    say(f"In {counted(ask.sessions, 'session')} of {ask.project}, you said:")
    for one in ask.occurrences[::-1][:ASKS_SHOWN]:
        say(f"  “{one.quote}”")
    say(f"  and {len(ask.occurrences) - ASKS_SHOWN} more like these.")
    say("\n2. ROWEN SUGGESTS A RULE, AND YOU ACCEPT IT WITH ONE KEY\n")
    say(f"  {ask.how_to_apply}\n")
    say("It also found corrections and failing commands. In the same review, you:")
    for decision, finding in act.decided:
        if done := DONE.get(decision.do):
            subject = finding.how_to_apply if decision.do == "promote" else finding.title
            say(f"  {done:<8}  {subject.rstrip('.')} (“{decision.reason}”)")


def _say_outcome(act: "PlayedAct", ask: "Effect") -> None:
    say(
        f"You had to ask in {ask.before_hits} of {ask.before} sessions before, "
        f"and in {ask.told_hits} of the {ask.told} that were told."
    )
    for finding in act.reopened:
        say(f"“{finding.title}” happened again after you closed it, and re-opened.")
    say("\nThe sessions in which each line was needed:\n")


def _say_effects(findings: list["FindingWithEffect"]) -> None:
    from rowen.findings.effects import verdict_label

    say_table(
        ("before", "when told", "verdict", "advice"),
        [
            (
                f"{effect.before_hits} of {effect.before}",
                f"{effect.told_hits} of {effect.told}",
                verdict_label(effect),
                finding.how_to_apply,
            )
            for finding in findings
            if (effect := finding.effect) and effect.told
        ],
    )
    say("\nWhat needs a check was told in vain: `rowen guard draft` proposes a guard for it.")


def _say_next_steps(kept: str | None, finding_id: str) -> None:
    say("\nTo explore this register:")
    if not kept:
        say("  rowen demo --keep rowen-demo")
    for command in ("ui", "report", f"show {finding_id}", "debrief"):
        say(f"  rowen --home {shlex.quote(kept or 'rowen-demo')} {command}")
    say("To start on your own sessions:\n  rowen init")
