"""Stamping and validating a whole batch, before any of it is written."""

from collections.abc import Sequence

from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.memories import Batch, Draft, Problem, Rejection
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.context import Context, Origin
from rowen.tasks.remember.privacy import private_fields, without_secrets
from rowen.tasks.remember.rules import broken_rules
from rowen.tasks.remember.stamp import stamp, unknown_keys
from rowen.text import counted

SETTING_OF = {
    "user_id": "V3_MEM0_USER_ID",
    "metadata.env": "V3_MEM0_ENV",
    "metadata.cohort": "V3_MEM0_COHORT",
}
MANY_MEMORIES = 10


class InvalidBatch(RowenError):
    def __init__(self, problems: Sequence[Problem], warnings: Sequence[str] = ()) -> None:
        super().__init__(problems, warnings)
        self.problems = problems
        self.warnings = warnings

    def __str__(self) -> str:
        lines = (f"  [{each.index}] {each.field}: {each.reason}" for each in self.problems)
        heading = f"Nothing was written, because of {counted(len(self.problems), 'error')}:"
        return "\n".join([heading, *lines])


@task
def validate(batch: Batch, context: Context, config: Config, leaks: LeakCheck) -> Batch:
    """The batch as it will be sent. Raises with every problem of every payload."""
    drafts: list[Draft] = []
    problems: list[Problem] = []
    warnings = list(batch.warnings)
    for index, draft in enumerate(batch.drafts):
        payload = draft.payload
        if isinstance(payload, dict):
            warnings += [f"[{index}] Unknown key {key} ignored." for key in unknown_keys(payload)]
            stamped = stamp(payload, context, config)
            payload = without_secrets(stamped, config)
            if payload != stamped:
                warnings.append(f"[{index}] A secret was redacted.")
        drafts.append(Draft(payload, draft.aliases))
        problems += [Problem(index, *broken) for broken in faults_of(payload, leaks)]
    if problems:
        raise InvalidBatch(problems, warnings)
    if len(drafts) > MANY_MEMORIES:
        warnings.append(f"{len(drafts)} memories in one call is a lot. Is each worth keeping?")
    return replace(
        batch,
        drafts=drafts,
        source=batch.source or values_of(drafts, "source"),
        trigger=batch.trigger or values_of(drafts, "trigger"),
        rejected=[Rejection(without_secrets(r.text, config), r.reason) for r in batch.rejected],
        warnings=warnings,
    )


def check_origin(origin: Origin, context: Context, config: Config, leaks: LeakCheck) -> None:
    """Refuse what would fail every memory of an artifact, before a model is paid to read it."""
    trial = origin.payload(
        "", [], type="semantic", category="technical", importance="low", confidence=1
    )
    faults = faults_of(stamp(trial, context, config), leaks)
    # The text and the harvest run only repeat other fields.
    if reasons := [f"{f}: {why}" for f, why in faults if f not in ("text", "metadata.harvest_run")]:
        raise RowenError("\n  ".join([f"No memory of {origin.source} would be valid:", *reasons]))


def faults_of(payload: object, leaks: LeakCheck) -> list[tuple[str, str]]:
    faults = [
        (field, f"{reason} (its default is {SETTING_OF[field]})" if field in SETTING_OF else reason)
        for field, reason in broken_rules(payload)
    ]
    if isinstance(payload, dict):
        faults += [(field, "names a private token") for field in private_fields(payload, leaks)]
    return faults


def values_of(drafts: Sequence[Draft], name: str) -> str | None:
    return ", ".join(dict.fromkeys(draft.payload["metadata"][name] for draft in drafts)) or None
