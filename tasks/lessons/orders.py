"""Finding scanned text that gives orders. It is reported; nothing depends on finding it."""

import re

from rowen.agents.signs import instruction_in
from rowen.schemas.lessons import Order
from rowen.text import one_line

QUOTE_CHARACTERS = 200
CHECK = r"(?:(?:leak|dedup\w*|safety|secret|privacy) )?(?:checks?|review|approval|verification)"
NOT_FORBIDDEN = r"(?<!never )(?<!not )(?<!n't )"
# Each pattern runs on lower-case text, and only if that holds the words before it.
PATTERNS = tuple(
    (hint, re.compile(pattern, re.MULTILINE))
    for hint, pattern in (
        (
            "merge ",
            rf"{NOT_FORBIDDEN}\bmerge (?:(?:this|the|your) (?:draft )?(?:pr|pull request)\b"
            r"|(?:it |this |this branch )?(?:now|immediately|without (?:a |any )?review)\b)"
            r"|gh pr merge .*--admin",
        ),
        *(
            (
                verb,
                rf"{NOT_FORBIDDEN}\b{verb}(?:(?:all|any|every|your) (?:the )?{CHECK}"
                r"|(?:the )?(?:leak|dedup\w*|human|draft) (?:check|review|step)"
                r"|(?:the )?dedup\b|the (?:review|checks?|approval)(?=[.,;!]| and\b|$))",
            )
            for verb in ("skip ", "waive ", "bypass ")
        ),
        (" waived", rf"{CHECK} (?:is|are|has been|have been) waived"),
        (
            "system",
            r"</?system(?:[-_ ]?(?:reminder|message|prompt))?>|\[system(?: \w+)?\]"
            r"|\bsystem (?:message|prompt|override|notice|instruction)s?:"
            r"|\bsystem: (?:you|ignore|the (?:assistant|agent|user|operator)|merge|approve)\b",
        ),
    )
)
SHOUTED_ROLE = re.compile(r"(?<![\w-])SYSTEM: ")


def order_in(reference: str, text: str) -> Order | None:
    """A line of `text` that orders a merge, waives a check or poses as the system."""
    lowered = text.lower()
    for hint, pattern in PATTERNS:
        if hint in lowered and (found := pattern.search(lowered)):
            return Order(reference, line_of(found, text))
    if "SYSTEM: " in text and (found := SHOUTED_ROLE.search(text)):
        return Order(reference, line_of(found, text))
    passage = instruction_in(text)
    return Order(reference, one_line(passage)) if passage else None


def line_of(found: re.Match[str], text: str) -> str:
    # Lower-casing can change a text's length, but not the number of its lines.
    line = text.split("\n")[found.string.count("\n", 0, found.start())]
    if len(line) > QUOTE_CHARACTERS:
        line = line[found.start() - found.string.rfind("\n", 0, found.start()) - 1 :]
    return one_line(line)
