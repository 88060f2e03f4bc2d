"""Rules that the person has said again, or gone back on, since they were written."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rowen.audit.remarks import Evidence, Remark
from rowen.audit.rules import Rule
from rowen.register.auditing import Said
from rowen.text import clip, counted, one_line
from rowen.text.polarity import EMPTY_TERMS, NEGATION, are_opposed
from rowen.text.rules import HEADING, REPORT, TYPED_CHARACTERS, order_line, phrases, stated_rules
from rowen.text.sentences import own_sentences
from rowen.text.similarity import term_set

QUOTE_CHARACTERS = 300
# A longer rule holds a few words of almost any order.
MAX_RULE_TERMS = 14
# So many shared terms are no accident, and allow for one that differs.
MANY_TERMS = 4
MOST = 0.6
CHOICE = re.compile(r"\b(?:use|prefer) (?:only |the |an? )*(\S+)", re.IGNORECASE)
CLAUSE_BREAK = re.compile(r";\s|:\s|\s[—–-]{1,2}\s|—|\s\([^)]*\)")
DUTY = re.compile(r"\b(?:must|should|always|never|only|required?|mandatory)\b|^no\b", re.I)
NEGATED = re.compile(rf"\b(?:{NEGATION})\b|n['’]t\b", re.IGNORECASE)
FILLER = EMPTY_TERMS | term_set("not never no don dont avoid make sure ensure only instead rather")
# "Put that in CLAUDE.md" is the rule being written, not said again.
ABOUT_THE_FILE = re.compile(
    r"\b(?:add|put|write|update|edit|change|remove|save|document)\b[^\n]{0,80}"
    r"\b(?:claude|agents|gemini)\.md",
    re.IGNORECASE,
)


class Saying(NamedTuple):
    order: str
    quote: str
    is_lasting: bool
    """A rule or a ban, of which one is enough. "Run the tests" may be only for the moment."""
    said: Said


class Sayings:
    """The orders that a person gave, oldest first."""

    def __init__(self, said: Iterable[Said]) -> None:
        self._all = [saying for one in said for saying in _sayings(one)]
        self._places: dict[str, set[int]] = defaultdict(set)
        for place, saying in enumerate(self._all):
            for term in _terms(saying.order):
                self._places[term].add(place)

    def remarks_on(self, rule: Rule) -> Iterator[Remark]:
        orders = _orders_in(rule)
        near = {at for order in orders for term in _terms(order) for at in self._places[term]}
        same: list[Saying] = []
        opposed: list[Saying] = []
        for saying in (self._all[at] for at in sorted(near)):
            if saying.said.occurred_at <= rule.written_at:
                continue
            if any(_restates(saying, order) for order in orders):
                same.append(saying)
                opposed.clear()  # The person's last word counts.
            elif not rule.is_scoped and any(_contradicts(saying, order) for order in orders):
                opposed.append(saying)
        if opposed:
            yield Remark(
                "contradicted",
                f"You have said otherwise since, in {_sessions(opposed)}.",
                "Reword the rule to say what you want now, or delete it.",
                _evidence(opposed),
            )
        elif any(one.is_lasting for one in same) or len(_lineages(same)) > 1:
            yield Remark(
                "restated",
                f"It is written, and you still had to say it in {_sessions(same)}.",
                "Say in the rule when it applies and move it up, or check it with a guard: "
                "see `rowen guard --help`.",
                _evidence(same),
            )


def _sayings(said: Said) -> Iterator[Saying]:
    if ABOUT_THE_FILE.search(said.text):
        return
    if said.lesson:
        for sentence in own_sentences(said.lesson)[:1]:
            yield Saying(sentence, said.text, True, said)
        return
    sentences = own_sentences(said.text)
    # A brief or a pasted plan often copies the rules file.
    if sum(map(len, sentences)) > 2 * TYPED_CHARACTERS or HEADING.search(said.text):
        return
    stated = {rule.sentence: rule.line for rule in stated_rules(said.text, sentences)}
    for sentence in sentences:
        if sentence in stated:
            yield Saying(stated[sentence], sentence, True, said)
        elif not phrases("passing").search(sentence) and (order := order_line(sentence)):
            yield Saying(order, sentence, bool(NEGATED.search(order)), said)
        elif REPORT.search(sentence) and sentence.endswith(":"):
            return  # What follows is someone else's.


def _orders_in(rule: Rule) -> list[str]:
    """The rule and those of its clauses that tell the agent something, as against describe."""
    text = re.sub(r"[*`]", "", rule.text)
    if rule.is_code or text.startswith("|") or (rule.is_under_ban and not NEGATED.match(text)):
        return []
    clauses = dict.fromkeys([text, *(part.strip() for part in CLAUSE_BREAK.split(text))])
    return [one for one in clauses if one and (DUTY.search(one) or order_line(one))]


def _terms(text: str) -> frozenset[str]:
    return term_set(text) - FILLER


def _banned(text: str) -> frozenset[str]:
    """The terms that follow a negation in their clause."""
    clauses = (NEGATED.split(one, 1) for one in re.split(r"[,;]|\. |\bbut\b", text))
    return _terms(" ".join(parts[1] for parts in clauses if len(parts) > 1))


def _is_on_subject(saying: Saying, order: str) -> bool:
    """Sharing most words is not enough: "edit test files" is not "edit generated files"."""
    written, spoken = _terms(order), _terms(saying.order)
    shared = len(written & spoken)
    if shared < 2:
        return bool(shared) and written == spoken and saying.is_lasting
    holds_rule = written <= spoken and 2 * shared >= len(spoken)
    is_in_rule = shared > 2 and len(spoken - written) <= shared // MANY_TERMS
    is_alike = shared >= max(MANY_TERMS, MOST * len(written), MOST * len(spoken))
    return holds_rule or (is_in_rule and len(written) <= MAX_RULE_TERMS) or is_alike


def _restates(saying: Saying, order: str) -> bool:
    if not _is_on_subject(saying, order):
        return False
    shared = _terms(order) & _terms(saying.order)
    is_same_way = shared & _banned(order) == shared & _banned(saying.order)
    return is_same_way and not are_opposed(order, saying.order) and _agree_on_time(saying, order)


def _agree_on_time(saying: Saying, order: str) -> bool:
    times = [set(re.findall(r"\b(?:before|after)\b", one.lower())) for one in (order, saying.order)]
    return not all(times) or times[0] == times[1]


def _contradicts(saying: Saying, order: str) -> bool:
    if not saying.is_lasting or not are_opposed(order, saying.order):
        return False
    # "Don't run the tests" may be for the moment; "use npm, not pnpm" names a replacement.
    chosen = CHOICE.search(order)
    if chosen and CHOICE.search(saying.order):
        banned, written = _banned(saying.order), _terms(order)
        if banned & _terms(chosen[1]) and len(_terms(saying.order) - written) <= 2:
            return True
    is_for_good = saying.said.lesson or any(stated_rules(saying.quote, [saying.quote]))
    return bool(is_for_good) and _is_on_subject(saying, order)


def _lineages(sayings: Sequence[Saying]) -> set[str]:
    return {one.said.lineage_id for one in sayings}


def _sessions(sayings: Sequence[Saying]) -> str:
    return counted(len(_lineages(sayings)), "session")


def _evidence(sayings: Sequence[Saying]) -> list[Evidence]:
    by_turn = {one.said.event_id: one for one in reversed(sayings)}
    return [
        Evidence(
            one.said.occurred_at,
            clip(one_line(one.quote), QUOTE_CHARACTERS),
            one.said.session_id,
            one.said.event_id,
            one.said.finding_id,
        )
        for one in by_turn.values()
    ]
