"""`--to-skill`: turning a convention into a small, uncommitted edit of the skill's source."""

from pathlib import Path

from msgspec.structs import replace

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.models.request import Request, as_data
from rowen.schemas.learnings import SkillEdit
from rowen.schemas.learnings_replies import DraftEdit, EditRisk
from rowen.tasks.learnings.context import Context, Result
from rowen.tasks.learnings.entries import Entry
from rowen.tasks.learnings.save import archive_block, convention_decision
from rowen.tasks.learnings.skill import MARKETPLACE, Source, read_oracle
from rowen.tasks.learnings.verify import check_quote, verification_request
from rowen.text.quotes import find_quote

MAX_CHANGED_LINES = 12
NOT_PROMOTED = "{} was not promoted: {}"


class DraftedEdit(Result, frozen=True):
    """Its `edits` holds the one edit, not yet written."""

    convention: Entry
    skill: str
    draft: DraftEdit


@task
def draft_edit(convention: Entry, source: Source, asker: Asker) -> DraftedEdit | Result:
    """A plain result says why there is no edit."""
    wanted = f"preference: {convention['preference']}\nrationale: {convention['rationale']}"
    try:
        oracle = read_oracle(source.folder)
        reply = check_quote(asker.ask(verification_request(oracle, wanted)), oracle)
        if reply.verdict != "confirmed":
            note = (
                f"{convention.slug} was not promoted, and stays live. Against the source it is "
                f"{reply.verdict}: {reply.reason}"
            )
            return Result(notes=[note])
        text = f"{oracle.as_data()}\n\n{as_data('convention', wanted)}"
        draft = asker.ask(Request("learnings-edit", text, DraftEdit))
        if draft.file not in oracle.files:
            raise RowenError("the drafted edit is for a file that is not part of the skill.")
        before = oracle.files[draft.file]
        diff = edits.diff(before, edits.spliced(before, splices_for(draft, before)), draft.file)
        risk = asker.ask(Request("learnings-risk", f"{text}\n\n{as_data('edit', diff)}", EditRisk))
    except RowenError as error:
        return Result(problems=[NOT_PROMOTED.format(convention.slug, error)])
    edit = SkillEdit(convention.slug, str(oracle.folder / draft.file), diff, risk.risk, risk.reason)
    return DraftedEdit(convention, oracle.name, draft, edits=[edit])


@task
def write_edit(context: Context, drafted: DraftedEdit) -> Result:
    """The convention stays live, because the installed skill does not have the edit yet."""
    convention, draft, [edit] = drafted.convention, drafted.draft, drafted.edits
    reason = (
        f"Promoted into {draft.file} of {drafted.skill}, in the working tree only; "
        f"the risk was rated {edit.risk}."
    )
    decisions, problems = [], []
    try:
        written = edits.edit(Path(edit.path), lambda text: splices_for(draft, text))
        edit = replace(edit, written=written)
        decision = convention_decision(convention, "adopted-Y", "person", reason)
        decisions.append(replace(decision, verdict="confirmed"))
        context.record(decisions)
        context.store.archive.add([archive_block(context, convention, "adopted-Y", reason)])
    except RowenError as error:
        problems.append(NOT_PROMOTED.format(convention.slug, error))
    return Result(edits=[edit], decisions=decisions, problems=problems)


def splices_for(draft: DraftEdit, text: str) -> list[Splice]:
    old = find_quote(draft.old, text)
    if old is None or text.count(old) > 1:
        raise RowenError(f"the passage to edit is not in {draft.file} exactly once.")
    splices = edits.changed_lines(old, draft.new.strip(), text.index(old))
    lines = sum(max(text.count("\n", start, end), new.count("\n")) for start, end, new in splices)
    if not splices or lines > MAX_CHANGED_LINES:
        raise RowenError(f"an edit must change between 1 and {MAX_CHANGED_LINES} lines.")
    return splices


def steps_to_publish(source: Source) -> list[str]:
    return [
        f"Review the uncommitted edits with `git diff` in {source.root}, and commit them.",
        f"Bump the version of {source.plugin} in its own commit ({MARKETPLACE}, plugin.json).",
        "Open a pull request.",
    ]
