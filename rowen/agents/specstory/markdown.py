"""Cutting a SpecStory file into its messages. SpecStory escapes nothing that it quotes."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

HEADER = re.compile(
    r"^(?:_\*\*|\*\*_|\*\*\*)(User|Assistant|Agent)(\s-\ssidechain)?(\s\([^\n]{0,200}\))?"
    r"(?:\*\*_|_\*\*|\*\*\*)[ \t]*$",
    re.MULTILINE | re.IGNORECASE,
)
FENCE = re.compile(r"^(`{3,})([^`\n]*)$", re.MULTILINE)
TOOL_TAG = re.compile(r"^<tool-use |</tool-use>", re.MULTILINE)
BLOCK_END = re.compile(r"\n\s+---\s|\s*(?:</details>|\Z)")
MESSAGE_ID = re.compile(r"\A\s*<!-- message-id: [^\n]*-->")
HALF_WRITTEN = re.compile(r"\n(?:--?|_\*?|_\*\*[^\n]*)\Z")
RULE = "---"

Span = tuple[int, int]


class Message(NamedTuple):
    is_user: bool
    is_sidechain: bool
    note: str
    """What its header has in brackets: a time, a model, or both."""
    text: str
    start: int


def split_messages(text: str) -> tuple[str, list[Message]]:
    """What stands above the first message, and the messages."""
    text = HALF_WRITTEN.sub("\n", text)
    quoted = [tool_blocks(text), list(_fenced(text))]
    headers = [
        header
        for header in HEADER.finditer(text)
        if not any(_is_inside(header.start(), spans) for spans in quoted)
    ]
    starts = [*(header.start() for header in headers), len(text)]
    messages = []
    for header, end in zip(headers, starts[1:], strict=True):
        body = MESSAGE_ID.sub("", text[header.end() : end]).strip()
        is_user = header[1].lower() == "user"
        # A last turn with no rule under it may be half written.
        if not is_user or end < len(text) or body.endswith(RULE):
            body = body.removesuffix(RULE).strip()
            messages.append(
                Message(is_user, bool(header[2]), header[3] or "", body, header.start())
            )
    return text[: starts[0]], messages


def tool_blocks(text: str) -> list[Span]:
    return [
        (opening.start(), closing.end())
        for opening, closing in pairwise(TOOL_TAG.finditer(text))
        if opening[0] != closing[0] == "</tool-use>"
    ]


def _fenced(text: str) -> Iterator[Span]:
    """The code blocks that are surely whole. A fence that was left open must hide no message."""
    opening = None
    for fence in FENCE.finditer(text):
        is_bare = not fence[2].strip()
        if opening and len(fence[1]) < len(opening[1]):
            continue
        if opening and is_bare:
            if BLOCK_END.match(text, fence.end()):
                yield opening.start(), fence.end()
            opening = None
        elif not (is_bare and BLOCK_END.match(text, fence.end())):
            opening = fence


def _is_inside(at: int, spans: list[Span]) -> bool:
    before = bisect_right(spans, (at, at))
    return bool(before) and at < spans[before - 1][1]
