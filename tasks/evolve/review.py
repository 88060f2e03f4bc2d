"""Putting a proposal to a person, between tasks, and carrying out the answer at once."""

from textwrap import indent

from msgspec.structs import replace

from rowen.dialogue import Person, insist
from rowen.engine.dag import task
from rowen.files import edits
from rowen.findings.intake import taking_in
from rowen.privacy.secrets import redact
from rowen.register.evolve import record_proposal
from rowen.schemas.evolve import Proposal, Write
from rowen.tasks.evolve.context import Context, Plan, Progress
from rowen.tasks.evolve.plan import EntryChanged, splices_for, text_after
from rowen.tasks.evolve.project import RuleFiles
from rowen.tasks.evolve.tell import stop_telling, tell
from rowen.tasks.evolve.trace import Rejection

RETIRED_EFFECT = "The heading gains [RETIRED]. The text stays, and agents skip it."
PROMOTED_EFFECT = "It becomes a promoted finding, which agents are told when a session starts."
ALSO_TOLD = "No skill that an agent loads names this file, so this also becomes a promoted finding:"


def ask(person: Person | None, plan: Plan) -> Proposal:
    """The proposal with the person's answer as its outcome. Nothing is written yet."""
    proposal = plan.proposal
    if not person or proposal.outcome != "proposed":
        return proposal
    writes = dict(zip("12" if len(proposal.writes) > 1 else "y", proposal.writes, strict=True))
    choices = {key: "yes" if key == "y" else f"target {key}" for key in writes}
    person.show(f"\n{describe_proposal(proposal)}")
    answer = person.choose("Write it?", choices | {"n": "no, reject it", "l": "later"})
    if answer == "l":
        return replace(proposal, outcome="postponed")
    if answer == "n":
        reason = insist(person, "Why not?")
        effect = person.write("What should later proposals do?", "Do not propose this again")
        return replace(proposal, outcome="rejected", reason=reason, effect=effect)
    return replace(proposal, outcome="approved", writes=[writes[answer]])


@task
def apply_answer(context: Context, progress: Progress, plan: Plan, answered: Proposal) -> Progress:
    """Write an approved rule or a rejection, and record the decision."""
    project, files, write = context.project, progress.files, answered.writes[0]
    problems = [*progress.problems, *plan.problems]
    is_for_file = write.operation != "Promote"
    if answered.outcome == "approved" and is_for_file:
        try:
            edits.edit(project.root / write.target, lambda text: splices_for(write, text))
        except EntryChanged as error:
            answered = replace(answered, outcome="blocked", reason=str(error))
            problems.append(str(error))
    elif answered.outcome == "rejected" and project.trace.exists():
        block = Rejection(answered.pattern, answered.reason or "", answered.effect or "").render()
        edits.edit(project.trace, lambda text: [edits.at_end(text, block)])
    elif answered.outcome == "proposed" and is_for_file:
        # Only a dry run leaves a proposal unanswered.
        files = RuleFiles(project, {**files.unwritten, write.target: text_after(files, write)})
    if not context.dry_run:
        is_approved = answered.outcome == "approved"
        with taking_in(context.register) if is_approved else context.register.commit() as db:
            if is_approved and write.told:
                problems += tell(db, project, write, plan.entries)
            elif is_approved and write.operation == "Retire":
                stop_telling(db, project, write)
            record_proposal(db, context.run, str(project.root), _redact_proposal(answered))
    still_pending = progress.still_pending
    if answered.outcome in ("postponed", "blocked"):
        still_pending |= plan.entries
    return Progress(files, [*progress.proposals, answered], still_pending, problems)


def _redact_proposal(proposal: Proposal) -> Proposal:
    return replace(
        proposal,
        writes=[replace(write, text=redact(write.text)) for write in proposal.writes],
        evidence=[redact(line) for line in proposal.evidence],
        reason=proposal.reason and redact(proposal.reason),
        effect=proposal.effect and redact(proposal.effect),
    )


def describe_proposal(proposal: Proposal) -> str:
    lines = [f"Proposal {proposal.pattern}"]
    has_choice = len(proposal.writes) > 1
    if has_choice:
        lines.append("Its content points to the first target, and its anchors to the second.")
    for number, write in enumerate(proposal.writes, 1):
        lines.append(
            f"[{number}] {_describe_write(write)}" if has_choice else _describe_write(write)
        )
    lines += [
        f"Evidence: {'; '.join(proposal.evidence) or 'none'}",
        *proposal.checks,
        f"Risk: {proposal.risk}. {proposal.risk_reason}",
        f"Confidence: {proposal.confidence}",
    ]
    return "\n".join(lines)


def _describe_write(write: Write) -> str:
    room = f" ({write.words_after:,} of {write.word_cap:,} words after)" if write.word_cap else ""
    parts = [f"{write.operation}: {write.target}{room}", indent(write.text, "    ")]
    if write.operation == "Merge" and write.text != write.before:
        parts.append(indent(edits.diff(write.before, write.text, write.target), "    "))
    if write.operation == "Promote":
        parts.append(f"    Why: {write.why}\n\n{PROMOTED_EFFECT}")
    elif write.told:
        parts.append(f"{ALSO_TOLD}\n\n    {write.told}")
    if write.operation == "Retire":
        parts.append(RETIRED_EFFECT)
    if write.related:
        parts.append(f"Review the entries that refer to it: {', '.join(write.related)}")
    return "\n\n".join(parts) + "\n"
