"""The inputs that need no model: JSON payloads, and findings that a person has reviewed."""

import sys
from pathlib import Path

from pydantic_core import from_json

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import decode, read_text
from rowen.findings.written_rules import WrittenRules
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register.memories import reviewed_findings
from rowen.register.selection import project_directories
from rowen.register.store import Register
from rowen.schemas.findings import LESSON_CLASSES
from rowen.schemas.memories import (
    DEFAULT_TRIGGER,
    Batch,
    Draft,
    Payload,
    Rejection,
    ReviewedFinding,
)
from rowen.tasks.remember.gates import PRIVATE
from rowen.tasks.remember.sources import (
    MAX_FILE_BYTES,
    Context,
    check_file,
    check_size,
    make_origin,
    slug,
)
from rowen.text import one_line

MAX_BATCH_SIZE = 1_000
REVIEWED_CONFIDENCE = 0.9


@task
def read_payloads(payload: str | Payload | None, batch: str | list[Payload] | None) -> Batch:
    """Each is JSON text, `@file`, `-` for standard input, or the parsed value itself."""
    items = [parse(payload, "--payload")] if batch is None else parse(batch, "--batch")
    if not isinstance(items, list):
        raise RowenError("--batch takes a JSON array of payloads. For one object, use --payload.")
    if len(items) > MAX_BATCH_SIZE:
        raise RowenError(f"The batch is over the limit of {MAX_BATCH_SIZE:,} payloads. Split it.")
    return Batch(drafts=[Draft(item) for item in items])


def parse(given: object, flag: str) -> object:
    if not isinstance(given, str):
        return given
    source, text = flag, given
    if given == "-":
        source = "Standard input"
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        check_size(len(data), source)
        text = decode(data, source)
    elif given.startswith("@"):
        path = Path(given[1:]).expanduser()
        check_file(path)
        source, text = str(path), read_text(path)
    try:
        return from_json(text.encode(errors="surrogatepass"))
    except ValueError as error:
        hint = f" To read a file, write {flag} @FILE." if source == flag else ""
        raise RowenError(f"{source} is not valid JSON: {error}.{hint}") from None


@task
def read_findings(register: Register, context: Context, leaks: LeakCheck) -> Batch:
    with register.read() as db:
        findings, directories = reviewed_findings(db), project_directories(db)
    projects = {finding.project for finding in findings}
    rules = {name: WrittenRules(directories.get(name, [name])) for name in projects}
    batch = Batch(source="the register", trigger=context.trigger or DEFAULT_TRIGGER)
    for finding in findings:
        draft = _finding_draft(finding, context)
        if leaks.finds(draft.payload["text"], finding.class_name):
            batch.rejected.append(Rejection(f"finding {finding.id}", PRIVATE))
        elif path := rules[finding.project].file_with(finding.how_to_apply):
            reason = f"already written: {path.name} says it"
            batch.rejected.append(Rejection(f"finding {finding.id}", reason))
        else:
            batch.drafts.append(draft)
    return batch


def _finding_draft(finding: ReviewedFinding, context: Context) -> Draft:
    """Leaves out `why`, which may hold raw tool output."""
    source = f"rowen:finding/{finding.id}"
    origin = make_origin(context, source, finding.project, topic="register")
    title, advice = one_line(finding.title), one_line(finding.how_to_apply)
    # A rule's title is often the rule itself, or its opening.
    is_repeated = advice.casefold().startswith(title.rstrip(".…").casefold())
    statement = advice if is_repeated else f"{title.rstrip('.')}. {advice}".strip()
    open_type = "reflective" if finding.sessions > 1 else "semantic"
    is_correction = finding.class_name in LESSON_CLASSES
    payload = origin.payload(
        without_home_paths(statement),
        references=[],
        type="procedural" if finding.status == "win" else open_type,
        category="project" if is_correction else "technical",
        importance="high" if is_correction or finding.sessions > 1 else "medium",
        confidence=REVIEWED_CONFIDENCE,
        tags=[tag for tag in ("rowen", slug(finding.class_name)) if tag],
    )
    return Draft(payload, aliases=[source])
