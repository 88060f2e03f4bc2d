"""Putting each draft into the register, where it waits for a person."""

import re

from rowen.engine.dag import task
from rowen.findings.intake import take_in, taking_in
from rowen.guards.language import BadGuard, as_toml, guard_of
from rowen.schemas.lessons import Draft, Drafted
from rowen.tasks.lessons.setup import Setup


@task
def suggest_drafts(setup: Setup, drafted: Drafted) -> dict[str, str]:
    """Each finding's id, by its signal's reference. A reviewed finding is there already."""
    with taking_in(setup.register) as db:
        return {
            draft.signal.reference: take_in(
                db,
                setup.report.project,
                draft.rule,
                source="lessons",
                key=draft.signal.reference,
                why=_why(draft),
                title=draft.title,
                promoted=False,
                leaks=setup.leaks,
                guard=guard_for(draft),
            )
            for draft in drafted.drafts
            if draft.signal.source != "register"
        }


def _why(draft: Draft) -> str:
    why = f"{draft.why} (From {draft.signal.name}: {draft.signal.subject})"
    if conflict := draft.conflict:
        return f'It conflicts with {conflict.location}: "{conflict.quote}" {why}'
    return why


def guard_for(draft: Draft) -> str | None:
    """The draft's hook as a guard. A guard sees only calls, and so cannot check a file's state."""
    hook = draft.hook
    if hook is None or hook.watch not in ("new-text", "command"):
        return None
    # In a hook's glob a star crosses folders.
    edits = ["edit " + re.sub(r"(^|/)\*+", r"\1**/*", glob) for glob in hook.files]
    fields = {
        "id": draft.slug.replace("_", "-"),
        "call": edits if hook.watch == "new-text" else ["run ."],
        "text": hook.pattern,
        "say": f"{draft.title}. {draft.summary}",
    }
    try:
        return as_toml(guard_of(fields))
    except BadGuard:
        return None
