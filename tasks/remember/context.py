"""The run's context, as the flags give it, and the ids that are made where they do not."""

import hashlib
import re

from msgspec import Struct

from rowen import clock
from rowen.errors import UsageError
from rowen.privacy.leaks import without_home_paths
from rowen.schemas.memories import DEFAULT_TRIGGER, TRIGGERS, WORKER_VENDORS, Payload


class Context(Struct, frozen=True):
    """None stands for a flag that was not given."""

    trigger: str | None = None
    app_id: str | None = None
    run_id: str | None = None
    worker_vendor: str | None = None

    def __post_init__(self) -> None:
        if self.trigger not in (None, *TRIGGERS):
            raise UsageError(f"--trigger must be one of {', '.join(TRIGGERS)}.")
        if self.worker_vendor not in (None, *WORKER_VENDORS):
            raise UsageError(f"--worker-vendor must be one of {', '.join(WORKER_VENDORS)}.")


class Origin(Struct, frozen=True):
    """Where the memories that Rowen itself words come from."""

    source: str
    trigger: str
    app_id: str
    run_id: str

    def payload(self, statement: str, references: list[str], **metadata: object) -> Payload:
        """The text repeats its discriminators, because a search sees nothing but the text."""
        labels = [f"source: {self.source}", f"app: {self.app_id}", f"run: {self.run_id}"]
        if references:
            labels.append(f"refs: {', '.join(references)}")
        return {
            "text": f"{statement} [{'; '.join(labels)}]",
            "app_id": self.app_id,
            "run_id": self.run_id,
            "immutable": metadata["type"] == "principle" or None,
            "metadata": {**metadata, "trigger": self.trigger, "source": self.source},
        }


def origin_of(context: Context, source: str, project: str, topic: str) -> Origin:
    name = context.trigger or DEFAULT_TRIGGER
    trigger = TRIGGERS[name]
    if trigger.actor == "worker" and not context.worker_vendor:
        raise UsageError(
            f"A {name} memory is about a worker's run, so metadata.worker_vendor is required. "
            f"Add --worker-vendor with one of {', '.join(WORKER_VENDORS)}."
        )
    project_name = without_home_paths(project).rpartition("/")[2]
    app_id = context.app_id or slug(project_name) or digest(project)
    subject = app_id if trigger.actor == "worker" else topic
    run_id = f"{clock.now():%Y-%m-%d}-{trigger.run_prefix}{slug(subject) or digest(subject)}"
    return Origin(source, name, app_id, context.run_id or run_id)


def slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))


def digest(name: str) -> str:
    """Stands in for a name that has no Latin letter or digit."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
