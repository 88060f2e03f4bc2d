"""What a turn teaches: its key sentence, its cause, and words for a finding."""

import re
from dataclasses import dataclass
from typing import Self

from rowen.schemas.findings import Scope
from rowen.tasks.harvest.detectors.cues import cues_in
from rowen.tasks.harvest.detectors.gist import gist_of
from rowen.tasks.harvest.detectors.quoting import QUOTE_CHARACTERS, digest
from rowen.tasks.harvest.detectors.themes import Theme, theme_of
from rowen.tasks.harvest.detectors.turns import RULE_CUES, Turn
from rowen.text import clip, one_line, printable

SENTENCES_READ = 12
TITLE_CHARACTERS, ADVICE_CHARACTERS, CAUSE_CHARACTERS = 90, 200, 80
ORDER_CUES = RULE_CUES | {"order"}
SYMPTOM_CUES = frozenset({"persists", "regressed"})
# How much each cue marks a sentence as the one that carries the lesson.
SALIENCE = {"henceforth": 6, "absolute": 5, "prefers": 5, "forbids": 4, "order": 3} | dict.fromkeys(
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
    def of(cls, text: str) -> Self:
        text = text[:QUOTE_CHARACTERS]
        return cls(text, cues_in(text, "anywhere", "sentence"))

    @property
    def salience(self) -> int:
        return sum(SALIENCE.get(cue, 0) for cue in self.cues)

    @property
    def is_order(self) -> bool:
        return bool(self.cues & ORDER_CUES) and not self.text.lower().startswith(("why", "but why"))


def stated_lesson(turn: Turn) -> Lesson | None:
    """None for a bare "no" or a pasted log. Later events cannot change the result."""
    sentences = [Sentence.of(text) for text in turn.sentences[:SENTENCES_READ]]
    ranked = sorted(sentences, key=lambda sentence: -sentence.salience)
    key = next((sentence for sentence in ranked if gist_of(sentence.text)), None)
    if key and "one_off" in key.cues and not turn.is_standing:
        return in_own_words(turn, key, sentences, is_one_off=True)
    # A rule in the person's own words outranks a theme that another sentence touches on.
    has_rule = bool(key and key.cues & RULE_CUES)
    for sentence in ranked[: ranked.index(key) + 1] if key and has_rule else ranked:
        if theme := theme_of(sentence.text, allow_symptoms=not has_rule):
            return from_theme(theme, sentence)
    if not key or (not key.salience and (turn.pastes or key.text.endswith(":"))):
        return None
    return in_own_words(turn, key, sentences, is_one_off=False)


def from_theme(theme: Theme, sentence: Sentence) -> Lesson:
    advice = theme.how_to_apply
    # A theme is general, so an order keeps the particulars that the person gave it.
    if sentence.is_order:
        advice += f" The user said: “{as_said(sentence.text)}”"
    text = sentence.text
    return Lesson(text, theme.cause, theme.title, advice, "project", not theme.symptom, text)


def in_own_words(turn: Turn, key: Sentence, sentences: list[Sentence], is_one_off: bool) -> Lesson:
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
        cause_of("once" if is_one_off else "said", gist_of(instruction) or gist_of(key.text)),
        f"{lead}: “{clip(as_said(instruction), TITLE_CHARACTERS)}”",
        as_advice(as_said(turn.prompt.text if is_short and not key.is_order else instruction)),
        "task" if is_one_off or is_symptom else scope,
        key.is_order,
        key.text,
    )


def cause_of(kind: str, gist: str) -> str:
    if len(gist) > CAUSE_CHARACTERS:
        gist = f"{gist[:CAUSE_CHARACTERS]} {digest(gist)}"
    return f"{kind}:{gist}"


def as_said(words: str) -> str:
    """A person's words on one line, without the "No, wait," that led up to them."""
    words = printable(one_line(words))
    preamble = PREAMBLE.match(words)
    return clip(words[preamble.end() if preamble else 0 :] or words, ADVICE_CHARACTERS)


def as_advice(said: str) -> str:
    if not IMPERATIVE.match(said):
        return f"Keep to what the user said: “{said}”"
    return said[0].upper() + said[1:] + ("" if said[-1] in ".!…" else ".")
