"""Rules that a person states outright, each as one imperative line in their own words.

The phrases are in `data/detectors/rules.toml`. Silence beats a wrong line.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rowen.data import DATA
from rowen.text import one_line, printable
from rowen.text.sentences import BRIEF_CHARACTERS, UNSPACED
from rowen.text.similarity import terms

LINE_CHARACTERS = 200
# A longer turn is a brief or a pasted document, whose "always" and "never" are about its own task.
TYPED_CHARACTERS = 700
# In such a turn, only this many sentences at each end are taken for the person's own.
EDGE_SENTENCES = 2
MARKS = " ,:;.!–—-，：。！、"
BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+|\*\*")
HEADING = re.compile(r"^#{1,4} \S", re.MULTILINE)
QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")
LEAD_IN = re.compile(r"(?<=[:;：]) | [–—-] |(?<=,) (?=(?:and |but |so |please )*(?:always|never) )")
REQUEST = re.compile(r"(?:can|could|would|will) (?:you|we) (?:please |pls |also |just )*", re.I)
QUESTION = re.compile(r"(?:should|shall|must|do|does|did|is|are) (?:i|we|you|it|the)\b", re.I)
REPORT = re.compile(r"\b(?:says|said|wrote)(?: that| this)?\W*$", re.IGNORECASE)
JOINED = re.compile(r"\b(?:and|but|then)$", re.IGNORECASE)
# Other ways to give an order, each with what takes its place.
REPHRASINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"^i(?: want| need| expect|['’]d like| would like|['’]d prefer| prefer) you(?: to)? ", ""),
        (r"^i (?:don['’]?t|do not) (?:ever )?want you to ", "do not "),
        (r"^i (always|never) want you to ", r"\1 "),
        (r"^i (?:always )?prefer ", "prefer "),
        (r"^(?:i think )?(?:you|we) (?:should|must)(?: not|n['’]?t) ", "do not "),
        (r"^(?:i think )?(?:you|we) (always |never )?(?:should|must|need to|have to) ", r"\1"),
        (r"^(?:we(?:['’]ll| will)?|let['’]?s) (?=(?:always|never|only|use|prefer|not) )", ""),
        (r"^we (?=(?:don['’]?t|do not) (?:use|commit|push|edit|write|allow) )", ""),
        (r"^(?:make sure|be sure) (?:to|you|that you) (?=always|never|not|don)", ""),
        (r"^(?:let['’]?s|(?:don['’]?t|do not) forget to|remember to) ", ""),
        (r"^(?:(?:don['’]?t|do not|never),? ever|never to) ", "never "),
        (r"^(?:not to|not(?= (?:use|do|add|commit|push|edit))|dont) ", "do not "),
    )
]
# "Never mind" and "always fails" are no orders.
ABSOLUTE = re.compile(
    r"(?:always|never) (?!(?:mind|seen|heard|been|had|was|is|the|an?|in|on|at|when|with|to|again"
    r"|got|saw|thought|knew|said|did|done|gonna|good|happy|nice|better|true|false|null|empty"
    r"|\w+[^e]ed|\w+[^su ]s|\w{3,}ing|\w+ly)\b)[a-z]+",
    re.IGNORECASE,
)
BAN = re.compile(
    r"(?:don['’]t|do not) (?!know|worry|mind|think|see|understand|care|have|you|we)", re.I
)
CONDITION = re.compile(
    r"(?:when(?:ever)?|before|after|if|(?:every|each|any) ?time|in|for|at|on) [^,]{3,80}, "
    r"(?:please |you (?:should|must) )?",
    re.IGNORECASE,
)
HABIT = re.compile(r"\b(?:whenever|(?:every|each|any) ?time) you\b", re.IGNORECASE)
OBLIGATION = re.compile(
    r"\w.* (?:should|must|needs? to|ha(?:s|ve) to|goe?s?|lives?|uses?|is|are) \w|no \w", re.I
)
FIRM_OBLIGATION = re.compile(r" (?:should|must) (?:always|never) ", re.IGNORECASE)
PRONOUN = re.compile(r"\b(?:it|its|them|they|there(?! (?:is|are)))\b", re.IGNORECASE)
EMPTY_TERMS = frozenset(terms("always never not don ever make sure use only keep stop"))


class Rule(NamedTuple):
    line: str
    sentence: str
    """The person's exact words."""
    is_repeat: bool
    """They say that they have said it before."""


@cache
def _table() -> dict[str, str]:
    return tomllib.loads((DATA / "detectors" / "rules.toml").read_text(encoding="utf-8"))


