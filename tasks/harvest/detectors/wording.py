"""What a person's turn teaches: its key sentence, its cause, and the words for a finding.

A common lesson matches a theme in `data/detectors/themes.toml`. Any other keeps the person's words.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Self

import msgspec
from msgspec import Struct

from rowen.data import DATA
from rowen.schemas.findings import Scope
from rowen.tasks.harvest.detectors.quoting import QUOTE_CHARACTERS, digest
from rowen.tasks.harvest.detectors.turns import RULE_CUES, Turn, find_cues, normalised
from rowen.text import clip, one_line, printable
from rowen.text.similarity import terms

GAP = r"(?:\w+ ){0,4}"

SENTENCES_READ = 12
TITLE_CHARACTERS, ADVICE_CHARACTERS, CAUSE_CHARACTERS = 90, 200, 80
ORDER_CUES = RULE_CUES | {"order"}
SYMPTOM_CUES = frozenset({"persists", "regressed"})
# How much each cue marks a sentence as the one that carries the lesson.
CUE_WEIGHTS = {"henceforth": 6, "absolute": 5, "prefers": 5, "forbids": 4, "order": 3}
CUE_WEIGHTS |= dict.fromkeys(
    ("repeated", "blames", "redirects", "undo", "persists", "regressed", "faulty", "excess"), 1
)
PREAMBLE = re.compile(
    r"(?:(?:no+|nope|nah|wait|ok|okay|hmm+|ugh+|again|stop|remember|also|but|and|so|please"
    r"|I(?:'ve| have)? (?:already )?(?:told you|said)(?: (?:this|that|already|before))*)"
    r"(?:[,:;.!]+ *| [-–—] )|(?:please|but|and|also) |no (?=use |don))+",
    re.IGNORECASE,
)
IMPERATIVE = re.compile(
    r"(?:use|keep|run|ask|put|write|prefer|check|make sure|follow|do not|don['’]?t|never|always"
    r"|avoid|stop|from now on)\b(?!.*\?)",
    re.IGNORECASE,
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


class Theme(Struct, forbid_unknown_fields=True, kw_only=True, frozen=True):
    """The data file explains the fields."""

    cause: str
    signs: tuple[str, ...]
    unless: tuple[str, ...] = ()
    symptom: bool = False
    rejects: tuple[str, ...] = ()
    title: str
    how_to_apply: str


@cache
def themes() -> list[Theme]:
    table = tomllib.loads((DATA / "detectors" / "themes.toml").read_text(encoding="utf-8"))
    return msgspec.convert(table["theme"], list[Theme])


def _matching_theme(sentence: str, allow_symptoms: bool) -> Theme | None:
    # The closing mark lets a sign ask for the end of a sentence.
    words = normalised(f"{sentence} .")
    for theme in themes():
        is_allowed = allow_symptoms or not theme.symptom
        if is_allowed and _has_phrase(theme.signs, words) and not _has_phrase(theme.unless, words):
            return theme
    return None


def _has_phrase(phrases: tuple[str, ...], words: str) -> bool:
    return bool(phrases and _phrase_pattern(phrases).search(words))


@cache
def _phrase_pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f" (?:{'|'.join(phrases).replace('GAP', GAP)})(?= )")


@dataclass(frozen=True)
class Lesson:
    quote: str
    cause: str
    title: str
    how_to_apply: str
    scope: Scope
    is_order: bool
    """The person said what to do, and not only what was wrong."""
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
    if key and "one_off" in key.cues and not turn.is_standing:
        return _in_own_words(turn, key, sentences, is_one_off=True)
    # A rule in the person's own words outranks a theme that another sentence touches on.
    has_rule = bool(key and key.cues & RULE_CUES)
    for sentence in ranked[: ranked.index(key) + 1] if key and has_rule else ranked:
        if theme := _matching_theme(sentence.text, allow_symptoms=not has_rule):
            return from_theme(theme, sentence)
    if not key or (not key.weight and (turn.pastes or key.text.endswith(":"))):
        return None
    return _in_own_words(turn, key, sentences, is_one_off=False)


def from_theme(theme: Theme, sentence: Sentence) -> Lesson:
    advice = theme.how_to_apply
    # A theme is general, so an order keeps the particulars that the person gave it.
    if sentence.is_order:
        advice += f" The user said: “{without_preamble(sentence.text)}”"
    text = sentence.text
    return Lesson(text, theme.cause, theme.title, advice, "project", not theme.symptom, text)


def _in_own_words(turn: Turn, key: Sentence, sentences: list[Sentence], is_one_off: bool) -> Lesson:
    # "Don't use npm. Use pnpm." is one instruction.
    orders = [sentence.text for sentence in sentences if sentence.is_order]
    instruction = " ".join(orders) if key.is_order and len(orders) == 2 else key.text
    # A short turn reads best whole.
    is_short = len(turn.prompt.text) <= ADVICE_CHARACTERS and not turn.pastes
    is_symptom = key.cues & SYMPTOM_CUES and not key.is_order and not turn.is_standing
    scope: Scope = "machine" if "machine" in key.cues else "project"
    lead = "The agent has to be told" if key.is_order else "The user objects"
    return Lesson(
        turn.prompt.text.strip() if is_short else key.text,
        _make_cause(
            "once" if is_one_off else "said",
            _instruction_key(instruction) or _instruction_key(key.text),
        ),
        f"{lead}: “{clip(without_preamble(instruction), TITLE_CHARACTERS)}”",
        as_advice(
            without_preamble(turn.prompt.text if is_short and not key.is_order else instruction)
        ),
        "task" if is_one_off or is_symptom else scope,
        key.is_order,
        key.text,
    )


def _make_cause(kind: str, key: str) -> str:
    if len(key) > CAUSE_CHARACTERS:
        key = f"{key[:CAUSE_CHARACTERS]} {digest(key)}"
    return f"{kind}:{key}"


def without_preamble(words: str) -> str:
    """A person's words on one line, without the "No, wait," that led up to them."""
    words = printable(one_line(words))
    preamble = PREAMBLE.match(words)
    return clip(words[preamble.end() if preamble else 0 :] or words, ADVICE_CHARACTERS)


def as_advice(said: str) -> str:
    if not IMPERATIVE.match(said):
        return f"Keep to what the user said: “{said}”"
    return said[0].upper() + said[1:] + ("" if said[-1] in ".!…" else ".")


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
