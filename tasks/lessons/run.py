"""What the steps of one run share, and the checks that come before and between them."""

import hashlib
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rowen import clock
from rowen.errors import RowenError, UsageError
from rowen.home import Home
from rowen.home.locks import hold
from rowen.home.settings import load_settings
from rowen.privacy.leaks import LeakCheck
from rowen.projects import find_project
from rowen.register.store import Register
from rowen.schemas.lessons import LessonsReport, Signal
from rowen.tasks.lessons.ledger import recorded
from rowen.tasks.lessons.privacy import public_line
from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.stores import memory_folder
from rowen.tasks.lessons.tier_map import mapped_model
from rowen.text import counted


class Run:
    def __init__(
        self,
        home: Home,
        project: str,
        memory_dir: str | None,
        trigger: str,
        model: str | None,
        budget: float | None,
    ) -> None:
        self.register = Register(home)
        self.settings = load_settings(home, model, budget)
        self.leaks = LeakCheck(self.settings.privacy.private_tokens)
        self.repo = Repository(project)
        self.memory = memory_folder(self.repo, memory_dir)
        if self.leaks.finds(trigger):
            raise UsageError("--trigger names one of privacy.private_tokens, and it is published.")
        self.report = LessonsReport(
            run_id=uuid.uuid4().hex,
            project=find_project(self.repo.root, self.settings.projects),
            started_at=clock.now(),
            trigger=public_line(trigger, self.leaks) or "manual",
        )
        models = self.settings.models
        models.strong, note = mapped_model(self.repo.root, models.strong, model)
        self.report.model = models.strong
        if note:
            self.report.notes.append(note)
        if memory_dir and not self.memory.is_dir():
            self.report.notes.append(f"--memory-dir {memory_dir} is not a folder: no memory read.")
        if self.repo.cut_off_commits():
            self.report.notes.append("The clone is shallow, so older history is out of sight.")

    @contextmanager
    def alone_and_recorded(self, dry_run: bool) -> Iterator[None]:
        """One real run at a time for a repository. A dry run leaves no trace."""
        name = f"lessons-{hashlib.sha256(bytes(self.repo.common_dir)).hexdigest()[:8]}"
        with ExitStack() as stack:
            if not dry_run:
                stack.enter_context(hold(self.register.home, name, wait_seconds=0))
            stack.enter_context(recorded(self.register, self.report, dry_run))
            yield


def require_verdicts(signals: list[Signal]) -> None:
    """The marker must not pass a signal that nobody judged."""
    failures = Counter(signal.reason for signal in signals if signal.verdict == "UNJUDGED")
    if failures:
        [(reason, _)] = failures.most_common(1)
        raise RowenError(
            f"{counted(failures.total(), 'signal')} could not be judged, so nothing was created. "
            f"{reason} The answers so far are cached: run it again, or narrow it with --since."
        )
