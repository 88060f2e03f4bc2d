"""What a turn objects to or asks for: its key sentence, its cause, and the words for a finding."""

import re
from dataclasses import dataclass
from typing import Self

from rowen.schemas.findings import Scope
from rowen.tasks.harvest.detectors.quoting import QUOTE_CHARACTERS, digest
from rowen.tasks.harvest.detectors.turns import RULE_CUES, Turn, find_cues, normalised
from rowen.text import clip
from rowen.text.rules import Rule, lasting_order, order_line, without_preamble
from rowen.text.similarity import terms

SENTENCES_READ = 12
TITLE_CHARACTERS, ADVICE_CHARACTERS, CAUSE_CHARACTERS = 90, 200, 80
ORDER_CUES = RULE_CUES | {"order"}
SYMPTOM_CUES = frozenset({"persists", "regressed"})
# How much each cue marks a sentence as the one that carries the lesson.
CUE_WEIGHTS = {"henceforth": 6, "absolute": 5, "prefers": 5, "forbids": 4, "order": 3}
CUE_WEIGHTS |= dict.fromkeys(
    ("repeated", "blames", "redirects", "undo", "persists", "regressed", "faulty", "excess"), 1
)
# Phrases around an instruction that are no part of it, such as "I told you".
FRAMING = re.compile(
    r" (?:(?:i|ive|we) (?:\w+ ){0,2}(?:told you|said|asked you)(?: this| that)?(?: before| to)?"
    r"|(?:this is )?the \w+ time|how many times (?:\w+ ){1,5}you|from now on|going forward"
    r"|thats (?:wrong|not right)|make sure|in (?:the )?future|next time|for now"
    # "No comments" forbids them, but "no use pnpm" only lacks a comma.
    r"|no(?= (?:use|do|dont|never|not|just|please|i|we|you|it|its|that|thats|this|the|lets|keep"
    r"|run|put|revert|remove|undo|always|stop|wait) ))(?= )"
)
CLAUSE_END = re.compile(r" (?:[,.;:!?()—–]|but|(?=(?:not|never) \w+ [,.;!]))(?= |\w)")
REASON = re.compile(r" (?:because|since|otherwise) .*")
NEGATION = re.compile(
    r" (?:do not|dont|never|not|no(?= \w)|stop(?= \w+ing)|avoid|shouldnt|instead of|rather than)"
    r"(?= )"
)
# `terms` drops these, but "lint before tests" and "lint after tests" are different rules.
RELATION = re.compile(r" (not|before|after|over|than|into|from|on|off|with|without)(?= )")
CHOICE = re.compile(
    r"(?:\A| (?:we|you|to|repo|project|always|please|just|only|should|must|no))"
    r" (?:uses?|prefer|switch to|stick (?:to|with)) (.+?)(?= not | over | instead | \Z)"
)
FILLER = frozenset(
    terms(
        """no nope wait stop again already always ever remember told said ok okay hey oh hmm really
        actually only now still need must want use using instead wrong repo repository project
        codebase code base thanks thats its im youre ive id yeah yes well sure think like maybe
        thing things something anything everything way"""
    )
)
# Words of complaint that fit any subject.
VAGUE = frozenset(
    terms(
        """not dont doesnt didnt isnt wont cant work ask mean meant try right correct good bad fix
        broke broken break go doing done happen twice time same see look make sense sure undo
        revert back change quite nothing keep mistake missed forgot listen"""
    )
) | {"before", "with", "on"}


@dataclass(frozen=True)
class Lesson:
    quote: str
    cause: str
    how_to_apply: str
    scope: Scope
    is_clean: bool
    """Whether `how_to_apply` is an order that is fit to tell."""
    sentence: str
    """The part of the quote that carries the lesson."""


