"""What a turn teaches: its key sentence, its cause, and words for a finding."""

import re
from dataclasses import dataclass

from rowen.schemas.findings import Scope
from rowen.tasks.harvest.detectors.cues import cues_in
from rowen.tasks.harvest.detectors.gist import gist_of
from rowen.tasks.harvest.detectors.quoting import QUOTE_CHARACTERS, digest, line_at
from rowen.tasks.harvest.detectors.themes import theme_of
from rowen.tasks.harvest.detectors.turns import RULE_CUES, Turn
from rowen.text import clip, one_line, printable

SENTENCES_READ = 12
TITLE_CHARACTERS, ADVICE_CHARACTERS, CAUSE_CHARACTERS = 90, 200, 80
ORDER_CUES = RULE_CUES | {"order"}
STANDING_CUES = frozenset({"henceforth", "absolute", "repeated"})
# How much each cue marks a sentence as the one that carries the lesson.
SALIENCE = {"henceforth": 6, "absolute": 5, "prefers": 5, "forbids": 4, "order": 3} | dict.fromkeys(
    ("repeated", "blames", "redirects", "undo", "persists", "regressed", "faulty", "excess"), 1
)
PREAMBLE = re.compile(
    r"(?:(?:no+|nope|nah|wait|ok|okay|hmm+|ugh+|again|stop|remember|also|but|and|so|please"
    r"|I(?:'ve| have)? (?:already )?(?:told you|said)(?: (?:this|that|already|before))*)"
    r"(?:[,:;.!]+ *| [-–—] )|(?:please|but|and|also) )+",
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
    is_standing: bool = False
    is_order: bool = False
    """The person said what to do, and not only what was wrong."""


def lesson_of(turn: Turn) -> Lesson:
    """Depends on the turn's words alone, so that later events cannot change its cause."""
    cues = {
        sentence: cues_in(sentence, "anywhere") | cues_in(sentence, "sentence")
        for sentence in (s[:QUOTE_CHARACTERS] for s in turn.sentences[:SENTENCES_READ])
    }
    ranked = sorted(cues, key=lambda sentence: -sum(SALIENCE.get(c, 0) for c in cues[sentence]))
    key = next(filter(gist_of, ranked), None)
    is_standing = bool(turn.cues & STANDING_CUES)
    is_order = key is not None and bool(cues[key] & ORDER_CUES)
    is_one_off = key is not None and "one_off" in cues[key] and not is_standing
    for sentence in [] if is_one_off else ranked:
        if theme := theme_of(sentence, allow_symptoms=not cues[ranked[0]] & RULE_CUES):
            # A theme is general, so a rule keeps the particulars that the person gave it.
            said = f" The user said: “{as_said(sentence)}”" if cues[sentence] & ORDER_CUES else ""
            advice = theme.how_to_apply + said
            return Lesson(
                sentence,
                theme.cause,
                theme.title,
                advice,
                "project",
                is_standing,
                not theme.symptom,
            )
        if sentence == key and cues[key] & RULE_CUES:
            break
    if key is None:
        return wordless(turn)
    # "Don't use npm. Use pnpm." is one instruction.
    orders = [sentence for sentence in cues if cues[sentence] & ORDER_CUES]
    instruction = " ".join(orders) if is_order and len(orders) == 2 else key
    scope: Scope = "machine" if "machine" in cues[key] else "project"
    is_symptom = not is_order and not is_standing and cues[key] & {"persists", "regressed"}
    said = as_said(instruction)
    return Lesson(
        key,
        cause_of("once" if is_one_off else "said", gist_of(instruction)),
        f"{'The agent has to be told' if is_order else 'The user objects'}: "
        f"“{clip(said, TITLE_CHARACTERS)}”",
        as_advice(said),
        "task" if is_one_off or is_symptom else scope,
        is_standing,
        is_order,
    )


def wordless(turn: Turn) -> Lesson:
    """A bare "no", or a pasted log: there is no lesson to share with another session."""
    return Lesson(
        line_at(turn.prompt.text),
        f"unexplained:{digest(turn.prompt.event_id)}",
        "The user turns work down" if turn.sentences else "The user pastes a failure back",
        "Check that the work does what was asked before you hand it over.",
        "task",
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
