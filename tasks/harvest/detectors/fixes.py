"""What a lineage shows about a failure: a fix that worked, or that the same call works as well."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

from rowen.agents.signs import SHELL_DIAGNOSTIC
from rowen.privacy.leaks import without_home_paths
from rowen.schemas.events import Event
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.commands import is_culprit
from rowen.tasks.harvest.detectors.differences import KINDS, REMOVALS, Case
from rowen.tasks.harvest.detectors.failures import Failure, is_failure
from rowen.tasks.harvest.detectors.steps import Step, read_steps
from rowen.tasks.harvest.detectors.triggers import CODE, Trigger, shell_trigger

CALLS_TO_FIX = 6
INSTALLS = re.compile(r"\b(?:install|(?:uv|poetry|p?npm|yarn|bun) (?:add|sync|ci|i))\b")
ASKS_FOR_HELP = frozenset({"--help", "-h", "help"})
SHOWABLE = re.compile(r"[\w ./:=@+~$*?\['\"\\-]{1,70}", re.ASCII)
ONE_OFF = re.compile(r"://|\b(?:te?mp|scratch\w*|worktrees?|var/folders)\b|[\da-f]{7}|\d{4}", re.I)
# What destroys, overrules a check or holds a secret; and safeguards, which must not be dropped.
RISKY = re.compile(
    r"(?<![a-z])(?:sudo|doas|su|rm|rmdir|dd|kill|pkill|chmod|chown|force\w*|hard|yes|admin|root"
    r"|delete|prune|purge|reset|clean|drop|destroy|overwrite|publish|deploy|prod|production"
    r"|verify|insecure|unsafe|danger\w*|skip|ignore|disable|bypass|allow\w*|break|confirm"
    r"|\w*sandbox\w*|firejail|bwrap|hooks?|husky|ssl|tls|sign|permissions?|privileged"
    r"|\w*token|secret|passw\w*|key|credentials?|auth|redacted"
    r"|dry|dryrun|whatif|noop|simulate|frozen|locked|backup|clobber)(?![a-z])"
    r"| -[a-z]*f\b|^-[a-z]?[dfkny][a-z]?$|^--check$",
    re.IGNORECASE,
)
# An error of no known family may still be somebody's safeguard.
SAFEGUARD = re.compile(
    r"\b(?:denied|refus|forbid|protect|block|polic|hook|not (?:allowed|permitted)|are you sure"
    r"|confirm|overrid|overwrit|anyway|safe|approv)",
    re.IGNORECASE,
)


class Fix(NamedTuple):
    advice: str
    call: Event
    """The call that worked."""
    trigger: Trigger


class Verdict(NamedTuple):
    fix: Fix | None = None
    is_refuted: bool = False
    """What the cause names works as well, so no session's fix for it should be told."""


