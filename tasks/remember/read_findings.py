"""The way in from the register: findings and wins that a person has reviewed."""

from rowen.engine.dag import task
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register.rows import Row, select
from rowen.register.store import Register
from rowen.schemas.memories import DEFAULT_TRIGGER, Batch, Draft, Rejection
from rowen.tasks.remember.context import Context, origin_of, slug
from rowen.tasks.remember.gates import PRIVATE
from rowen.text import one_line

# An injection attempt is an attacker's wording, which must never be handed to an agent.
REVIEWED = """
    SELECT id, project, class, title, how_to_apply, status, sessions FROM findings
    WHERE tier = 'human-reviewed' AND status IN ('open', 'win') AND class != 'injection-attempt'
    ORDER BY created_at, id
"""
REVIEWED_CONFIDENCE = 0.9


@task
def read_findings(register: Register, context: Context, leaks: LeakCheck) -> Batch:
    with register.read() as db:
        findings = select(db, REVIEWED)
    batch = Batch(source="the register", trigger=context.trigger or DEFAULT_TRIGGER)
    for finding in findings:
        draft = draft_of(finding, context)
        if leaks.finds(draft.payload["text"], finding["class"]):
            batch.rejected.append(Rejection(f"finding {finding['id']}", PRIVATE))
        else:
            batch.drafts.append(draft)
    return batch


def draft_of(finding: Row, context: Context) -> Draft:
    """Leaves out `why`, which may hold raw tool output."""
    source = f"rowen:finding/{finding['id']}"
    origin = origin_of(context, source, finding["project"], topic="register")
    title, advice = one_line(finding["title"]), one_line(finding["how_to_apply"])
    statement = f"{title.rstrip('.')}. {advice}".strip()
    is_correction = finding["class"] == "correction"
    payload = origin.payload(
        without_home_paths(statement),
        references=[],
        type=type_of(finding),
        category="project" if is_correction else "technical",
        importance="high" if is_correction or finding["sessions"] > 1 else "medium",
        confidence=REVIEWED_CONFIDENCE,
        tags=[tag for tag in ("rowen", slug(finding["class"])) if tag],
    )
    return Draft(payload, aliases=[source])


def type_of(finding: Row) -> str:
    if finding["status"] == "win":
        return "procedural"
    return "reflective" if finding["sessions"] > 1 else "semantic"
