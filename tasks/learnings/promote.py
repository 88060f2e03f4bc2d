"""`--to-skill`: turning chosen conventions into small, uncommitted edits of the skill's source."""

from rowen.dialogue import approves
from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.models.request import Request, as_data
from rowen.schemas.learnings import SkillEdit
from rowen.schemas.learnings_replies import DraftEdit, EditRisk
from rowen.tasks.learnings.conventions import decision_of, pick
from rowen.tasks.learnings.entries import Entry
from rowen.tasks.learnings.run import Run
from rowen.tasks.learnings.settle import archived
from rowen.tasks.learnings.skill import Oracle, read_oracle
from rowen.tasks.learnings.source import MARKETPLACE, Source
from rowen.tasks.learnings.verify import checked, request_for
from rowen.text.quotes import find_quote

MAX_CHANGED_LINES = 12


def promote_conventions(run: Run, source: Source, asker: Asker) -> None:
    """A dry run has no person to choose, so it drafts an edit for every live convention."""
    chosen = run.store.live_conventions(run.today)
    if not chosen:
        run.report.notes.append("There is no live convention to promote.")
    elif run.person:
        chosen = pick(run.person, chosen, "Numbers to promote into the skill (Enter for none)")
    for convention in chosen:
        try:
            promote_one(run, convention, read_oracle(source.folder), asker)
        except RowenError as error:
            run.report.problems.append(f"{convention.slug} was not promoted: {error}")
    if any(edit.written for edit in run.report.edits):
        run.report.next_steps = [
            f"Review the uncommitted edits with `git diff` in {source.root}, and commit them.",
            f"Bump the version of {source.plugin} in its own commit ({MARKETPLACE}, plugin.json).",
            "Open a pull request.",
        ]


def promote_one(run: Run, convention: Entry, oracle: Oracle, asker: Asker) -> None:
    wanted = f"preference: {convention['preference']}\nrationale: {convention['rationale']}"
    reply = checked(asker.ask(request_for(oracle, wanted)), oracle)
    if reply.verdict != "confirmed":
        run.report.notes.append(
            f"{convention.slug} was not promoted, and stays live. Against the source it is "
            f"{reply.verdict}: {reply.reason}"
        )
        return
    context = f"{oracle.as_data()}\n\n{as_data('convention', wanted)}"
    draft = asker.ask(Request("learnings-edit", context, DraftEdit))
    if draft.file not in oracle.files:
        raise RowenError("the drafted edit is for a file that is not part of the skill.")
    before = oracle.files[draft.file]
    diff = edits.diff(before, edits.spliced(before, splices_for(draft, before)), draft.file)
    risk = asker.ask(Request("learnings-risk", f"{context}\n\n{as_data('edit', diff)}", EditRisk))
    path = oracle.folder / draft.file
    edit = SkillEdit(convention.slug, str(path), diff, risk.risk, risk.reason)
    run.report.edits.append(edit)
    if not run.person:
        return
    run.person.show(f"\n{diff}\n\nRisk: {risk.risk}. {risk.reason}")
    if approves(run.person, f"Write this edit to {path}?"):
        edit.written = edits.edit(path, lambda text: splices_for(draft, text))
        record_promotion(run, convention, f"{draft.file} of {oracle.name}", risk.risk)


def splices_for(draft: DraftEdit, text: str) -> list[Splice]:
    old = find_quote(draft.old, text)
    if old is None or text.count(old) > 1:
        raise RowenError(f"the passage to edit is not in {draft.file} exactly once.")
    splices = edits.changed_lines(old, draft.new.strip(), text.index(old))
    lines = sum(max(text.count("\n", start, end), new.count("\n")) for start, end, new in splices)
    if not splices or lines > MAX_CHANGED_LINES:
        raise RowenError(f"an edit must change between 1 and {MAX_CHANGED_LINES} lines.")
    return splices


def record_promotion(run: Run, convention: Entry, where: str, risk: str) -> None:
    """The convention stays live, because the installed skill does not have the edit yet."""
    reason = f"Promoted into {where}, in the working tree only; the risk was rated {risk}."
    decision = decision_of(convention, "adopted-Y", "person", reason)
    decision.verdict = "confirmed"
    run.record([decision])
    run.store.archive.add([archived(run, convention, "adopted-Y", reason)])


promote = task(promote_conventions)
