"""Rules that the person has said again, or gone back on, since they were written."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rowen.audit.remarks import Evidence, Remark
from rowen.audit.rules import Rule
from rowen.audit.wording import (
    NEGATED,
    banned,
    is_alike_in_context,
    is_clearly_alike,
    is_same_way,
    is_statement,
    subject,
)
from rowen.register.auditing import Said
from rowen.text import clip, counted, one_line
from rowen.text.polarity import are_opposed
from rowen.text.rules import HEADING, REPORT, TYPED_CHARACTERS, order_line, phrases, stated_rules
from rowen.text.sentences import own_sentences

QUOTE_CHARACTERS = 300
# A longer rule holds a few words of almost any order.
MAX_RULE_TERMS = 14
# So many shared terms are no accident, and allow for one that differs.
MANY_TERMS = 4
MOST = 0.6
CHOICE = re.compile(r"\b(?:use|prefer) (?:only |the |an? )*(\S+)", re.IGNORECASE)
CLAUSE_BREAK = re.compile(r";\s|:\s|\s[—–-]{1,2}\s|—|\s\([^)]*\)")
DUTY = re.compile(r"\b(?:must|should|always|never|only|required?|mandatory)\b|^no\b", re.I)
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
            for term in subject(saying.order):
                self._places[term].add(place)

    def remarks_on(self, rule: Rule) -> Iterator[Remark]:
        orders = _orders_in(rule)
        near = {at for term in subject(rule.text) for at in self._places[term]}
        same: list[Saying] = []
        opposed: list[Saying] = []
        is_clear = False
        for saying in (self._all[at] for at in sorted(near)):
            if saying.said.occurred_at <= rule.written_at:
                continue
            if any(_restates(saying, order) for order in orders) or _rewords(saying, rule):
                same.append(saying)
                is_clear = is_clear or saying.is_lasting
                opposed.clear()  # The person's last word counts.
            elif not rule.is_scoped and any(_contradicts(saying, order) for order in orders):
                opposed.append(saying)
            elif orders and _echoes(saying, rule):
                same.append(saying)
        if opposed:
            yield Remark(
                "contradicted",
                f"You have said otherwise since, in {_sessions(opposed)}.",
                "Reword the rule to say what you want now, or delete it.",
                _evidence(opposed),
            )
        elif is_clear or len(_lineages(same)) > 1:
            yield Remark(
                "restated",
                f"It is written, and you still asked for it, or part of it, in {_sessions(same)}.",
                "Say in the rule when it applies and move it up, or check it with a guard: "
                "see `rowen guard --help`.",
                _evidence(same),
            )


def _sayings(said: Said) -> Iterator[Saying]:
    if ABOUT_THE_FILE.search(said.text):
        return
    if said.lesson:
        for sentence in own_sentences(said.lesson)[:1]:
            # A lesson often joins two orders, of which the file may hold one.
            for part in dict.fromkeys([sentence, *sentence.split("; ")]):
                yield Saying(part, said.text, True, said)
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


def _is_on_subject(saying: Saying, order: str) -> bool:
    """Sharing most words is not enough: "edit test files" is not "edit generated files"."""
    written, spoken = subject(order), subject(saying.order)
    shared = len(written & spoken)
    if shared < 2:
        return bool(shared) and written == spoken and saying.is_lasting
    holds_rule = written <= spoken and 2 * shared >= len(spoken)
    is_in_rule = shared > 2 and len(spoken - written) <= shared // MANY_TERMS
    is_alike = shared >= max(MANY_TERMS, MOST * len(written), MOST * len(spoken))
    return holds_rule or (is_in_rule and len(written) <= MAX_RULE_TERMS) or is_alike


def _restates(saying: Saying, order: str) -> bool:
    return _is_on_subject(saying, order) and _agrees(saying, order)


def _rewords(saying: Saying, rule: Rule) -> bool:
    is_alike = saying.is_lasting and is_clearly_alike(rule, saying.order)
    return is_alike and is_statement(rule) and _agrees(saying, rule.text)


def _echoes(saying: Saying, rule: Rule) -> bool:
    """A looser likeness, which counts only if it comes in a second session."""
    is_alike = is_alike_in_context(rule, saying.order)
    return is_alike and is_statement(rule) and _agrees(saying, rule.text)


def _agrees(saying: Saying, order: str) -> bool:
    is_opposed = are_opposed(order, saying.order) or not is_same_way(order, saying.order)
    return not is_opposed and _agree_on_time(saying, order)


def _agree_on_time(saying: Saying, order: str) -> bool:
    times = [set(re.findall(r"\b(?:before|after)\b", one.lower())) for one in (order, saying.order)]
    return not all(times) or times[0] == times[1]


def _contradicts(saying: Saying, order: str) -> bool:
    if not saying.is_lasting or not are_opposed(order, saying.order):
        return False
    # "Don't run the tests" may be for the moment; "use npm, not pnpm" names a replacement.
    chosen = CHOICE.search(order)
    if chosen and CHOICE.search(saying.order):
        new = subject(saying.order) - subject(order)
        if banned(saying.order) & subject(chosen[1]) and len(new) <= 2:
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
