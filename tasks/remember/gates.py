"""What a proposed memory must pass."""

import re
from collections.abc import Sequence

from rowen.privacy.leaks import LeakCheck
from rowen.schemas.memory_proposals import ProposedMemory
from rowen.text import one_line
from rowen.text.quotes import find_quote
from rowen.text.similarity import terms

PRIVATE = "private: it names a private token"
MIN_SHARED_TERMS = 2
MIN_SPECIFIC_TERMS = 3
COPIED_RUN_TERMS = 4
MAX_COPIED_SHARE = 0.9
# The words of advice that fits any project.
GENERAL_TERMS = frozenset(
    terms(
        """always avoid bad best better bug careful carefully change check clean clear code commit
        communicate correct correctly document documentation don done early ensure error essential
        every everything fail fix follow good handle help important improve issue keep maintain
        make matter more must need never no not often practice problem process project proper
        properly quality readable regularly remember review run simple small software success sure
        team test thing thorough thoroughly time try use useful well work write"""
    )
)
ABOUT_THE_SOURCE = re.compile(
    r"(?:the|this) (?:\S+ ){0,2}?(?:artifact|document|page|retro|retrospective|section|spec|notes)"
    r" (?:\S+ )?(?:covers?|describes?|discuss(?:es)?|explains?|lists?|outlines?|summari[sz]es?)\b",
    re.IGNORECASE,
)


def pattern(*forms: str) -> re.Pattern[str]:
    # ASCII, so that an identifier is found right beside Chinese text.
    return re.compile(rf"(?<![\w-])(?:{'|'.join(forms)})(?!\w)", re.ASCII)


SHA = r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}"
ERROR_CODE = (
    r"[A-Z]{1,6}\d{3,5}|ERR_[A-Z0-9_]+|[A-Z]\w+(?:Error|Exception)|SIG(?:ABRT|KILL|SEGV|TERM)"
    r"|E(?:ACCES|ADDR|AGAIN|BUSY|CONN|EXIST|HOST|INVAL|ISDIR|MFILE|NET|NOENT|NOMEM|NOSPC|NOT"
    r"|PERM|PIPE|RESOLVE|TIMEDOUT)[A-Z_]*"
)
STATUS_CODE = r"(?:HTTP|[Ee]xit(?: code| status)?) \d{1,3}"
REFERENCE = pattern(SHA, ERROR_CODE, STATUS_CODE)
# These cannot be paraphrased, so one that the source lacks was made up.
EXACT = pattern(
    SHA,
    ERROR_CODE,
    r"[\w-]{2,}(?:\.[\w-]+)*\.[a-z][a-z0-9]{1,4}",  # a file or a host
    r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+",  # snake_case
    r"--[a-z][\w-]*",  # a flag
    r"\d+(?:\.\d+){2,}",  # a version
    r"#\d+",  # an issue
)
# These may be worded a little differently from the source, so they are not held against a fact.
LOOSE = pattern(
    STATUS_CODE,
    r"[A-Za-z][a-z0-9]+[A-Z]\w*",  # camelCase
    r"[A-Za-z][\w-]*\d[\w.-]*",  # a numbered name
    r"\d{4}-\d\d-\d\d[\w-]*",  # a date or a run id
    r"(?:[Rr]ule|[Ss]ection|[Aa]rticle|§) ?\d+(?:\.\d+)*",
    r"[\w.~-]*/[\w.-]+/[\w./-]*",  # a path
    r"[A-Z][a-z]+ \d+\.\d+",  # a product's version
)
CODE_SPAN = re.compile(r"`([^`\n]+)`")


def references_in(text: str) -> list[str]:
    """Commit SHAs and error codes, each once."""
    return list(dict.fromkeys(REFERENCE.findall(text)))


class Gates:
    """The gates for one source. `known` is what a fact may name besides, such as the run id."""

    def __init__(self, source: str, known: Sequence[str], leaks: LeakCheck) -> None:
        self._source = source
        self._known = one_line(" ".join([source, *known])).casefold()
        self._runs = set(_word_runs(terms(source)))
        self._leaks = leaks

    def reason_against(self, memory: ProposedMemory) -> str | None:
        """The first gate that it fails, or None."""
        text, words = memory.text, terms(memory.text)
        if self._leaks.finds(text, *memory.tags):
            return PRIVATE
        if not find_quote(memory.quote, self._source):
            return "unsupported: its quote is not in the source"
        if len(set(words) - GENERAL_TERMS) < MIN_SPECIFIC_TERMS:
            return "too generic: nothing in it would find it again"
        if self._is_copied(words) or self._has(text):
            return "restatement: it only repeats the source"
        if ABOUT_THE_SOURCE.match(text):
            return "restatement: it only says what the source is about"
        if invented := [name for name in EXACT.findall(text) if not self._has(name)]:
            return f"unsupported: {invented[0]} is not in the source"
        names = [*EXACT.findall(text), *LOOSE.findall(text), *CODE_SPAN.findall(text)]
        if all(GENERAL_TERMS.issuperset(terms(name)) for name in names if self._has(name)):
            return (
                "no stable identifier: it names no file, command, code or the like from the source"
            )
        if len(set(words) & set(terms(memory.quote))) < MIN_SHARED_TERMS:
            return "unsupported: its quote is about something else"
        if not 0 <= memory.confidence <= 1:
            return "invalid: its confidence is not from 0 to 1"
        return None

    def _is_copied(self, words: list[str]) -> bool:
        starts = (start for start, run in enumerate(_word_runs(words)) if run in self._runs)
        copied = {start + offset for start in starts for offset in range(COPIED_RUN_TERMS)}
        return len(copied) > MAX_COPIED_SHARE * len(words)

    def _has(self, text: str) -> bool:
        return one_line(text).casefold() in self._known


def _word_runs(words: list[str]) -> list[tuple[str, ...]]:
    starts = range(len(words) - COPIED_RUN_TERMS + 1)
    return [tuple(words[start : start + COPIED_RUN_TERMS]) for start in starts]
