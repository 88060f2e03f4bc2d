"""How much a value looks like a secret, whatever it is called."""

import re
from enum import IntEnum

from rowen.privacy.names import WORD, word_set


class Look(IntEnum):
    HARMLESS = 0
    """Code, a path, a placeholder or a description."""
    PLAIN = 1
    """Words, or a number."""
    NUMBERED = 2
    """Words and numbers joined as in a name: `gray-500`."""
    MIXED = 3
    """Words with digits or signs, as people make passwords."""
    RANDOM = 4
    LONG_RANDOM = 5
    """Random all through, unlike a cache's key, which has words beside its digest."""


SHORTEST, SHORTEST_MIXED, SHORTEST_RANDOM, LONG = 4, 6, 8, 16
# Text is random if less than this share of it can be read as words.
READABLE_SHARE = 0.6
REFERENCE = re.compile(
    r"""\$(?:[({]|\w+$|\w+[./:$-])|%(?:\(|\w+%|\w$)|[{\[(]|<(?:.*>|[\w /-]*$)|[*&@:!]+[A-Za-z_.]*$
    |--?[a-zA-Z][a-z-]*(?:=|$)|\d?>|\d+\.\d+\.\d+$|[=|]|\*\*|\w+://|[~.]{1,2}/|[A-Za-z]:[/\\]
    |.*(?:\.\.\.|…|\*\*\*|[xX]{4}|[$#]\{|\{\{|\{\w*\}|\[redacted)""",
    re.VERBOSE,
)
PATH = re.compile(r"/[a-z_.][\w.-]*(?:/|$)|/[A-Z][a-z]+/|[\w./@-]+\.[a-z]{1,5}(?::[\d:-]*)?$")
CODE = re.compile(r"[!&*]?[A-Za-z_][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)*(?:[(\[<{]|(?<=\w)!?$)")
NUMBERED = re.compile(r"[a-z\d]+(?:[-_][a-z\d]+)+")
HEXADECIMAL = re.compile(r"(?=.*[a-f])(?=.*\d)[a-f\d-]{16,}", re.I)
LABELLED = re.compile(r"[A-Za-z]+:|(?:.*?\b[a-z]{4,}[-/.]){2}")
RUN = re.compile(rf"[A-Za-z0-9]{{{SHORTEST_RANDOM},}}")
READABLE = re.compile(r"(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{3,}", re.I)
SIGN = re.compile(r"[!@#$%^&*+?~]")
# A value that is made of these alone says what belongs there, or how it is kept.
DESCRIBING = word_set(
    """true false none null nil undefined yes no on off empty required optional nullable min max
    str string text int uint number bool boolean bytes array buffer any object value hidden
    my your the a an new old current confirm here some example placeholder dummy fake test mock
    password passwd pass pwd secret token key api access auth user username redacted env id
    invalid wrong missing incorrect expired unset set not include same origin write read
    bcrypt scrypt argon pbkdf sha md aes rsa hs rs hmac base utf oauth hash hashed encoded v"""
)
# What code takes a secret from.
HOLDERS = word_set(
    """self this config conf cfg settings options opts args params props process os env var
    vars local data secrets creds credentials req request res response body form ctx"""
)
BRACKETS = tuple("([<{")
# No call has a word stuck to its closing bracket, or stops for good inside its first argument.
BROKEN_CALL = re.compile(
    r".*[)\]}][^\W_]|[^(\[<{]++.(?![bfr]['\"\\])[^()\[\]<>{}]+[^\W_][\s'\"\\;]$"
)
SENTENCE = re.compile(
    r"[A-Z][a-z]* |.*(?:[:.?]$|\b(?:is|be|must|your|the|to|not|password)\b)| |.* $"
)


def look_of(value: str, is_quoted: bool) -> Look:
    if len(value) < SHORTEST or REFERENCE.match(value) or PATH.match(value):
        return Look.HARMLESS
    code = None if is_quoted else CODE.match(value)
    words = [word.lower() for word in WORD.findall(value) if not word.isdigit()]
    if " " in value:
        return Look.HARMLESS if SENTENCE.match(value) or not words else Look.PLAIN
    if words and DESCRIBING.issuperset(words) and not _is_dressed_up(value, words):
        return Look.HARMLESS
    if _is_random(value) and not (code and code[0].endswith("(")):
        return Look.LONG_RANDOM if len(value) >= LONG and not LABELLED.match(value) else Look.RANDOM
    if (code and not re.fullmatch(r"\w+!?", code[0])) or not re.search(r"[^\W_]", value):
        return Look.HARMLESS
    is_mixed = words and (re.search(r"\d", value) or SIGN.search(value))
    if not is_mixed or len(value) < SHORTEST_MIXED:
        return Look.PLAIN
    return Look.NUMBERED if NUMBERED.fullmatch(value) else Look.MIXED


def only_resembles_code(value: str, written: str, is_literal: bool) -> bool:
    """Whether a bare value in a password's place has a dot or a bracket by chance.

    `written` is the value with the signs at its end, and the character after them.
    """
    code = CODE.match(value)
    if not code:
        return False
    if code[0].endswith(BRACKETS):
        return is_literal and bool(re.search(r"\d", value) and BROKEN_CALL.match(written))
    words = [word.lower() for word in WORD.findall(value)]
    if not words or words[0] in HOLDERS:
        return False
    return bool(re.search(r"\d\d", value)) or (is_literal and DESCRIBING.isdisjoint(words))


def _is_dressed_up(value: str, words: list[str]) -> bool:
    """`Password123!` is somebody's password, where `password2` is a field."""
    is_stock = words[-1] in ("password", "pass", "secret", "test", "key", "token")
    return is_stock and bool(re.search(r"\d{3}|\d!", value))


def _is_random(value: str) -> bool:
    random = sum(len(run) for run in RUN.findall(value) if _is_unreadable(run))
    return random >= min(len(value) / 2, LONG) or bool(HEXADECIMAL.fullmatch(value))


def _is_unreadable(run: str) -> bool:
    pieces = WORD.findall(run)
    if len(pieces) < 4 and (len(run) < LONG or run.isdigit()):
        return False
    is_short_pieced = len(run) / len(pieces) < (3.4 if len(run) >= 2 * LONG else 2.6)
    readable = sum(len(piece) for piece in pieces if READABLE.match(piece))
    return is_short_pieced or readable < READABLE_SHARE * len(run)
