"""Telling a person's words from what clients, hooks and other agents write in their place.

These rules hold for every agent. Each reader adds what its own records say.
"""

import re
from collections import defaultdict

TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})(?:\s[^<>]{0,2000})?>")
# These may stand in the middle of a line.
ATTACHMENT = re.compile(r"system-reminder|ide_\w+|hook_context|pasted_content")
# What follows one of these wrappers is the client's comment on it.
MESSAGE = re.compile(
    r"(?:Another Claude session sent a message|\[SYSTEM NOTIFICATION|\[Subagent hand-back\])"
    r"|<(?:[\w-]{1,60}[-_](?:message|notification|event)|scheduled-task|heartbeat)[\s>]"
)
# "<my-card> is too wide": a sentence about a tag, which is never closed.
ABOUT_A_TAG = re.compile(r"<([\w-]{1,60})> [a-z](?!.*</\1>)", re.DOTALL)
FENCE = "```"
MAX_INDENT = 40
HOOK_TEXT = re.compile(
    r"^(?:\[rowen[ \]]|<!-- rowen:|Lessons from earlier sessions in this project \(kept by Rowen"
    r"|The user said this earlier in this session, and a summary left it out:)",
    re.MULTILINE,
)


def is_relayed(text: str) -> bool:
    """Whether text is a message from another agent, a monitor or a timer."""
    return bool(MESSAGE.match(text)) and not ABOUT_A_TAG.match(text)


def own_words(text: str) -> str:
    """Text in a person's place, less all that is wrapped around their words. It may be empty.

    A prompt that is nothing but a paste was written elsewhere, or dictated, and is theirs.
    """
    text = text.strip()
    if is_relayed(text):
        return ""
    kept, pasted, at = [], [], 0
    fences, counted_to = 0, 0
    for opening, closing in _wrappers(text):
        if opening.start() < at:
            continue
        fences += text.count(FENCE, counted_to, opening.start())
        counted_to = opening.start()
        is_their_code = fences % 2 and not ATTACHMENT.fullmatch(opening[2])
        if not is_their_code:
            kept.append(text[at : opening.start()])
            at = counted_to = closing.end()
            if opening[2] == "pasted_content":
                pasted.append(text[opening.end() : closing.start()].strip())
    words = "".join((*kept, text[at:])).strip() or "\n".join(pasted)
    unclosed = None if ABOUT_A_TAG.match(words) else TAG.match(words)
    if is_relayed(words) or (unclosed and not unclosed[1] and _is_made_up(unclosed[2])):
        return ""
    return HOOK_TEXT.split(words, maxsplit=1)[0].strip()


def _wrappers(text: str) -> list[tuple[re.Match[str], re.Match[str]]]:
    """The opening and closing tags of each wrapper, in order. One pass, however they nest."""
    waiting: dict[str, list[re.Match[str]]] = defaultdict(list)
    pairs = []
    for tag in TAG.finditer(text):
        if not tag[1]:
            waiting[tag[2]].append(tag)
        elif waiting[tag[2]] and _is_wrapper(opening := waiting[tag[2]].pop(), tag):
            pairs.append((opening, tag))
    return sorted(pairs, key=lambda pair: pair[0].start())


def _is_wrapper(opening: re.Match[str], closing: re.Match[str]) -> bool:
    text, name, start = opening.string, opening[2], opening.start()
    if ATTACHMENT.fullmatch(name) or opening[0].startswith("<context ref="):
        return True
    if start == 0 and closing.end() == len(text):
        return True
    before = text[max(start - MAX_INDENT, 0) : start].rstrip(" \t")
    return _is_made_up(name) and (not before or before[-1] in "\n>")


def _is_made_up(name: str) -> bool:
    """Clients join words to name their tags. The HTML that people write about does not."""
    return "-" in name or "_" in name
