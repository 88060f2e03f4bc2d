"""Rules that name a command which keeps failing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rowen.audit.remarks import Evidence, Remark
from rowen.audit.rules import BANS, Rule
from rowen.guards.shell import scan
from rowen.register.auditing import Run
from rowen.text import clip, counted, one_line

MIN_SESSIONS = 2
# A test that is red today is no fault of its command. The same error, time after time, is.
MIN_SESSIONS_WITH_ONE_ERROR = 3
LINE_CHARACTERS = 160
NO_PROGRAM = (
    r"command not found: {0}$|(?:^|: ){0}: (?:command not found|not found|no such file or directory"
    r"|permission denied)|(?:no such file or directory|permission denied): {0}$"
    r"|'{0}' is not recognized"
)
NO_SUCH_WORD = (
    r"(?:missing script|no rule to make target|no module named|script not found|failed to spawn"
    r"|(?:unknown|unrecognized|invalid|no such|unexpected) (?:command|subcommand|option|flag|task"
    r"|arguments?|choice)|does not contain recipe|can't open file|cannot find module)"
    r"\W+(?:\S*/)?{0}(?![\w:./-]\w)|(?:command|task|script) \W{0}\W not found"
)
# To `grep` or `git diff --quiet`, an exit code is an answer.
SILENT = re.compile(r"(?:exit code:? \d+)?", re.IGNORECASE)
# After one of these the command no longer runs as the rule gives it.
PREPARING = {"source", ".", "export", "eval", "nvm", "conda", "alias"}


class Attempt(NamedTuple):
    words: list[str]
    is_elsewhere: bool
    run: Run


class Attempts:
    """The commands that agents ran, oldest first."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._by_program: dict[str, list[Attempt]] = defaultdict(list)
        for run in runs:
            is_elsewhere = run.is_elsewhere
            for words in _commands(run.line):
                is_elsewhere = is_elsewhere or words[0] in ("cd", "pushd")
                self._by_program[words[0]].append(Attempt(words, is_elsewhere, run))

    def remarks_on(self, rule: Rule) -> Iterator[Remark]:
        for span in dict.fromkeys(rule.spans):
            if rule.is_under_ban or BANS.search(rule.text.partition(span)[0]):
                continue
            for words in _commands(span.removeprefix("$ ")):
                failures = self._failures_since_it_worked(words, rule)
                sessions = len({run.lineage_id for run, _ in failures})
                if sessions >= MIN_SESSIONS:
                    yield Remark(
                        "failing",
                        f"`{' '.join(words)}` failed in {counted(sessions, 'session')}, "
                        "and has not worked since.",
                        "Write the command that works, or what must be set up first.",
                        [_evidence(*failure) for failure in reversed(failures)],
                    )

    def _failures_since_it_worked(self, words: list[str], rule: Rule) -> list[tuple[Run, str]]:
        failures: list[tuple[Run, str]] = []
        by_error: dict[str, list[Run]] = defaultdict(list)
        for attempt in self._by_program.get(words[0], []):
            run = attempt.run
            if attempt.words[: len(words)] != words or run.occurred_at <= rule.written_at:
                continue
            if error := _error_line(NO_PROGRAM, words[:1], run.output):
                # A script is not found from another folder, and that is no fault of the rule.
                if not ("/" in words[0] and attempt.is_elsewhere):
                    failures.append((run, error))
            elif error := _error_line(f"{NO_SUCH_WORD}|{NO_PROGRAM}", words[1:], run.output):
                if not (attempt.is_elsewhere or rule.is_scoped):
                    failures.append((run, error))
            elif not run.is_error:
                failures.clear()
                by_error.clear()
            elif not attempt.is_elsewhere and list(_commands(run.line)) == [words]:
                by_error[one_line(run.output)].append(run)
        for error, runs in by_error.items():
            if len({run.lineage_id for run in runs}) >= MIN_SESSIONS_WITH_ONE_ERROR:
                failures += [(run, error) for run in runs if not SILENT.fullmatch(error)]
        return sorted(failures, key=lambda failure: failure[0].occurred_at)


def _commands(line: str) -> Iterator[list[str]]:
    for command in scan(line):
        if command.words and command.words[0] in PREPARING:
            return
        if command.words:
            yield command.words


def _error_line(pattern: str, words: list[str], output: str) -> str | None:
    """The line of an output which says that one of these words means nothing here."""
    if not words:
        return None
    error = re.compile(pattern.format(f"(?:{'|'.join(map(re.escape, words))})"), re.I | re.M)
    if not (found := error.search(output)):
        return None
    return output.split("\n")[output.count("\n", 0, found.start())]


def _evidence(run: Run, error: str) -> Evidence:
    text = " → ".join(clip(one_line(part), LINE_CHARACTERS) for part in (run.line, error))
    return Evidence(run.occurred_at, text, run.session_id, run.event_id)
