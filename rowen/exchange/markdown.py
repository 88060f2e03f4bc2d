"""The goal harness's Markdown register. Its fenced JSON blocks are the data."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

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

UNREADABLE = "Unreadable"
STATUS_OF_SECTION = {
    name: status
    for status, title in SECTIONS.items()
    for name in (title.lower(), status, f"{status}s")
}
SECTION_TITLES = {title.lower() for title in SECTIONS.values()}

FENCE = re.compile(r'\s*(?:`{3,}+|~{3,}+)(?!.*\{\s*")[\s{.]*+(\w*+)[^`]*')
LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s+\w")
HEADING = re.compile(r"#{1,6}\s+(.*)")
# One `#` may begin a comment in someone's code, so it counts only before a section's name.
ENTRY_OR_SECTION = re.compile(
    rf"(##|###|#(?=\s+(?:{'|'.join(SECTIONS.values())})\s*$))\s+(.*)", re.I
)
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
    status: Status | None = None
    """That of the section which it stands in."""
    is_fenced: bool = True
    """False for an entry that was typed without a JSON block."""


def read_blocks(markdown: str) -> Iterator[Block]:
    """The JSON blocks, and the entries that lack one.

    A block whose closing fence is missing ends at the next heading or block.
    """
    lines = markdown.split("\n")
    starts = [at for at, line in enumerate(lines) if ENTRY_OR_SECTION.match(line)]
    section = ""
    for start, end in pairwise(sorted({0, *starts, len(lines)})):
        titled = ENTRY_OR_SECTION.match(lines[start])
        title = titled[2].strip() if titled else ""
        name = re.sub(r"\(.*|[^a-z ]", "", title.lower()).strip()
        is_entry = bool(titled and titled[1] == "###" and title.lower() not in SECTION_TITLES)
        if titled and not is_entry:
            section = name
        status = STATUS_OF_SECTION.get(section)
        blocks = list(_fenced_blocks(lines, start, end, status))
        yield from blocks
        body = lines[start + 1 : end]
        holds_findings = status or section == UNREADABLE.lower()
        if holds_findings and not blocks and (is_entry or any(map(LIST_ITEM.match, body))):
            heading = title if is_entry else f"Listed under {title}"
            yield Block(start + 1, heading, "\n".join(body).strip("\n"), status, is_fenced=False)


def _fenced_blocks(lines: list[str], at: int, end: int, status: Status | None) -> Iterator[Block]:
    heading = ""
    while at < end:
        line, at = lines[at], at + 1
        if titled := HEADING.match(line):
            heading = titled[1].strip() if line.startswith("###") else ""
        elif fence := FENCE.fullmatch(line):
            start = at
            while at < end and not (FENCE.fullmatch(lines[at]) or HEADING.match(lines[at])):
                at += 1
            text = "\n".join(lines[start:at]).strip("\n")
            if at < end and (closing := FENCE.fullmatch(lines[at])) and not closing[1]:
                at += 1
            language = fence[1].lower()
            is_object = text.lstrip().startswith("{") and (not language or '"id"' in text)
            if language.startswith("json") or is_object:
                yield Block(start, heading, text, status)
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
        parts += [f"## {UNREADABLE}", *map(render_unchanged, unreadable)]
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
    return heading + (f"```json\n{block.text}\n```" if block.is_fenced else block.text)


def _as_text(text: str) -> str:
    """One line that Markdown shows and does not act on."""
    return MARKUP.sub(r"\\\g<0>", printable(one_line(text)))
