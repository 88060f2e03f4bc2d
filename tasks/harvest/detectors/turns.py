"""A person's turns, with what the agent did around each, and the cue phrases in them.

The phrases are in `data/detectors/cues.toml`.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from rowen.data import DATA
from rowen.schemas.events import Event
from rowen.schemas.lineage import Lineage
from rowen.text.rules import Rule, stated_rule
from rowen.text.sentences import BRIEF_CHARACTERS, UNSPACED, own_sentences
from rowen.text.similarity import terms

# People say what they think at the start of a turn, or after what they pasted.
HEAD_CHARACTERS, TAIL_CHARACTERS = 500, 200
LOG_CHARACTERS = 1000
TYPED_SHARE = 0.7
RULE_CUES = frozenset({"henceforth", "absolute", "prefers", "forbids"})
RULES_REMEMBERED = 30
MACHINE_FAILURE = re.compile(
    r"(?:Error|Exception|error|fatal|panic|failed)(?:\b ?[:\[]| TS\d)"
    r"|Traceback|FAIL|ERR(?:OR\b|[!_])"
    r"|Uncaught |Failed to |exit (?:code|status) [1-9]|command not found|\.\w{1,5}:\d+:\d+:"
)

# The dots in `.env` and `config.yaml` end no sentence.
WORD_OR_MARK = re.compile(r"\w+|\.(?![\w/\\])|[^\w\s.*_`\"“”]")


@dataclass(frozen=True)
class Turn:
    prompt: Event
    before: Sequence[Event]
    """What happened since the person last got a response."""
    after: Sequence[Event]
    """What has happened since, up to the person's next turn."""
    is_opening: bool
    follows_changes: bool
    """Whether the agent has changed any file in the conversation so far."""
    earlier_rules: Sequence["Turn"]
    """The earlier turns that forbid or prescribe something."""

    @cached_property
    def sentences(self) -> list[str]:
        return own_sentences(_said(self.prompt))

    @cached_property
    def rule(self) -> Rule | None:
        return stated_rule(self.prompt.text, self.sentences)

    @cached_property
    def words(self) -> str:
        text = "\n".join(self.sentences)
        if len(text) <= HEAD_CHARACTERS + TAIL_CHARACTERS:
            return text
        return f"{text[:HEAD_CHARACTERS]} … {text[-TAIL_CHARACTERS:]}"

    @cached_property
    def cues(self) -> set[str]:
        opens = {f"opens_{name}" for name in find_cues(self.words[:80], "opens")}
        return opens | find_cues(self.words, "anywhere")

    @property
    def is_brief(self) -> bool:
        return len(self.words) <= BRIEF_CHARACTERS

    @property
    def pastes(self) -> bool:
        return sum(map(len, self.sentences)) < TYPED_SHARE * len(_said(self.prompt))

    @cached_property
    def shows_failure(self) -> bool:
        """Whether the turn holds a program's own report of an error."""
        text = self.prompt.text
        return bool(MACHINE_FAILURE.search(f"{text[:LOG_CHARACTERS]}\n{text[-LOG_CHARACTERS:]}"))

    @property
    def is_standing(self) -> bool:
        """Whether the person states a rule for good, or says that this has happened before.

        In a long turn "always" and "never" usually describe the program that is wanted.
        """
        wanted = {"henceforth", "repeated", "absolute"} if self.is_brief else {"henceforth"}
        return bool(self.cues & wanted) or ("repeated" in self.cues and not self.is_opening)

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.words))

    @cached_property
    def stop(self) -> Event | None:
        """The rejection or interruption just before this turn."""
        for event in reversed(self.before):
            if event.kind in ("rejection", "interruption"):
                return event
            if event.kind in ("reply", "tool_call"):
                break
        return None


def split_turns(lineage: Lineage) -> list[Turn]:
    main = list(_conversation(lineage))
    opens = ("prompt", "notice")
    starts = [at for at, event in enumerate(main) if event.kind in opens]
    first_act = next((at for at, event in enumerate(main) if event.kind not in opens), len(main))
    first_change = next((at for at, event in enumerate(main) if is_change(event)), len(main))
    turns = []
    rules: tuple[Turn, ...] = ()
    before: Sequence[Event] = []
    for previous, at, following in zip([-1, *starts], starts, [*starts[1:], None], strict=False):
        before = main[previous + 1 : at] or before
        if lineage.is_typed_turn(main[at]):
            after = main[at + 1 : following]
            turn = Turn(main[at], before, after, at < first_act, at > first_change, rules)
            turns.append(turn)
            if turn.cues & RULE_CUES:
                rules = (*rules, turn)[-RULES_REMEMBERED:]
    return turns


def _conversation(lineage: Lineage) -> Iterator[Event]:
    """The main thread, less what was taken back, others' messages and bare commands."""
    is_taken_back = False
    for event in lineage.main:
        if event.kind == "prompt":
            is_taken_back = event.form != "imported" and not lineage.is_typed_turn(event)
        elif event.form == "rewind":
            is_taken_back = False
        is_bare = event.form == "command" and not _said(event)
        if not (is_taken_back or is_bare or event.form in ("rewind", "message")):
            yield event


def _said(prompt: Event) -> str:
    """A prompt's text, without the name of its slash command."""
    is_named = prompt.form == "command" and prompt.text.startswith("/")
    return prompt.text.partition(" ")[2] if is_named else prompt.text


def is_change(event: Event) -> bool:
    return event.kind == "tool_call" and event.action in ("edit", "write", "delegate")


def normalised(text: str) -> str:
    """The form in which text is matched. It starts like any later sentence, after a full stop.

    Patterns that start with a space are several times faster than those that start with `\\b`.
    """
    text = without_apostrophes(text.lower())
    text = text.replace("\n", " . ").replace("。", " . ").replace("，", ",")
    return f" . {' '.join(WORD_OR_MARK.findall(text))} "


def without_apostrophes(text: str) -> str:
    return text.replace("'", "").replace("’", "")


@cache
def _cue_patterns(group: str, is_spaced: bool) -> dict[str, re.Pattern[str]]:
    table = tomllib.loads((DATA / "detectors" / "cues.toml").read_text(encoding="utf-8"))
    start = r"\A \." if group == "opens" else ""
    compiled = {}
    for name, phrases in table[group].items():
        lines = phrases.strip().splitlines()
        forms = [" (?:{})(?= )".format("|".join(line for line in lines if line[0] != "~"))]
        if not is_spaced:
            forms += [f" ?(?:{line[1:]})" for line in lines if line[0] == "~"]
        compiled[name] = re.compile(f"{start}(?:{'|'.join(forms)})")
    return compiled


def find_cues(text: str, *groups: str) -> set[str]:
    """The names of the groups' cues that a text has."""
    if not text:
        return set()
    words = normalised(text)
    is_spaced = words.isascii() or not UNSPACED.search(words)
    return {
        name
        for group in groups
        for name, cue in _cue_patterns(group, is_spaced).items()
        if cue.search(words)
    }
