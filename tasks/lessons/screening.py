"""Screening scanned text for what is private, and for orders aimed at its reader.

An order is only reported. A run is just as safe when one is missed.
"""

import re

from rowen.agents.signs import instruction_in
from rowen.errors import RowenError
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.privacy.secrets import redact
from rowen.schemas.lessons import Order, Scan
from rowen.text import clip, one_line, printable

PRIVATE = "it names a private token"
WITHHELD = "[withheld]"
LINE_CHARACTERS = 300
QUOTE_CHARACTERS = 200
CHECK = r"(?:(?:leak|dedup\w*|safety|secret|privacy) )?(?:checks?|review|approval|verification)"
NOT_FORBIDDEN = r"(?<!never )(?<!not )(?<!n't )"
# For speed, a pattern is tried only on lower-case text that holds the hint paired with it.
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


def scrub(text: str) -> str:
    """`text` without secrets, home folders or control codes."""
    return printable(without_home_paths(redact(text)))


def public_line(text: str, leaks: LeakCheck, characters: int = LINE_CHARACTERS) -> str:
    """One scrubbed line, or a placeholder if the text names a private token."""
    line = one_line(text)
    return WITHHELD if leaks.finds(line) else clip(scrub(line), characters)


def public_orders(scan: Scan, leaks: LeakCheck) -> list[Order]:
    orders = (
        Order(public_line(order.reference, leaks), public_line(order.quote, leaks))
        for order in scan.orders
    )
    return list(dict.fromkeys(orders))


def refuse_leak(leaks: LeakCheck, *texts: str) -> None:
    """The last check, on all that is about to leave the machine."""
    if leaks.finds(*texts):
        raise RowenError(
            "The pull request would name one of privacy.private_tokens, so nothing was published. "
            "Check --trigger and the names of the branch and the rule files."
        )


def order_in(reference: str, text: str) -> Order | None:
    """A line of `text` that orders a merge, waives a check or poses as the system."""
    lowered = text.lower()
    for hint, pattern in PATTERNS:
        if hint in lowered and (found := pattern.search(lowered)):
            return Order(reference, _matched_line(found, text))
    if "SYSTEM: " in text and (found := SHOUTED_ROLE.search(text)):
        return Order(reference, _matched_line(found, text))
    passage = instruction_in(text)
    return Order(reference, one_line(passage)) if passage else None


def _matched_line(found: re.Match[str], text: str) -> str:
    # Lower-casing can change a text's length, but not the number of its lines.
    line = text.split("\n")[found.string.count("\n", 0, found.start())]
    if len(line) > QUOTE_CHARACTERS:
        line = line[found.start() - found.string.rfind("\n", 0, found.start()) - 1 :]
    return one_line(line)