@dataclass(frozen=True)
class Sentence:
    text: str
    cues: set[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text[:QUOTE_CHARACTERS]
        return cls(text, find_cues(text, "anywhere", "sentence"))

    @property
    def weight(self) -> int:
        return sum(CUE_WEIGHTS.get(cue, 0) for cue in self.cues)

    @property
    def is_order(self) -> bool:
        return bool(self.cues & ORDER_CUES) and not self.text.lower().startswith(("why", "but why"))


def stated_lesson(turn: Turn) -> Lesson | None:
    """None for a bare "no" or a pasted log. Later events cannot change the result."""
    sentences = [Sentence.parse(text) for text in turn.sentences[:SENTENCES_READ]]
    ranked = sorted(sentences, key=lambda sentence: -sentence.weight)
    key = next((sentence for sentence in ranked if _instruction_key(sentence.text)), None)
    if not key or (not key.weight and (turn.pastes or key.text.endswith(":"))):
        return None
    # "Don't use npm. Use pnpm." is one instruction.
    orders = [sentence.text for sentence in sentences if sentence.is_order]
    parts = orders if key.is_order and len(orders) == 2 else [key.text]
    lines = list(filter(None, map(lasting_order, parts)))
    is_clean = len(lines) == len(parts) and turn.is_brief
    is_one_off = "one_off" in key.cues and not turn.is_standing
    is_symptom = key.cues & SYMPTOM_CUES and not key.is_order and not turn.is_standing
    said = " ".join(parts)
    return Lesson(
        _quote(turn, key.text),
        _make_cause(
            "once" if is_one_off else "said", _instruction_key(said) or _instruction_key(key.text)
        ),
        " ".join(lines) if is_clean else as_advice(said),
        "task" if is_one_off or is_symptom else _scope(key.text),
        is_clean,
        key.text,
    )


def rule_lesson(turn: Turn, rule: Rule) -> Lesson:
    cause = _make_cause("said", _instruction_key(rule.line) or digest(rule.line.lower()))
    quote = _quote(turn, rule.sentence[:QUOTE_CHARACTERS])
    return Lesson(quote, cause, rule.line, _scope(rule.sentence), True, rule.sentence)


def _quote(turn: Turn, sentence: str) -> str:
    """A short turn reads best whole."""
    is_short = len(turn.prompt.text) <= ADVICE_CHARACTERS and not turn.pastes
    return turn.prompt.text.strip() if is_short else sentence


def _scope(sentence: str) -> Scope:
    return "machine" if "machine" in find_cues(sentence, "sentence") else "project"


def _make_cause(kind: str, key: str) -> str:
    if len(key) > CAUSE_CHARACTERS:
        key = f"{key[:CAUSE_CHARACTERS]} {digest(key)}"
    return f"{kind}:{key}"


def as_advice(said: str) -> str:
    """Any words of a person's, as they would be put to an agent."""
    words = clip(without_preamble(said), ADVICE_CHARACTERS)
    return order_line(said) or f"Keep to what the user said: “{words}”"


def as_title(said: str) -> str:
    return clip(order_line(said) or without_preamble(said), TITLE_CHARACTERS)


def _instruction_key(instruction: str) -> str:
    """A key that an instruction's rewordings share, and its opposite does not.

    It is empty when the words name no subject, as in "no, that's wrong".
    """
    clauses = [
        NEGATION.sub(" not", f" {REASON.sub('', clause).strip()} ")
        for clause in CLAUSE_END.split(FRAMING.sub(" ,", normalised(f"{instruction} .")))
    ]
    # "Use pnpm", "use pnpm, not npm" and "don't use npm, use pnpm" are one rule.
    choices = [
        chosen
        for clause in clauses
        if (choice := CHOICE.search(clause))
        and " not " not in clause[: choice.start(1)]
        and (chosen := _clause_key(choice[1]))
    ]
    if choices:
        return "use " + ", ".join(sorted(set(choices)))
    key = ", ".join(sorted(set(filter(None, map(_clause_key, clauses)))))
    return "" if set(key.replace(",", "").split()) <= VAGUE else key


def _clause_key(clause: str) -> str:
    """A clause's stems, in order, with the small words that give it a direction."""
    parts = RELATION.split(f" {clause} ")
    words = [
        word
        for at, part in enumerate(parts)
        for word in ([part] if at % 2 else content_terms(part))
    ]
    return " ".join(words) if any(map(content_terms, parts[::2])) else ""


def content_terms(text: str) -> list[str]:
    return [term for term in terms(text) if term not in FILLER]