class History:
    """The calls of a lineage that worked."""

    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self._steps: dict[str, list[Step]] = {}
        self._uses: dict[str, list[tuple[Event, Step]]] = {}

    @cached_property
    def worked(self) -> dict[str, Event]:
        """A success leaves no event, so a call that nothing follows may have yet to fail."""
        calls: dict[str, Event] = {}
        for thread in self.lineage.threads.values():
            for event, following in pairwise(thread):
                if event.kind == "tool_call" and following.kind != "interruption":
                    calls[event.event_id] = event
        for event in self.lineage.events:
            if is_failure(event) or event.kind == "rejection":
                calls.pop(event.call_id or "", None)
        return calls

    def steps_of(self, call: Event) -> list[Step]:
        if call.event_id not in self._steps:
            steps = read_steps(call.text) if call.action == "shell" else []
            self._steps[call.event_id] = list(filter(_is_real_use, steps))
        return self._steps[call.event_id]

    def uses_of(self, program: str) -> list[tuple[Event, Step]]:
        if program not in self._uses:
            calls = (call for call in self.worked.values() if program in call.text)
            self._uses[program] = [
                (call, step)
                for call in calls
                for step in self.steps_of(call)
                if step.words[0] == program
            ]
        return self._uses[program]

    @cached_property
    def first_move(self) -> Event | None:
        """The first call that left the folder in which the lineage began."""
        calls = (one for one in self.lineage.events if one.kind == "tool_call")
        return next((one for one in calls if re.search(r"\b(?:cd|Set-Location) ", one.text)), None)

    def judge(self, error: Event, call: Event, failure: Failure, later: Sequence[Event]) -> Verdict:
        if not failure.fixes:
            return Verdict()
        calls = [one for one in later if one.kind == "tool_call" and one.tool == call.tool]
        del calls[CALLS_TO_FIX:]
        if call.action == "shell" and not INSTALLS.search(call.text):
            # After an installation, that may be what made the difference.
            calls = list(takewhile(lambda one: not INSTALLS.search(one.text), calls))
        worked = [one for one in calls if one.event_id in self.worked]
        if call.action != "shell":
            return self._judge_name(call, failure, worked)
        if not failure.is_known and SAFEGUARD.search(error.text):
            return Verdict()
        # A shell's complaint is noticed whatever the exit code.
        is_loud = bool(SHELL_DIAGNOSTIC.search(error.text))
        cases = [
            Case(step, failure.culprit, error.text, self.lineage.project)
            for step in _suspects(call.text, failure)
        ]
        if failure.culprit and any(self._works_too(case, failure, is_loud) for case in cases):
            return Verdict(is_refuted=failure.culprit.lower() in failure.cause.lower())
        for case, fix in self._fixes(cases, failure, worked, is_loud):
            if is_fit_to_tell(fix.advice) and not self._works_too(case, failure, is_loud):
                return Verdict(fix)
        return Verdict()

    def _fixes(
        self, cases: Sequence[Case], failure: Failure, worked: Sequence[Event], is_loud: bool
    ) -> Iterator[tuple[Case, Fix]]:
        attempts = ((call, step) for call in worked for step in self.steps_of(call))
        for call, step in attempts:
            for kind in failure.fixes:
                if step.is_checked or (step.is_heard and (is_loud or kind in REMOVALS)):
                    for case in cases:
                        if advice := KINDS[kind](case, step):
                            trigger = shell_trigger(case, step, advice)
                            yield case, Fix(without_home_paths(advice), call, trigger)

    def _works_too(self, case: Case, failure: Failure, is_loud: bool) -> bool:
        """Whether what the error blames also worked, at any time, with no more preparation."""
        failed = case.step
        for call, step in self.uses_of(failed.words[0]):
            if not (step.is_checked or (is_loud and step.is_heard)):
                continue
            if set(step.setup) - set(failed.setup) or not _repeats(case, step):
                continue
            # A shell may stay where an earlier call took it.
            has_moved = self.first_move and self.first_move.occurred_at <= call.occurred_at
            if not ("change-folder" in failure.fixes and has_moved):
                return True
        return False

    def _judge_name(self, call: Event, failure: Failure, worked: Sequence[Event]) -> Verdict:
        """A file was then opened under another extension, or a skill called with a prefix."""
        asked = re.escape(failure.culprit)
        if any(one.tool == call.tool and one.text == call.text for one in self.worked.values()):
            return Verdict(is_refuted=True)
        stem = re.escape(call.text.rpartition(".")[0])
        for other in worked:
            if full := re.search(rf'"/?([\w-]+:{asked})"', other.text):
                advice = f"Call `{full[1]}` by that full name, not as `{failure.culprit}`."
            elif call.action == "read" and (real := re.fullmatch(rf"{stem}(\.\w+)", other.text)):
                name = failure.culprit.rpartition(".")[0] + real[1]
                advice = f"Open `{name}` instead of `{failure.culprit}`, which does not exist."
            else:
                continue
            fix = Fix(advice, other, Trigger("", [failure.culprit]))
            return Verdict(fix if is_fit_to_tell(advice) else None)
        return Verdict()


def _is_real_use(step: Step) -> bool:
    return ASKS_FOR_HELP.isdisjoint(step.words) and not ONE_OFF.search(step.words[0])


def _suspects(command: str, failure: Failure) -> list[Step]:
    """The steps that may be the one that failed."""
    steps = read_steps(command)
    blamed = [one for one in steps if any(is_culprit(word, failure.culprit) for word in one.words)]
    if blamed or failure.culprit or "add-quotes" in failure.fixes:
        return blamed or steps
    # With nothing to go by, a later step may never have run.
    return steps[:1]


def _repeats(case: Case, step: Step) -> bool:
    """Whether a step of the same program does again what the error blames."""
    failed = case.step
    if step.words == failed.words or is_culprit(failed.words[0], case.culprit):
        return True
    if not case.culprit or step.name != failed.name:
        return False
    blamed = rf"(?<![\w-])-*{re.escape(case.culprit.lstrip('-'))}(?![\w:-])"
    return bool(re.search(blamed, " ".join(step.words)))


def is_fit_to_tell(advice: str) -> bool:
    """Whether all that it takes from a command is short, plain, lasting and harmless."""
    return advice.count("`") in (2, 4, 6) and all(
        SHOWABLE.fullmatch(code) and not ONE_OFF.search(code) and not RISKY.search(code)
        for code in CODE.findall(advice)
    )
