"""`rowen learnings add`: a plain append, as hooks make it."""

from rowen import clock
from rowen.errors import RowenError, UsageError
from rowen.files import edits
from rowen.files.edits import slug_of
from rowen.privacy.secrets import redact
from rowen.tasks.learnings.entries import render_entry
from rowen.tasks.learnings.store import Store

LONGEST_CANDIDATE_CHARACTERS = 10_000


def capture(
    store: Store,
    observation: str,
    evidence: str = "",
    origin_step: str = "",
    run: str = "",
    slug: str = "",
    dry_run: bool = False,
) -> str:
    """Append a candidate, and return its slug."""
    given = {
        "observation": observation,
        "evidence": evidence,
        "origin-step": origin_step,
        "run": run,
    }
    if not observation.strip():
        raise UsageError('Say what was observed: rowen learnings add "..." --evidence "..."')
    if sum(map(len, given.values())) > LONGEST_CANDIDATE_CHARACTERS:
        raise UsageError(f"A candidate holds at most {LONGEST_CANDIDATE_CHARACTERS:,} characters.")
    file = store.candidates
    if version := file.unknown_version():
        raise RowenError(
            f"{file.path} has the unknown schema_version {version}, so nothing was added. "
            "`rowen learnings` sets it aside."
        )
    fields = {key: redact(value.strip()) for key, value in given.items()}
    name = slug_of(redact(slug) or fields["observation"])
    block = render_entry(f"{clock.now().date()} · {name}", fields)
    if not dry_run:
        document = edits.load(file.path)
        store.path.mkdir(parents=True, exist_ok=True)
        edits.append(file.path, document.encode(file.addition(document.text, [block]).text))
    return name
