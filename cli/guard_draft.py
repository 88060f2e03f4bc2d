"""`rowen guard draft`, and the drafting that comes before a debrief."""

from argparse import Namespace

from rowen.cli.options import project_to_show
from rowen.cli.output import exit_code_after, say, say_json, warn
from rowen.errors import RowenError
from rowen.text import counted, one_line

TYPE_CHECKING = False  # Importing `typing` would slow every command.
if TYPE_CHECKING:
    from rowen.register.store import Register
    from rowen.schemas.debrief import Agenda
    from rowen.schemas.drafts import DraftReport

NOTHING_TO_DRAFT = (
    "Nothing to draft: no finding that is told lacks a guard and is new since the last try. "
    "`rowen guard draft ID` tries any finding."
)


def run_draft(arguments: Namespace, register: "Register") -> int:
    from rowen.flows.guards import draft_guards

    report = draft_guards(
        home=register.home.path,
        finding_ids=arguments.words,
        project=project_to_show(arguments),
        model=arguments.model,
        budget=arguments.budget,
    )
    (say_json if arguments.json else _say_report)(report)
    return exit_code_after(report.problems)


def _say_report(report: "DraftReport") -> None:
    from rowen.debrief.cards import guard_lines

    for draft in sorted(report.drafts, key=lambda one: one.outcome == "drafted"):
        say(one_line(f"{draft.finding_id}  {draft.title}"))
        say(f"  {draft.outcome.capitalize()}: {draft.reason}\n")
        if draft.definition and draft.backtest:
            say("\n".join(guard_lines(draft.definition, draft.backtest)) + "\n")
    if ids := [draft.id for draft in report.drafts if draft.id]:
        name = ids[0] if len(ids) == 1 else "ID"
        say(f"Stored {counted(len(ids), 'draft')}, off. `rowen guard on {name}` turns one on.")
    if report.calls:
        say(f"Model: {counted(report.calls, 'call')}, {report.spend}.")
    for note in report.notes:
        say(note)
    if not (report.drafts or report.notes):
        say(NOTHING_TO_DRAFT)


def draft_for_debrief(register: "Register", agenda: "Agenda") -> None:
    """Draft for the findings that recur though they are told. The debrief goes on regardless."""
    from rowen.home.settings import NO_MODEL, load_settings
    from rowen.register.drafting import load_subjects

    findings = (topic.finding for topic in agenda.findings)
    if not (recurring := {one.id for one in findings if one.told_hits or one.has_reopened}):
        return
    try:
        has_model = load_settings(register.home).models.strong != NO_MODEL
        with register.read() as db:
            due = [
                one.id
                for one in load_subjects(db)
                if one.id in recurring and one.is_due
                if one.has_hint or (one.is_lesson and has_model)
            ]
        if due:
            warn(
                f"Drafting guards for {counted(len(due), 'finding')} that telling has not stopped."
            )
            from rowen.flows.guards import draft_guards

            exit_code_after(draft_guards(home=register.home.path, finding_ids=due).problems)
    except RowenError as error:
        warn(f"rowen: no guard was drafted: {error}")
