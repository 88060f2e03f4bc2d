"""`rowen evolve`."""

from argparse import ArgumentParser, Namespace

from rowen.cli.options import add_dry_run, add_json, add_model
from rowen.cli.output import exit_code_after, say, say_json
from rowen.schemas.evolve import EvolveReport, Overlaps
from rowen.text import counted

PAIRS_SHOWN = 10


def add_evolve(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--project", metavar="DIR", help="the project (default: the one around this folder)"
    )
    add_model(parser)
    add_dry_run(parser, "show the triage, the counts and (with a model) the proposals")
    add_json(parser)
    parser.set_defaults(run=_run_evolve)


def _run_evolve(arguments: Namespace) -> int:
    from rowen.flows.evolve import evolve

    report = evolve(
        home=arguments.home,
        project=arguments.project,
        model=arguments.model,
        budget=arguments.budget,
        dry_run=arguments.dry_run,
    )
    (say_json if arguments.json else _say_report)(report)
    return exit_code_after(report.problems)


def _say_report(report: EvolveReport) -> None:
    if report.skills:
        say(f"Skills: {', '.join(report.skills)}")
    pending = counted(report.pending, "pending entry", "pending entries")
    say(f"Trace: {pending}; {report.expired} newly expired, {report.invalidated} newly invalid.")
    for entry in report.triage:
        say(f"  {entry.priority}  {entry.timestamp}  {', '.join(entry.slugs) or '(no snapshot)'}")
    if report.overlaps:
        _say_overlaps(report.overlaps)
    _say_proposals(report)
    if report.notes or report.processed or report.dry_run:
        say()
    for note in report.notes:
        say(note)
    if report.processed:
        say(f"Replaced {counted(report.processed, 'entry', 'entries')} by a PROCESSED line.")
    if report.dry_run:
        say("Dry run: nothing was changed.")


def _say_overlaps(overlaps: Overlaps) -> None:
    say()
    for name, pairs in (
        ("Within-skill pairs with overlapping anchors", overlaps.within_skill),
        ("Identical anchor sets across skills", overlaps.identical_across_skills),
        ("Cross-skill pairs with overlapping anchors", overlaps.cross_skill),
    ):
        say(f"{name}: {len(pairs)}")
        for pair in pairs[:PAIRS_SHOWN]:
            say(f"  {pair.first} / {pair.second} (Jaccard {pair.jaccard:g})")


def _say_proposals(report: EvolveReport) -> None:
    from rowen.tasks.evolve.review import describe_proposal

    for proposal in report.proposals:
        write = proposal.writes[0]
        say(f"\n{proposal.outcome}: {write.operation} {proposal.pattern} in {write.target}")
        if proposal.reason:
            say(f"    {proposal.reason}")
        # The person has already seen the others in full.
        if proposal.outcome in ("proposed", "blocked"):
            say(describe_proposal(proposal))
