"""The goal harness's Markdown register. Its fenced JSON blocks are the data."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rowen.schemas.exchange import Json
from rowen.schemas.findings import Status
from rowen.text import CONTROL, clip, one_line, printable

SECTIONS: dict[Status, str] = {
    "open": "Open",
    "win": "Process Wins",
    "closed": "Closed",
    "misfiled": "Misfiled",
}
INTRODUCTION = "Each fenced block is a finding. Edit the blocks: the rest is written from them."
INDEX_TITLE_CHARACTERS = 100

FENCE = re.compile(r"\s*(?:`{3,}|~{3,})\s*(\w*)\s*")
HEADING = re.compile(r"#{1,6}\s+(.*)")
SECTION = re.compile(rf"^#+\s+(?:Index|{'|'.join(SECTIONS.values())})\s*$", re.I | re.M)
INDEX = re.compile(r"^##\s+Index\s*$", re.I | re.M)
MARKUP = re.compile(r"[\\`*<>\[\]|]")
# In a JSON string these are written as escapes, so that they end no fence and reach no terminal.
UNSAFE_IN_BLOCK = re.compile(rf"`{{3,}}|[\u2028\u2029]|{CONTROL.pattern}")


@dataclass(frozen=True)
class Block:
    line: int
    heading: str
    text: str


def read_blocks(markdown: str) -> Iterator[Block]:
    """The JSON blocks. One whose closing fence is missing ends at the next heading or block."""
    lines = markdown.split("\n")
    heading, at = "", 0
    while at < len(lines):
        line, at = lines[at], at + 1
        if titled := HEADING.match(line):
            heading = titled[1].strip() if line.startswith("###") else ""
        elif fence := FENCE.fullmatch(line):
            start = at
            while at < len(lines) and not (FENCE.fullmatch(lines[at]) or HEADING.match(lines[at])):
                at += 1
            text = "\n".join(lines[start:at]).strip("\n")
            if at < len(lines) and (closing := FENCE.fullmatch(lines[at])) and not closing[1]:
                at += 1
            if fence[1].lower() == "json" or (not fence[1] and text.lstrip().startswith("{")):
                yield Block(start, heading, text)
                heading = ""


def render(
    title: str,
    payloads: Sequence[Json],
    statuses: Sequence[Status] = tuple(SECTIONS),
    with_index: bool = False,
    unreadable: Sequence[Block] = (),
) -> str:
    """One file, with a section for each of `statuses`."""
    sections = {
        SECTIONS[status]: [payload for payload in payloads if payload["status"] == status]
        for status in statuses
    }
    parts = [f"# {title}", INTRODUCTION]
    if with_index:
        parts += ["## Index", index([payload for own in sections.values() for payload in own])]
    for name, own in sections.items():
        parts += [f"## {name}", *(map(entry, own) if own else ["_(none)_"])]
    if unreadable:
        parts += ["## Unreadable", *map(render_unchanged, unreadable)]
    return "\n\n".join(parts) + "\n"


def index(payloads: Sequence[Json]) -> str:
    rows = (
        f"| `{_as_text(payload['id'])}` | {payload['tier']} | {payload['status']} "
        f"| {len(payload['occurrences'])} "
        f"| {_as_text(clip(one_line(payload['title']), INDEX_TITLE_CHARACTERS))} |"
        for payload in payloads
    )
    return "\n".join(("| id | tier | status | tally | title |", "|---|---|---|---|---|", *rows))


def entry(payload: Json) -> str:
    data = json.dumps(payload, indent=2, ensure_ascii=False)
    data = UNSAFE_IN_BLOCK.sub(lambda run: "".join(f"\\u{ord(c):04x}" for c in run[0]), data)
    summary = (
        f"**{_as_text(payload['title'])}**",
        f"tier: `{payload['tier']}`",
        f"status: {payload['status']}",
    )
    return f"### {_as_text(payload['id'])}\n\n{'  ·  '.join(summary)}\n\n```json\n{data}\n```"


def render_unchanged(block: Block) -> str:
    heading = f"### {block.heading}\n\n" if block.heading else ""
    return f"{heading}```json\n{block.text}\n```"


def _as_text(text: str) -> str:
    """One line that Markdown shows and does not act on."""
    return MARKUP.sub(r"\\\g<0>", printable(one_line(text)))
