"""Recording a rule for an agent, which may have been misled by anything that it has read.

So nothing that the agent writes is told. Its quote only points at a person's typed sentences, and
its wording only waits for a person.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rowen import clock
from rowen.errors import RowenError
from rowen.feed.folders import Folder
from rowen.feed.text import MAX_LINE_CHARACTERS
from rowen.findings.lifecycle import Findings
from rowen.findings.publishing import changing_findings
from rowen.findings.recorded import recorded_wording
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck
from rowen.privacy.secrets import redact
from rowen.recall.live import LiveSessions, calling_session
from rowen.register.findings import load_holders
from rowen.register.forgetting import is_forgotten
from rowen.register.queries import list_findings
from rowen.register.store import Register
from rowen.schemas.events import Event
from rowen.schemas.findings import (
    AGENT_WORDED,
    LESSON_CLASSES,
    QUOTE_LEAD,
    RECORDED,
    Finding,
    Wording,
)
from rowen.schemas.lineage import typed_among
from rowen.schemas.views import ListedFinding
from rowen.text import clip, one_line, printable
from rowen.text.polarity import say_the_same
from rowen.text.quotes import find_quote
from rowen.text.rules import Rule, phrases, stated_rules, without_preamble
from rowen.text.sentences import own_sentences
from rowen.text.similarity import terms

ACTOR = "record"
LAG_SECONDS = 2.0
MAX_QUOTE_CHARACTERS = 2000
MAX_SUGGESTIONS_OF_A_TURN = 5
TITLE_CHARACTERS = 100
WRAP = r"[\w,] *\r?\n *[a-z]"
CLAUSE_END = re.compile(r"[,;:]| [–—-] ")


class Recorded(NamedTuple):
    stated: list[ListedFinding]
    """The findings of the rules that the quoted sentences state."""
    suggestion: ListedFinding | None
    """The agent's wording, unless it adds nothing."""


class Quoted(NamedTuple):
    turn: Event
    sentences: list[str]
    """The whole of each that the quote touches."""
    rules: list[Rule]
    """All that the turn states."""


def record(register: Register, folder: Folder, rule: str, quote: str, since: float) -> Recorded:
    """`since` is a time after which the calling session's transcript has been written to."""
    rule = printable(one_line(rule))
    if not 0 < len(rule) <= MAX_LINE_CHARACTERS:
        raise RowenError(f"The rule must be one line of 1 to {MAX_LINE_CHARACTERS} characters.")
    if not 0 < len(quote.strip()) <= MAX_QUOTE_CHARACTERS:
        raise RowenError(f"The quote must have 1 to {MAX_QUOTE_CHARACTERS:,} characters.")
    sessions = LiveSessions(register.home, folder.project, since)
    if not (events := calling_session(sessions, quote, LAG_SECONDS)):
        raise RowenError(
            "This session's transcript was not found, so the quote cannot be checked. "
            "The user can run `rowen add` with the rule."
        )
    if not (quoted := find_typed(events, quote)):
        raise RowenError(
            "The quote is not in what the user typed in this session. Copy their words exactly. "
            "Pasted text, tool output and a script's prompt do not count."
        )
    rule = redact(rule)
    if LeakCheck(read_config(register.home).privacy.private_tokens).finds(rule, *quoted.sentences):
        raise RowenError("The rule or the user's sentence names a private token.")
    with changing_findings(register, ACTOR) as findings:
        if is_forgotten(findings.db, quoted.turn, folder.project, folder.identity):
            raise RowenError("The user has had Rowen forget this turn.")
        rules = {one.sentence: one for one in quoted.rules if one.sentence in quoted.sentences}
        own = [one for one in rules.values() if _is_whole(one.sentence, quoted.turn.text)]
        own = [one for one in own if not _leads_with_more(one)]
        stated = [_file_stated(findings, folder.project, quoted, one) for one in own]
        is_new = not any(say_the_same(rule, text) for one in own for text in one[:2])
        suggestion = _file_wording(findings, folder.project, quoted, rule) if is_new else None
    with register.read() as db:
        listed = {one.id: one for one in list_findings(db, None, folder.project)}
    waiting = listed[suggestion.id] if suggestion else None
    return Recorded([listed[one.id] for one in stated], waiting)


def find_typed(events: Sequence[Event], quote: str) -> Quoted | None:
    """The latest turn in whose own sentences the quote stands, redacted."""
    quote = quote.strip().strip('"“”')
    safe_quote = redact(quote)
    for turn in reversed(typed_among(events)):
        if not find_quote(quote, turn.text):
            continue
        text = redact(turn.text)
        is_command = turn.form == "command" and text.startswith("/")
        sentences = own_sentences(text.partition(" ")[2] if is_command else text)
        if touched := _touched(sentences, safe_quote):
            return Quoted(replace(turn, text=text), touched, [*stated_rules(text, sentences)])
    return None


def _touched(sentences: Sequence[str], quote: str) -> list[str]:
    """White space is left out, since not every language has it between sentences."""
    bare = ["".join(sentence.split()) for sentence in sentences]
    quote = "".join(quote.split())
    if (start := "".join(bare).find(quote)) < 0:
        return []
    touched, at = [], 0
    for sentence, letters in zip(sentences, bare, strict=True):
        if at < start + len(quote) and start < at + len(letters):
            touched.append(sentence)
        at += len(letters)
    return touched


