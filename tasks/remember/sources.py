"""Where a memory comes from: its file, trigger, app and run, and which files are refused."""

import hashlib
import re
from pathlib import Path

from msgspec import Struct

from rowen import clock
from rowen.errors import RowenError, UsageError
from rowen.privacy.leaks import without_home_paths
from rowen.schemas.memories import DEFAULT_TRIGGER, TRIGGERS, WORKER_VENDORS, Payload
from rowen.tasks.remember.config import find_repository

OPERATIONAL = re.compile(
    r"(?<![\w.-])(?:progress|needs-you|queue|completed|goals)\.md(?![\w-]|\.\w)"
    r"|-state\.json(?![\w-]|\.\w)"
    r"|(?<![\w.-])reports[\\/]",
    re.IGNORECASE,
)
WHY_REFUSED = "is an operational file, which holds passing state and is never remembered"
MAX_FILE_BYTES = 5_000_000


class Context(Struct, frozen=True):
    """The flags that describe a run. None stands for one that was not given."""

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
        """The text repeats its source, app and run, because a search sees nothing but the text."""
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


def make_origin(context: Context, source: str, project: str, topic: str) -> Origin:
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


def is_operational(source: str) -> bool:
    return bool(OPERATIONAL.search(source))


def source_name(path: Path) -> str:
    """The path from its repository's root, else from the working directory, else in full."""
    path = path.parent.resolve() / path.name
    base = find_repository(path.parent) or Path.cwd()
    inside = path.is_relative_to(base) and base != base.parent
    return without_home_paths((path.relative_to(base) if inside else path).as_posix())


def check_file(path: Path) -> None:
    """Refuse an operational file, under its own name or behind a link, and one too large."""
    if is_operational(source_name(path)) or is_operational(source_name(path.resolve())):
        raise RowenError(f"{path} {WHY_REFUSED}.")
    if path.is_dir():
        raise RowenError(f"{path} is a folder. Name one file.")
    if not path.exists():
        raise RowenError(f"{path} does not exist.")
    check_size(path.stat().st_size, path)


def check_size(size_bytes: int, source: object) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise RowenError(f"{source} is over the limit of {MAX_FILE_BYTES:,} bytes. Split it.")