@cache
def phrases(name: str) -> re.Pattern[str]:
    lines = _table()[name].strip().splitlines()
    spaced = "|".join(line for line in lines if line[0] != "~")
    unspaced = "".join(f"|{line[1:]}" for line in lines if line[0] == "~")
    return re.compile(rf"(?<![\w-])(?:{spaced})(?![\w-]){unspaced}", re.IGNORECASE)


@cache
def go_on_terms() -> frozenset[str]:
    return frozenset(terms(_table()["go_on"]))


def stated_rule(text: str, sentences: list[str]) -> Rule | None:
    """The first lasting rule that a turn states, given its text and its `own_sentences`."""
    return next(stated_rules(text, sentences), None)


def stated_rules(text: str, sentences: list[str]) -> Iterator[Rule]:
    """All of them. One that the sentence beside it marks may come twice."""
    is_brief = len("\n".join(sentences)) <= BRIEF_CHARACTERS
    is_typed = sum(map(len, sentences)) <= TYPED_CHARACTERS and not HEADING.search(text)
    for at, sentence in enumerate(sentences):
        if not is_typed and EDGE_SENTENCES <= at < len(sentences) - EDGE_SENTENCES:
            continue
        if _is_reported(sentence, sentences[:at], text):
            continue
        beside = [*sentences[at + 1 : at + 2], *sentences[max(0, at - 1) : at]]
        if rule := _marked_rule(sentence, beside):
            yield rule
            continue
        # Below "Here is what it said:", the words are someone else's.
        is_quoted = any(one.endswith(":") and not _is_about_rules(one) for one in sentences[:at])
        if is_typed and not is_quoted and (line := _absolute_line(sentence, is_brief)):
            yield Rule(line, sentence, False)


def _is_reported(sentence: str, earlier: list[str], text: str) -> bool:
    """Whether it stands below "The page says:", or inside a longer quotation."""
    line = next((line for line in text.splitlines() if sentence in line), sentence)
    return _is_in_quotes(line, line.find(sentence)) or any(
        one.endswith(":") and _ends_in_a_report(one) for one in earlier
    )


def _ends_in_a_report(words: str) -> bool:
    """After "as I said", the words are the person's own."""
    return bool(REPORT.search(words) and REPORT.search(phrases("repeated").sub("", words)))


def _is_about_rules(sentence: str) -> bool:
    return bool(re.search(r"\b(?:rules?|conventions?|notes?|things|important)\b", sentence, re.I))


def _marked_rule(sentence: str, beside: list[str]) -> Rule | None:
    """A rule that "from now on" or "I told you" marks, in its own sentence or in the next."""
    words = without_preamble(sentence)
    for kind in ("lasting", "repeated", "lasting_abroad"):
        if not (mark := phrases(kind).search(words)) or _is_in_quotes(words, mark.start()):
            continue
        before, after = words[: mark.start()].strip(MARKS), words[mark.end() :].strip(MARKS)
        if kind == "lasting" and _ends_in_a_report(before):
            continue
        # In "Drop the table, and from now on ask first", only the second order lasts.
        if kind == "lasting" and JOINED.search(before) and terms(after):
            before = ""
        if kind != "lasting_abroad" and mark[0].lower().startswith(("how", "did", "have", "c")):
            after = after.rstrip("?!")
        places = [(f"{before} {after}", sentence)] if kind != "repeated" and before else []
        places = [*places, (after, sentence), (before, sentence)]
        if not terms(after) and not terms(before):
            places = [(other, other) for other in beside]
        for part, source in places:
            line = _marked_line(without_preamble(part), kind)
            if line and not phrases("passing").search(source):
                return Rule(line, source, kind == "repeated")
    return None


def _is_in_quotes(text: str, at: int) -> bool:
    return any(quoted.start() < at < quoted.end() for quoted in QUOTED.finditer(text))


def _marked_line(words: str, kind: str) -> str | None:
    if kind == "repeated":
        return lasting_order(words)
    words = without_preamble(phrases("lasting").sub("", words))
    is_statement = kind == "lasting_abroad" or (
        OBLIGATION.match(words) and not QUESTION.match(words)
    )
    line = order_line(words) or (_clean_line(words) if is_statement else None)
    return line if line and not (_is_about_a_feature(line) and not is_craft(line)) else None


