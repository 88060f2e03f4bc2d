"""Choosing the advice: the open findings that tell an agent something new, within a budget."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from rowen.feed.text import advice_line, lines_that_fit
from rowen.findings.hints import choose_hints
from rowen.findings.suggestions import rank_suggestions
from rowen.findings.written_rules import WrittenRules
from rowen.register.selection import (
    latest_verdicts,
    mendings_by_finding,
    open_findings,
    project_directories,
)
from rowen.register.store import Connection
from rowen.schemas.findings import EVERYWHERE, LESSON_CLASSES
from rowen.schemas.views import (
    Advice,
    Choice,
    FindingView,
    Hint,
    Mending,
    OpenFinding,
    Selection,
    Verdict,
)
from rowen.text import counted
from rowen.text.polarity import are_opposed, say_the_same

QUIET_SESSIONS_TO_EXPIRE = 30
TAUGHT_BY_PEOPLE = (*LESSON_CLASSES, "compact-delta")
# To state a rule outright counts for as much as asking for it in this many more sessions.
STATED_WEIGHT = 2
# Far more than any budget holds. Only these are compared with each other, pair by pair.
MAX_COMPARED = 150
NO_ROOM = "others matter more, and fill the budget"


def select(db: Connection, tokens: int) -> Selection:
    """Choose among the register's open findings, given their projects' rule files."""
    findings, directories = open_findings(db), project_directories(db)
    projects = {*directories, *(finding.project for finding in findings)}
    rules = {name: WrittenRules(directories.get(name, [name])) for name in projects}
    return choose(findings, rules, tokens, latest_verdicts(db), mendings_by_finding(db))


def choose(
    findings: Iterable[OpenFinding],
    rules: Mapping[str, WrittenRules],
    tokens: int,
    verdicts: Sequence[Verdict] = (),
    mendings: Mapping[str, Sequence[Mending]] | None = None,
) -> Selection:
    """Each project is told its own findings, and those that hold everywhere."""
    ordered = sorted(findings, key=importance)
    choices: dict[str, Choice] = {}
    fit: dict[str, list[OpenFinding]] = defaultdict(list, {name: [] for name in rules})
    hints: list[Hint] = []
    only_hinted: list[OpenFinding] = []
    for finding in ordered:
        mended = (mendings or {}).get(finding.id, ())
        own_hints = choose_hints(finding, mended, rules.get(finding.project, WrittenRules(())))
        hints += own_hints
        if own_hints and precedence(finding) == 2:
            only_hinted.append(finding)
        elif reason := _why_unfit(finding):
            choices[finding.id] = Choice(finding.id, None, reason)
        else:
            fit[finding.project].append(finding)
    advice: list[Advice] = []
    shared = fit.get(EVERYWHERE, [])
    for project, own in sorted(fit.items()):
        offered = own if project == EVERYWHERE else sorted([*shared, *own], key=importance)
        made, lines = _choose_for_project(offered, rules.get(project, WrittenRules(())), tokens)
        advice += (
            Advice(finding_id, project, "start", line, rank)
            for rank, (finding_id, line) in enumerate(lines.items(), 1)
        )
        choices |= {finding.id: made[finding.id] for finding in own}
        told = (finding for finding in own if finding.id in lines)
        for rank, finding in enumerate(told, 1):
            choices[finding.id].rank = rank
    choices |= _hinted_choices(only_hinted, ordered, choices, rules)
    rank_suggestions([one for one in ordered if _is_guess(one)], ordered, choices, rules, verdicts)
    advice = _with_hints(advice, hints)
    return Selection([choices[finding_id] for finding_id in sorted(choices)], advice, hints)


def _hinted_choices(
    hinted: Sequence[OpenFinding],
    findings: Sequence[OpenFinding],
    choices: Mapping[str, Choice],
    rules: Mapping[str, WrittenRules],
) -> dict[str, Choice]:
    """They rank after what their project is told at the start."""
    told = Counter(one.project for one in findings if one.id in choices and choices[one.id].rank)
    made = {}
    for finding in hinted:
        told[finding.project] += 1
        reason = f"when its error comes again; seen in {counted(finding.sessions, 'session')}"
        made[finding.id] = Choice(finding.id, told[finding.project], reason, is_only_hinted=True)
        # It is hinted all the same, since the error shows that the file was not heeded.
        if path := rules.get(finding.project, WrittenRules(())).file_with(finding.advice):
            made[finding.id].written_in = str(path)
    return made


def _with_hints(advice: Sequence[Advice], hints: Sequence[Hint]) -> list[Advice]:
    told, after_errors = Counter(one.project for one in advice), []
    lines = dict.fromkeys((hint.finding_id, hint.project, hint.text) for hint in hints)
    for finding_id, project, text in lines:
        told[project] += 1
        after_errors.append(Advice(finding_id, project, "error", text, told[project]))
    return sorted([*advice, *after_errors], key=lambda one: (one.project, one.rank))


def _choose_for_project(
    offered: Sequence[OpenFinding], rules: WrittenRules, tokens: int
) -> tuple[dict[str, Choice], dict[str, str]]:
    """A choice for each finding, as yet without its rank, and the lines that are told."""
    choices = {finding.id: Choice(finding.id, None, NO_ROOM) for finding in offered}
    compared = offered[:MAX_COMPARED]
    lessons = [one for one in compared if precedence(one) < 2]
    kept: list[OpenFinding] = []
    for finding in compared:
        choice = choices[finding.id]
        if written := rules.opposite_of(finding.rule):
            conflict = f"{written.path.name} says the opposite: “{written.text}”"
            choice.conflict = None if conflict in finding.kept_despite else conflict
        if later := _reverser(finding, lessons if precedence(finding) < 2 else ()):
            choice.reversed_by = later.id
            choice.reason = f"a person has since said the opposite, in {later.id}"
            # Only a project's own choices are kept, so its lesson shows that it overrules.
            is_exception = finding.project == EVERYWHERE and later.tier != "human-reviewed"
            if _is_disputed(finding, later) and not is_exception:
                choice.conflict = f"{later.id} came later, and says: “{later.advice}”"
            elif is_exception or _is_disputed(later, finding):
                choices[later.id].conflict = f"{finding.id} says the opposite: “{finding.advice}”"
        elif not written and (path := rules.file_with(finding.rule)):
            choice.reason, choice.written_in = f"{path.name} already says it", str(path)
        elif twin := next((one for one in kept if say_the_same(one.rule, finding.rule)), None):
            choice.reason = f"{twin.id} says the same"
        else:
            kept.append(finding)
    lines = lines_that_fit({finding.id: advice_line(finding.advice) for finding in kept}, tokens)
    for finding in kept:
        if finding.id in lines:
            choices[finding.id].reason = _why_told(finding)
    return choices, lines


def _reverser(finding: OpenFinding, lessons: Iterable[OpenFinding]) -> OpenFinding | None:
    """The latest word wins."""
    later = (one for one in lessons if _last_said(one) > _last_said(finding))
    opposed = (
        one for one in later if one.id in finding.opposites or are_opposed(one.rule, finding.rule)
    )
    return max(opposed, key=_last_said, default=None)


def _last_said(finding: OpenFinding) -> datetime:
    return max(finding.last_seen or datetime.min, finding.decided_at or datetime.min)


def _is_disputed(finding: OpenFinding, other: OpenFinding) -> bool:
    """Whether a person promoted a finding before the register had the other's latest word."""
    news = max(other.created_at, _last_said(other))
    return finding.tier == "human-reviewed" and news > (finding.decided_at or datetime.min)


