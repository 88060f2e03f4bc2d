"""A run's start and end: its repository, settings, model and memory folder, lock and record."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import msgspec

from rowen.agents.claude.memory import memory_folder_of
from rowen.engine.dag import task
from rowen.errors import RowenError, UsageError
from rowen.files import read_text
from rowen.home import Home
from rowen.home.locks import hold
from rowen.home.settings import Settings, check_spec, load_settings
from rowen.privacy.leaks import LeakCheck
from rowen.projects import find_project
from rowen.register.lessons import record_report
from rowen.register.runs import record_run
from rowen.register.store import Register
from rowen.schemas.lessons import LessonsReport
from rowen.schemas.runs import Run, Value
from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.screening import public_line

TIER_MAP = "config/model-tier-map.json"
TIERS = ("haiku", "sonnet", "opus", "fable")
DEFAULT_TIER, FALLBACK_PEER = "fable", "gpt-5.5"
OPENAI = "openai:"


class Unfinished(RowenError):
    """A run that failed after it had something to report."""

    def __init__(self, message: str, report: LessonsReport | None = None) -> None:
        super().__init__(message)
        self.report = report


class Setup(Value, frozen=True):
    record: Run
    register: Register
    settings: Settings
    leaks: LeakCheck
    repo: Repository
    memory: Path
    report: LessonsReport
    """The flow fills it in. A task reads only what `prepare` put there."""


@task
def prepare(
    home: Home,
    project: str,
    memory_dir: str | None,
    trigger: str,
    model: str | None,
    budget: float | None,
) -> Setup:
    settings = load_settings(home, model, budget)
    leaks = LeakCheck(settings.privacy.private_tokens)
    repo = Repository(project)
    memory = Path(memory_dir).expanduser() if memory_dir else memory_folder_of(repo.root)
    if leaks.finds(trigger):
        raise UsageError("--trigger names one of privacy.private_tokens, and it is published.")
    settings.models.strong, note = mapped_model(repo.root, settings.models.strong, model)
    notes = [note] if note else []
    if memory_dir and not memory.is_dir():
        notes.append(f"--memory-dir {memory_dir} is not a folder: no memory read.")
    if repo.shallow_commits():
        notes.append("The clone is shallow, so older history is out of sight.")
    record = Run("lessons")
    report = LessonsReport(
        run_id=record.id,
        project=find_project(repo.root, settings.projects),
        started_at=record.started_at,
        trigger=public_line(trigger, leaks) or "manual",
        model=settings.models.strong,
        notes=notes,
    )
    return Setup(record, Register(home), settings, leaks, repo, memory, report)


@contextmanager
def locked_and_recorded(setup: Setup, dry_run: bool) -> Iterator[None]:
    """One real run at a time for a repository, recorded however it ends.

    A failure carries the report so far. A dry run makes no file, so it takes no lock.
    """
    report, register = setup.report, setup.register
    name = f"lessons-{hashlib.sha256(bytes(setup.repo.common_dir)).hexdigest()[:8]}"
    with nullcontext() if dry_run else hold(register.home, name, wait_seconds=0):
        try:
            yield
        except RowenError as error:
            if report.signals or report.proposal:
                raise Unfinished(str(error), report) from None
            raise
        finally:
            if not dry_run:
                verdicts = Counter(signal.verdict for signal in report.signals)
                with register.commit() as db:
                    record_run(db, setup.record, report.outcome, dict(verdicts))
                    record_report(db, report)


class TierMap(msgspec.Struct):
    """A repository's file that gives each Claude tier an OpenAI model to use instead."""

    tier_map: dict[str, str | None]
    default_tier_peer: str = FALLBACK_PEER
    model_prefix_to_tier: dict[str, str] = {}

    def find_tier(self, name: str) -> str | None:
        """The tier that a tier's name or a Claude model's id stands for."""
        name = name.strip().lower()
        if name in self.tier_map or name in TIERS:
            return name
        prefixes = self.model_prefix_to_tier.items()
        return next((tier for prefix, tier in prefixes if name.startswith(prefix.lower())), None)

    def tier_in_environment(self) -> str:
        model = os.environ.get("SKILL_MESH_CLAUDE_MODEL") or os.environ.get("CLAUDE_MODEL", "")
        tier = os.environ.get("SKILL_MESH_CLAUDE_TIER", "")
        return self.find_tier(tier) or self.find_tier(model) or DEFAULT_TIER


def mapped_model(root: Path, spec: str, flag: str | None) -> tuple[str, str | None]:
    """The SPEC to use, and a note if the map had a part in that.

    The map overrides the home's config. A model named for this run overrides the map.
    """
    if not spec.startswith(OPENAI):
        return spec, None
    name = spec.removeprefix(OPENAI)
    is_claude = name.lower() in TIERS or name.lower().startswith("claude-")
    is_named = flag or os.environ.get("ROWEN_STRONG_MODEL") or os.environ.get("ROWEN_MODEL")
    if not is_claude and (is_named or not (root / TIER_MAP).exists()):
        return spec, None
    try:
        peers = msgspec.json.decode(read_text(root / TIER_MAP), type=TierMap)
    except (OSError, RowenError, msgspec.DecodeError):
        chosen = OPENAI + FALLBACK_PEER if is_claude else spec
        return chosen, f"{TIER_MAP} is missing or invalid, so {chosen} is used."
    tier = peers.find_tier(name) if is_claude else peers.tier_in_environment()
    chosen = check_spec(OPENAI + (peers.tier_map.get(tier or "") or peers.default_tier_peer))
    return chosen, f"{TIER_MAP} chose {chosen} in place of {spec}."