def _absolute_line(sentence: str, is_brief: bool) -> str | None:
    """A rule that "always" or "never" marks."""
    for words in _tails(sentence):
        line = order_line(words)
        if line and (ABSOLUTE.match(_main_clause(line)) or HABIT.search(line)):
            is_fit = is_brief or is_craft(line)
            if len(line.split()) == 2:
                # In "we use pnpm, never npm", the last two words lean on the rest.
                line = order_line(sentence) or _clean_line(without_preamble(sentence))
        elif phrases("absolute_abroad").search(words):
            line, is_fit = _clean_line(words), is_brief
        elif firm := FIRM_OBLIGATION.search(words):
            line, is_fit = _clean_line(words), is_brief and is_craft(words[: firm.start()])
        else:
            continue
        if line and is_fit and not _is_about_a_feature(line):
            return None if phrases("passing").search(sentence) else line
    return None


def _tails(sentence: str) -> Iterator[str]:
    """A sentence, and what is left of it after each lead-in."""
    yield without_preamble(sentence)
    if len(sentence) <= 2 * LINE_CHARACTERS:
        for lead in LEAD_IN.finditer(sentence):
            is_report = re.search(r"\b(?:says?|said|wrote|reads?)\W*$", sentence[: lead.end()])
            if not is_report and not _is_in_quotes(sentence, lead.start()):
                yield without_preamble(sentence[lead.end() :])


def is_craft(text: str) -> bool:
    return bool(phrases("work").search(text))


def _is_about_a_feature(line: str) -> bool:
    return bool(phrases("feature").search(QUOTED.sub("", line)))


def lasting_order(words: str) -> str | None:
    """An order about how to work, which would make sense in another session."""
    line = order_line(words)
    is_manner = line and (phrases("manner").search(line) or is_craft(line))
    if not (line and is_manner) or set(terms(line)) - {"not"} <= go_on_terms() - {"test", "main"}:
        return None
    return None if _is_about_a_feature(line) or phrases("passing").search(line) else line


def order_line(words: str) -> str | None:
    """The words as one imperative line, if they are an order that can stand alone."""
    words = without_preamble(words)
    if request := REQUEST.match(words):
        words = words[request.end() :].rstrip("? ")
    for pattern, replacement in REPHRASINGS:
        if start := pattern.match(words):
            words = start.expand(replacement) + words[start.end() :]
    main = _main_clause(words).removeprefix("only ").removeprefix("Only ")
    is_order = ABSOLUTE.match(main) or BAN.match(main) or phrases("verb").match(main)
    return _clean_line(words) if is_order else None


def _main_clause(words: str) -> str:
    condition = CONDITION.match(words)
    return words[condition.end() :] if condition else words


def _clean_line(words: str) -> str | None:
    """None for a question, an outburst, or words that lean on what came before them."""
    if words.endswith((":", "：")):
        return None
    words = phrases("repeated").sub("", words).strip(MARKS.replace(".", "").replace("-", ""))
    words = re.sub(rf"(?i)(?:[ ,]+(?:{phrases('trailer').pattern}))*[ .!。]*$", "", words)
    bare = QUOTED.sub("x", words)
    if len(words) > LINE_CHARACTERS or "?" in bare or "？" in bare or is_dangling(bare):
        return None
    if phrases("outburst").search(bare) or not set(terms(words)) - EMPTY_TERMS:
        return None
    if len(words.split()) < 2 and not UNSPACED.search(words):
        return None
    words = words.lower() if bare.isupper() and bare == words else words
    words = re.sub(r"\b(?:ALWAYS|NEVER|NOT|DO|DON['’]T)\b", lambda word: word[0].lower(), words)
    first = words.split()[0]
    start = words[0].upper() if first.rstrip(",").replace("'", "").isalpha() else words[0]
    return f"{start}{words[1:]}{'。' if UNSPACED.match(words[-1]) else '.'}"


def is_dangling(words: str) -> bool:
    """Whether "this" or "it" stands for something outside the words."""
    pronoun = PRONOUN.search(words)
    is_unnamed = pronoun and len(set(terms(words[: pronoun.start()])) - EMPTY_TERMS) < 2
    return bool(is_unnamed or phrases("pointer").search(words))


def without_preamble(words: str) -> str:
    """A person's words on one line, without the "No, wait," that led up to them."""
    words = BULLET.sub("", printable(one_line(words[: 5 * LINE_CHARACTERS])))
    while (lead := phrases("preamble").match(words)) and (rest := words[lead.end() :]).strip(MARKS):
        words = re.sub(r"^[,:;.!，：。！、]*\s*(?:[–—-]+\s+)?", "", rest)
    return words