def importance(finding: OpenFinding) -> tuple[int, int, int, str]:
    """Lowest first: by how often and how firmly it was said, and never by how recently."""
    weight = finding.sessions + STATED_WEIGHT * finding.is_stated
    return precedence(finding), -weight, -finding.tally, finding.id


def precedence(finding: OpenFinding | FindingView) -> int:
    if finding.tier == "human-reviewed":
        return 0
    return 1 if finding.class_ in TAUGHT_BY_PEOPLE else 2


def _why_unfit(finding: OpenFinding) -> str | None:
    if finding.class_ == "injection-attempt":
        return "text that tried to instruct an agent is never repeated to one"
    if finding.tier == "human-reviewed":
        return None
    if finding.scope == "task":
        return "it held for one task only"
    if _is_guess(finding):
        return "it may be a lesson, and waits for a person to say so"
    if not finding.instructive:
        return "a note would not prevent it"
    if _is_seen_too_little(finding):
        return "seen in one session, and not promoted"
    # A lesson that is told and kept is never said again, so silence cannot expire one.
    if precedence(finding) == 2 and finding.quiet_sessions >= QUIET_SESSIONS_TO_EXPIRE:
        return f"not seen in the last {finding.quiet_sessions} sessions"
    return None


def _is_guess(finding: OpenFinding) -> bool:
    """Whether it is a person's words, with too little to show that they should be told."""
    if precedence(finding) != 1 or finding.scope == "task":
        return False
    return not finding.instructive or _is_seen_too_little(finding)


def _is_seen_too_little(finding: OpenFinding) -> bool:
    if finding.sessions > 1 or (finding.is_stated and finding.class_ in LESSON_CLASSES):
        return False
    # That a summary left something out does not show that it holds in other sessions.
    return finding.tier == "automatic" or finding.class_ == "compact-delta"


def _why_told(finding: OpenFinding) -> str:
    if finding.tier == "human-reviewed" and not finding.tally:
        return "a person wrote it"
    said = "a person stated it as a rule" if finding.is_stated else "a person said it"
    grounds = ("promoted by a person", said, "a note can prevent it")
    return f"{grounds[precedence(finding)]}; seen in {counted(finding.sessions, 'session')}"
