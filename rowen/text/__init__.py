"""Shortening text, and keeping it from acting as anything but text."""

import re

GAP = " … "
# Control codes and the marks that reverse the direction of text; tab and line feed are harmless.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, characters: int) -> str:
    """The start of a text."""
    return text if len(text) <= characters else text[: characters - 1] + "…"


def clip_middle(text: str, characters: int) -> str:
    """Both ends of a text, since an error's cause or a reply's verdict often comes last."""
    if len(text) <= characters:
        return text
    half = (characters - len(GAP)) // 2
    return text[:half] + GAP + text[-half:]


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey."""
    return CONTROL.sub(lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n"))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 session`, `2 sessions`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
