"""`rowen learnings` and `rowen learnings add`."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from rowen.cli.options import add_dry_run, add_json, add_model
from rowen.cli.output import exit_code_after, say, say_json
from rowen.errors import UsageError
from rowen.schemas.learnings import (
    DEFAULT_BACKLOG,
    DEFAULT_TTL_DAYS,
    LearningsReport,
    check_options,
)
from rowen.text import counted

UNATTENDED_WORDS = (["unattended"], ["auto"])
CAPTURED = {
    "observation": "what was noticed about the skill's own flow",
    "evidence": "the concrete signal behind it",
    "origin-step": "the step at which it was noticed",
    "run": "the run in which it was noticed",
    "slug": "a short name (default: the observation's first words)",
}


def add_learnings(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="ACTION", help="`unattended` (or `auto`), or `add OBSERVATION`")
    add(
        "--store",
        metavar="DIR",
        help="the store (default: ~/.claude/resolve-learnings, and .learnings here)",
    )
    add("--skill", metavar="DIR", help="a skill's folder or name (default: each note's own)")
    add(
        "--unattended", action="store_true", help="never prompt: apply what is safe, defer the rest"
    )
    add("--to-skill", action="store_true", help="promote conventions into the skill's source")
    for flag, default, meaning in (
        ("--min-fresh", 0, "do nothing with fewer fresh candidates"),
        ("--ttl-days", DEFAULT_TTL_DAYS, "how long a new convention lives"),
        ("--backlog", DEFAULT_BACKLOG, "how many deferred candidates an attended run verifies"),
    ):
        add(flag, metavar="N", type=int, default=default, help=f"{meaning} (default: {default})")
    add_model(parser)
    add_dry_run(parser, "show the verdicts")
    add_json(parser)
    capturing = parser.add_argument_group("with add")
    for name, meaning in CAPTURED.items():
        capturing.add_argument(
            f"--{name}", dest=f"new-{name}", metavar="TEXT", default="", help=meaning
        )
    parser.set_defaults(run=_run_learnings)


def _run_learnings(arguments: Namespace) -> int:
    from rowen.tasks.learnings.store import Store

    words = [word.lower() for word in arguments.words]
    fields = {name: getattr(arguments, f"new-{name}") for name in CAPTURED}
    if words[:1] == ["add"]:
        return _run_add(arguments, fields)
    if any(fields.values()) or (words and words not in UNATTENDED_WORDS):
        raise UsageError("Use `learnings`, `learnings unattended` or `learnings add OBSERVATION`.")
    unattended = arguments.unattended or bool(words)
    check_options(unattended, arguments.to_skill, arguments.ttl_days, arguments.backlog)
    report = Store(arguments.store).idle_report(arguments.min_fresh)
    if report is None:
        from rowen.flows.learnings import learnings

        report = learnings(
            home=arguments.home,
            store=arguments.store,
            skill=arguments.skill,
            unattended=unattended,
            to_skill=arguments.to_skill,
            ttl_days=arguments.ttl_days,
            backlog=arguments.backlog,
            model=arguments.model,
            budget=arguments.budget,
            dry_run=arguments.dry_run,
        )
    (say_json if arguments.json else _say_report)(report)
    return exit_code_after(report.problems)


def _run_add(arguments: Namespace, fields: dict[str, str]) -> int:
    from rowen.home import Home
    from rowen.home.settings import read_config
    from rowen.tasks.learnings.skill import locate_skill, skill_names
    from rowen.tasks.learnings.store import Store, capture

    text, slug = " ".join(arguments.words[1:]), fields.pop("slug")
    if fields["observation"]:
        slug = slug or text
    else:
        fields["observation"] = text
    if arguments.skill:
        folders = read_config(Home(arguments.home)).skills.folders
        skill = locate_skill(arguments.skill, folders)
        if isinstance(skill, Path) and not skill.is_dir():
            raise UsageError(f"There is no skill in {skill}.")
        fields["skill"] = skill_names(skill)[0]
        fields["skill-folder"] = str(skill) if isinstance(skill, Path) else ""
    store = Store(arguments.store)
    slug = capture(store, fields, slug, arguments.dry_run)
    if arguments.json:
        say_json({"slug": slug, "path": store.candidates.path, "dry_run": arguments.dry_run})
    else:
        did = "Would capture" if arguments.dry_run else "Captured"
        say(f"{did} {slug} in {store.candidates.path}.")
        if not arguments.skill:
            say("It names no skill (--skill), so the next run checks it against that run's skill.")
    return 0


def _say_report(report: LearningsReport) -> None:
    for note in report.notes:
        say(note)
    for decision in report.decisions:
        say(f"{decision.disposition}: {decision.slug}")
        if decision.preference:
            say(f"    {decision.preference}" + (f" (ttl {decision.ttl})" if decision.ttl else ""))
        say(f"    {decision.reason}")
    for candidate in report.unverified:
        say(f"unverified: {candidate.slug} ({candidate.why})\n    {candidate.observation}")
    for edit in report.edits:
        state = "edited, not committed" if edit.written else "not written"
        say(f"{state}: {edit.path} for {edit.slug} (risk: {edit.risk})")
        if report.dry_run:
            say(f"{edit.diff}\n{edit.risk_reason}")

    totals = Counter(decision.disposition for decision in report.decisions)
    if totals:
        say("\n" + ", ".join(f"{number} {name}" for name, number in totals.items()) + ".")
    if totals["deferred"]:
        say("Run `rowen learnings` at a terminal to decide the deferred ones.")
    if report.not_reached:
        say(f"Did not reach {counted(report.not_reached, 'deferred candidate')}; run it again.")
    if report.next_steps:
        say("Next steps:")
    for number, step in enumerate(report.next_steps, 1):
        say(f"  {number}. {step}")
    if report.dry_run:
        say("Dry run: nothing was changed.")
