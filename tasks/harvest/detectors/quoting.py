"""Exact quotes from an event, and short hashes for causes that must not hold its text."""

import hashlib

QUOTE_CHARACTERS = 300


def line_at(text: str, at: int = 0) -> str:
    """The line that holds a position, or the next with anything on it, cut to a quote's length."""
    start = max(text.rfind("\n", 0, at) + 1, at - QUOTE_CHARACTERS // 2)
    rest = text[start:].strip() or text.strip()
    line = rest.partition("\n")[0].removeprefix("<tool_use_error>")
    return line.removesuffix("</tool_use_error>")[:QUOTE_CHARACTERS].rstrip() or rest[:1]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
