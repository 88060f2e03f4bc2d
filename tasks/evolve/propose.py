"""Putting proposals to a person one at a time, and writing each as soon as it is approved."""

from rowen.dialogue import Person, insist
from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.files import edits
from rowen.models.request import ModelError
from rowen.schemas.evolve import Proposal, Write
from rowen.tasks.evolve.check import check_lesson
from rowen.tasks.evolve.describe import describe_proposal
from rowen.tasks.evolve.distil import Lesson
from rowen.tasks.evolve.plan import (
    EntryChanged,
    append_to,
    obstacle_to,
    plan_write,
    skills_for,
    splices_for,
)
from rowen.tasks.evolve.retire import find_retirements
from rowen.tasks.evolve.run import Run
from rowen.tasks.evolve.trace import Rejection


def propose_retirements(run: Run) -> None:
    """These come first, because they make room."""
    for proposal in find_retirements(run):
        offer(run, proposal)
        run.record(proposal)


def propose_lessons(run: Run, lessons: list[Lesson], asker: Asker) -> None:
    """Each is planned against the files as the answers before it have left them."""
    for lesson in lessons:
        proposal = check_lesson(run, lesson)
        skills = skills_for(run, lesson.draft)
        proposal.writes = [append_to(run, lesson.draft, skills[0])]
        if proposal.outcome == "proposed":
            try:
                proposal.writes = [plan_write(run, lesson.draft, each, asker) for each in skills]
                offer(run, proposal)
            except ModelError as error:
                proposal.outcome, proposal.reason = "blocked", str(error)
                run.report.problems.append(f"{proposal.pattern} could not be merged: {error}")
        if proposal.outcome in ("postponed", "blocked"):
            run.still_pending |= {each.entry.identity for each in lesson.evidence}
        run.record(proposal)


def offer(run: Run, proposal: Proposal) -> None:
    """Set the proposal's outcome. Without a person, which is a dry run, nothing is written."""
    if known := [write for write in proposal.writes if write.text == write.before]:
        proposal.outcome, proposal.reason = "withheld", f"{known[0].target} already says it."
        return
    obstacles = [obstacle_to(run, write) for write in proposal.writes]
    if all(obstacles):
        proposal.outcome, proposal.reason = "blocked", " ".join(filter(None, obstacles))
        return
    proposal.checks += [f"Not offered: {obstacle}" for obstacle in obstacles if obstacle]
    proposal.writes = [w for w, why in zip(proposal.writes, obstacles, strict=True) if not why]
    if run.person:
        ask(run, proposal, run.person)
    else:
        write = proposal.writes[0]
        text = run.text_of(write.target)
        run.unwritten[write.target] = edits.spliced(text, splices_for(write, text))


def ask(run: Run, proposal: Proposal, person: Person) -> None:
    writes = dict(zip("12" if len(proposal.writes) > 1 else "y", proposal.writes, strict=True))
    choices = {key: "yes" if key == "y" else f"target {key}" for key in writes}
    person.show(f"\n{describe_proposal(proposal)}")
    answer = person.choose("Write it?", choices | {"n": "no, reject it", "l": "later"})
    if answer == "l":
        proposal.outcome = "postponed"
    elif answer == "n":
        reject(run, proposal, person)
    else:
        approve(run, proposal, writes[answer])


def approve(run: Run, proposal: Proposal, write: Write) -> None:
    proposal.writes = [write]
    try:
        edits.edit(run.project.root / write.target, lambda text: splices_for(write, text))
        proposal.outcome = "approved"
    except EntryChanged as error:
        proposal.outcome, proposal.reason = "blocked", str(error)
        run.report.problems.append(str(error))


def reject(run: Run, proposal: Proposal, person: Person) -> None:
    reason = insist(person, "Why not?")
    effect = person.write("What should later proposals do?", "Do not propose this again")
    block = Rejection(proposal.pattern, reason, effect).render()
    edits.edit(run.project.trace, lambda text: [edits.at_end(text, block)])
    proposal.outcome, proposal.reason, proposal.effect = "rejected", reason, effect


retire = task(propose_retirements)
propose = task(propose_lessons)
