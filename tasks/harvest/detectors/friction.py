"""Tool failures that a note or a change of set-up would prevent, grouped by cause."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rowen.schemas.events import Event
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors import commands
from rowen.tasks.harvest.detectors.families import Failure, failure_of, match_family
from rowen.tasks.harvest.detectors.mends import mend_of
from rowen.tasks.harvest.detectors.paths import missing_path
from rowen.tasks.harvest.detectors.quoting import digest, line_at

NEARBY_EVENTS = 120
# Tests and compilers print all manner of errors, which are about the code and not the call.
VERDICT = re.compile(
    r"\n(?:--- fail|fail(?:ed)?[ \t:](?!.*setup failed)|=+ failures|e {3}|not ok \d|assertionerror"
    r"|test result: failed|error\[e\d| *tests?:? +\d+ failed|\d+ (?:examples|runs|issues)\b"
    r"|tests run: | +\d+ failing|\S{1,200}[(:]\d+[,:]\d+\)?:? (?:- )?error)"
)
EXIT_LINE = re.compile(r"\A(?:error: )?exit code:? -?\d+")
REFUSAL = re.compile(
    r"(?m)^(?:[\w.-]{1,30}: )?(?:fatal|error|usage)\b"
    r"|\b(?:could ?n[o']t|can(?:not|'t)|unable to|invalid|unknown|not found|required|must)\b"
)
ABOUT_CODE = re.compile(r"\.\w{1,5}[:(]\d|traceback|conflict|\wexception|\werror\b|^ls: ", re.M)
REFUSAL_LINES = 4
TOOL_NAME = re.compile(r"[\w.:-]{1,80}", re.ASCII)
VARIABLE_PART = re.compile(r"</?\w+>|\"[^\"]*\"|'[^']*'|`[^`]*`|\S*[\d/\\]\S*")
SIGNATURE_WORDS = 6


def friction(lineage: Lineage) -> Iterator[Candidate]:
    for thread in lineage.threads.values():
        failed_calls = {
            event.call_id or ""
            for event in thread
            if is_failure(event) or event.kind == "rejection"
        }
        for at, event in enumerate(thread):
            if not is_failure(event) or event.form == "collateral":
                continue
            # Without its call the cause could change when the call arrives.
            call = lineage.call_of(event) or (None if event.call_id else replace(event, text=""))
            earlier = thread[max(0, at - NEARBY_EVENTS) : at]
            if call and (failure := diagnose(event, call, earlier)):
                later = thread[at + 1 : at + NEARBY_EVENTS]
                yield candidate(lineage, event, call, failure, later, failed_calls)


def is_failure(event: Event) -> bool:
    return event.kind == "tool_error" or event.form == "diagnostic"


def diagnose(error: Event, call: Event, earlier: Sequence[Event]) -> Failure | None:
    """Why a call failed, or None if its failure is the ordinary feedback of development."""
    text = error.text.lower()
    is_shell = call.action == "shell" or text.startswith("exit code")
    if not text.strip() or (error.form == "diagnostic" and shows_a_log(error, call)):
        return None
    is_verdict = is_shell and bool(VERDICT.search(f"\n{text}"))
    if matched := match_family(text, call.text, is_shell, only_certain=is_verdict):
        family, sign = matched
        name = sign.groupdict().get("name", "")
        step = commands.main_step(call.text, name)
        # The error was matched in lower case, and may name an option without its dashes.
        name = next((word.partition("=")[0] for word in step if commands.names(word, name)), name)
        operation = commands.operation_of(step) if step else ""
        tokens = {"name": name, "operation": operation or "a command", "tool": tool_name(call)}
        return failure_of(family, sign.start(), **tokens)
    if is_verdict:
        return None
    if failure := missing_path(error.text, call, earlier):
        return failure
    if not is_shell:
        return unfamiliar(error.text, tool_name(call))
    complaint = EXIT_LINE.sub("", text).strip()
    if error.form == "diagnostic" or is_refusal(complaint):
        step = commands.main_step(call.text)
        operation = commands.operation_of(step) if step else ""
        at = max(0, text.find(complaint))
        return replace(unfamiliar(complaint, f"`{operation}`" if operation else "a command"), at=at)
    return None


def is_refusal(output: str) -> bool:
    """Whether a program turned a call down at once, and did not get as far as judging any code."""
    is_brief = output.count("\n") < REFUSAL_LINES
    return is_brief and bool(REFUSAL.search(output)) and not ABOUT_CODE.search(output)


def shows_a_log(error: Event, call: Event) -> bool:
    """Whether a complaint is one that the command merely printed from a file."""
    words = (word for word in re.split(r"[\s:]+", error.text) if len(word) > 2)
    return commands.only_runs(call.text, commands.VIEWERS) and not any(
        word in call.text for word in words
    )


def unfamiliar(error: str, tool: str) -> Failure:
    """An error of no known family groups with those of the same tool that start the same way."""
    signature = VARIABLE_PART.sub(" ", error[:300]).lower().split()[:SIGNATURE_WORDS]
    wording = Wording(
        f"Calls to {tool} keep failing in the same way",
        "They returned the same error, which the occurrences quote.",
        f"When {tool} fails, read its error before you call it again.",
        instructive=False,
    )
    return Failure(f"tool-error:{tool.strip('`')}:{digest(' '.join(signature))}", wording)


def tool_name(call: Event) -> str:
    return call.tool if call.tool and TOOL_NAME.fullmatch(call.tool) else "a tool"


def candidate(
    lineage: Lineage,
    error: Event,
    call: Event,
    failure: Failure,
    later: Sequence[Event],
    failed_calls: set[str],
) -> Candidate:
    wording, related, confidence = failure.wording, [call.event_id] if call.text else [], 0.8
    can_be_mended = wording.instructive and call.action == "shell"
    if can_be_mended and (mend := mend_of(call, failure, later, failed_calls)):
        mending_call, command = mend
        advice = wording.how_to_apply.partition(";")[0].rstrip(".")
        wording = replace(wording, how_to_apply=f"{advice}; `{command}` worked.")
        related, confidence = [*related, mending_call.event_id], 1.0
    return lineage.candidate(
        error,
        "friction",
        failure.cause,
        line_at(error.text, failure.at),
        wording,
        confidence=confidence,
        related_event_ids=related,
    )