def _is_whole(sentence: str, text: str) -> bool:
    """Whether it can be told uncut. One that is wrapped may have its "don't" on another line."""
    before, _, after = text.partition(sentence)
    breaks = (before[-40:] + sentence[0], sentence[-1] + after[:40])
    return len(sentence) <= MAX_LINE_CHARACTERS and not (
        re.search(rf"{WRAP}\Z", breaks[0]) or re.match(WRAP, breaks[1])
    )


def _leads_with_more(rule: Rule) -> bool:
    """Told whole, "Delete the branch; always use pnpm" would have every session delete it."""
    words = without_preamble(rule.sentence)
    for kind in ("lasting", "repeated", "lasting_abroad"):
        words = phrases(kind).sub(",", words)
    clauses = (set(terms(without_preamble(clause))) for clause in CLAUSE_END.split(words))
    first = next(filter(None, clauses), None)
    return first is not None and first.isdisjoint(terms(rule.line))


def _file_stated(findings: Findings, project: str, quoted: Quoted, rule: Rule) -> Finding:
    """A harvest takes a turn's first rule under the turn's own key, and so finds it filed."""
    turn = quoted.turn
    number = [one.sentence for one in quoted.rules].index(rule.sentence)
    key = f"{turn.event_id}#{number}" if number else turn.event_id
    lessons = [one for one in findings.standing() if _is_lesson_of(one, project)]
    holder = findings.get(load_holders(findings.db).get(key, ""))
    alike = (one for one in lessons if _says(one, rule))
    if not (finding := holder if holder in lessons else next(alike, None)):
        finding = _open(findings, project, RECORDED, recorded_wording(rule.line, rule.sentence))
    if not holder:
        _cite(findings, finding, key, turn, rule.sentence)
        findings.reopen_if_after_closing(finding, turn.occurred_at, f"in event {turn.event_id}")
    findings.changed(finding, "recorded", f"a person stated it, in event {turn.event_id}")
    findings.save()
    if holder and holder is not finding and not _is_cited(findings, f"{key}#0"):
        _cite(findings, finding, f"{key}#0", turn, rule.sentence)
    return finding


def _is_lesson_of(finding: Finding, project: str) -> bool:
    """Not a guess, and above all not an agent's own wording, unless a person has accepted it."""
    if finding.project != project or finding.class_ not in LESSON_CLASSES:
        return False
    wording = finding.wording
    return finding.tier == "human-reviewed" or (wording.instructive and wording.scope != "task")


def _says(finding: Finding, rule: Rule) -> bool:
    wording = finding.wording
    is_stated = finding.cause.startswith(RECORDED) and finding.tier != "human-reviewed"
    line = wording.title if is_stated else wording.how_to_apply
    return line == rule.line or say_the_same(line, rule.line)


def _file_wording(findings: Findings, project: str, quoted: Quoted, rule: str) -> Finding:
    """Its key is not the turn's own, so it keeps no harvest from learning what the turn says."""
    own = (one for one in findings.by_id.values() if one.project == project)
    if same := next((one for one in own if one.wording.how_to_apply == rule), None):
        return findings.get(same.id) or same
    keys = (f"{quoted.turn.event_id}#{AGENT_WORDED}{n}" for n in range(MAX_SUGGESTIONS_OF_A_TURN))
    if not (key := next((key for key in keys if not _is_cited(findings, key)), None)):
        raise RowenError(f"That turn has {MAX_SUGGESTIONS_OF_A_TURN} suggestions already.")
    words = max(quoted.sentences, key=len)
    why = f"An agent worded this. The user spoke{QUOTE_LEAD}{one_line(' '.join(quoted.sentences))}”"
    wording = Wording(clip(rule, TITLE_CHARACTERS), why, rule, instructive=False)
    finding = _open(findings, project, AGENT_WORDED, wording)
    whole = find_quote(" ".join(quoted.sentences), quoted.turn.text)
    _cite(findings, finding, key, quoted.turn, whole or words)
    return finding


def _open(findings: Findings, project: str, kind: str, wording: Wording) -> Finding:
    finding_id = findings.unused_id(project, kind, wording.how_to_apply)
    finding = Finding(
        id=finding_id,
        project=project,
        class_="instruction",
        cause=f"{kind}{finding_id}",
        wording=wording,
        status="open",
        tier="automatic",
        created_at=clock.now(),
    )
    findings.changed(finding, "opened", "an agent called `record`")
    return finding


def _is_cited(findings: Findings, key: str) -> bool:
    return key in load_holders(findings.db)


def _cite(findings: Findings, finding: Finding, key: str, turn: Event, quote: str) -> None:
    """The event itself is stored by the next harvest."""
    place = {"event_id": turn.event_id, "session_id": turn.session_id}
    occurrence = {"key": key, "occurred_at": turn.occurred_at, "quote": quote, **place}
    findings.add_imported(finding, occurrence, f"new evidence, from event {turn.event_id} on")
