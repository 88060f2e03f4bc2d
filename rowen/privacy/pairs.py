"""Finding a name with a value. The surer the name and their link, the plainer a secret may look.

Every pattern gives up within a bounded distance, so that the time is linear.
"""

import re
from collections.abc import Iterator

from stringzilla import find

from rowen.privacy.names import STEMS, Hint, hint_of
from rowen.privacy.values import Look, look_of, only_resembles_code

Span = tuple[int, int]

NAME_BYTES = 64
QUOTE = r"""\\{0,3}["'`]"""
LINKS = {
    "field": (
        rf"(?:{QUOTE})?,?(?:\s|\\n){{1,40}}+(?:{QUOTE})?value(?:{QUOTE})? ?[:=] ?"
        r"|>(?=[^<\n]{4,99}</)"
    ),
    "setting": (
        rf"(?:{QUOTE}\]?|\*\*)?(?:: ?[a-z]{{3,6}}(?= =))?[ \t]{{0,40}}+"
        r"(?::=|=>|=|:(?!:)|：)(?:\*\*(?= ))?[ \t]{0,40}+"
    ),
    "argument": rf"{QUOTE}\)?(?:, ?| or | \|\| )(?={QUOTE})| (?:\|\||\?\?) (?={QUOTE})",
    "sentence": (
        r"(?:`|\*\*)?(?: (?:for|of|on|to)(?: [\w.@/-]{1,40}+){1,3}?)?"
        r"(?:(?: (?:is|was|to|ist|es|est|é))(?: now| still| set to)?:? |: )| ?(?:是|为|は|는)[: ]?"
    ),
    # Most names are followed by a word of a sentence, which is not worth judging.
    "beside": (
        r"`?(?: {1,40}+\| | --?[a-z]{1,9}[ =](?=[^-])|[ \t]{1,40}+)"
        r"(?![a-z]{1,15}+[.,]?\s)"
    ),
}
# What is left of a name after its stem, and the link.
LINK = re.compile(
    (r"[\w-]{0,40}+(?:" + "|".join(f"(?P<{k}>{v})" for k, v in LINKS.items()) + ")").encode()
)
# A bare value ends at what parts it from the next one, or at a script that has no spaces.
BARE = rb"""(?:[^\s"'`\\,;&<\xe2-\xff]|[,;&](?![\s"'&]|[\w. -]{1,24}=|$)|<(?!/))"""
VALUE = re.compile(
    rb"""(?:(?i:bearer|basic|token) |pass:)?(?:[bf]?\\{0,3}(?P<quote>["'`])"""
    rb"""(?:(?i:bearer|basic|token) )?(?P<quoted>(?:(?!(?P=quote))[^\n\\]){1,200}+)"""
    rb"""\\{0,3}(?P=quote)|(?:\\{0,3}["'`]|\xe2\x80\x9c)?(?P<bare>%s{4,100}+))""" % BARE
)
REST_OF_VALUE = re.compile(BARE + rb"*+")
# Read from the stem backwards: the name's start, and the word before it.
NAME_BACKWARDS = re.compile(rb"([\w-]*+)( [A-Za-z]++)?")
ENCODED_STEMS = [stem.encode() for stem in STEMS]


def named_secrets(data: bytes, lowered: bytes) -> Iterator[Span]:
    for stem in ENCODED_STEMS:
        start = find(lowered, stem)
        while start >= 0:
            end = start + len(stem)
            if (link := LINK.match(data, end)) and (span := _secret_after(data, start, link)):
                yield span
                end = span[1]
            start = find(lowered, stem, end)


def secret_at(data: bytes, position: int, least: Look) -> Span | None:
    """Where the value at a position is, if it looks at least so much like a secret."""
    value = VALUE.match(data, position)
    is_secret = value and _look(value, Hint.PASSWORD, is_literal=True) >= least
    return _span(data, value) if value and is_secret else None


def _secret_after(data: bytes, stem_start: int, link: re.Match[bytes]) -> Span | None:
    value, kind = VALUE.match(data, link.end()), link.lastgroup or ""
    if not value:
        return None
    backwards = NAME_BACKWARDS.match(data[max(stem_start - NAME_BYTES, 0) : stem_start][::-1])
    assert backwards
    start = stem_start - len(backwards[1])
    name = data[start : link.start(kind)].decode(errors="replace")
    if data[start - 1 : start] == b"\\":
        name = name.removeprefix("n")
    hint = hint_of(name)
    if backwards[2] and name.lower() in ("key", "token"):
        hint = hint_of(f"{backwards[2][::-1].decode()}{name}")
    if not hint:
        return None
    if kind == "beside" and (name.startswith("--") or name == "PASSWORD") and value["quoted"]:
        kind = "setting"
    is_literal = _is_literal(name, data[start - 1 : start], link[0], value)
    least = _least_look(hint, kind, is_literal)
    if name == "PASS" and link[0] != b"=":
        least = Look.LONG_RANDOM
    return _span(data, value) if _look(value, hint, is_literal) >= least else None


def _is_literal(name: str, before: bytes, link: bytes, value: re.Match[bytes]) -> bool:
    """Whether the value stands for itself, where a word could be a variable or prose."""
    if value["quoted"]:
        return value["quote"] != b"`"
    if link.endswith(b"=") and b" " not in link:
        return name.isupper() or name.startswith("--") or before in (b"?", b"&", b";")
    ends_line = value.string[value.end() : value.end() + 1] in b"\r\n"
    is_word = value[0].isalnum() and not value[0].istitle()
    is_element = link.endswith(b">") and not link.endswith(b"=>")
    return is_element or (name.isupper() and ends_line and is_word)


def _least_look(hint: Hint, link: str, is_literal: bool) -> Look:
    is_assigned = link in ("setting", "field")
    if hint is Hint.WEAK:
        return Look.LONG_RANDOM
    if hint is Hint.TOKEN:
        return Look.RANDOM if is_assigned else Look.LONG_RANDOM
    if hint is Hint.SECRET:
        return (Look.PLAIN if is_literal else Look.MIXED) if is_assigned else Look.RANDOM
    return Look.PLAIN if is_literal and link not in ("argument", "beside") else Look.NUMBERED


def _text(value: re.Match[bytes]) -> bytes:
    return value["quoted"] or value["bare"].rstrip(b".,:;)]}>")


def _look(value: re.Match[bytes], hint: Hint, is_literal: bool) -> Look:
    text = _text(value).decode(errors="replace")
    look = look_of(text, bool(value["quoted"]))
    is_certain = hint >= (Hint.SECRET if is_literal else Hint.PASSWORD)
    if look is Look.HARMLESS and is_certain and value["bare"]:
        written = value["bare"] + (value.string[value.end() : value.end() + 1] or b" ")
        if only_resembles_code(text, written.decode(errors="replace"), is_literal):
            return look_of(text, is_quoted=True)
    return look


def _span(data: bytes, value: re.Match[bytes]) -> Span:
    if value["quoted"]:
        return value.span("quoted")
    rest = REST_OF_VALUE.match(data, value.end())
    start = value.start("bare")
    return start, rest.end() if rest and rest[0] else start + len(_text(value))
