"""From a draft or an outdated rule to a proposal: its checks against the code, and its write."""

import hashlib
import re

from msgspec.structs import replace

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import edits
from rowen.files.edits import Splice, slug_of
from rowen.models.request import BadReply, ModelError, Request, as_data
from rowen.privacy.secrets import redact
from rowen.schemas.evolve import Proposal, Write
from rowen.schemas.evolve_replies import Draft, MergedEntry
from rowen.tasks.evolve.anchors import (
    GENERIC,
    Code,
    anchor_symbols,
    jaccard,
    names_in,
    parse_list,
    split_anchor,
)
from rowen.tasks.evolve.context import Plan, Progress
from rowen.tasks.evolve.distil import CitedDraft, Evidence
from rowen.tasks.evolve.project import GLOBAL, REFERENCES_FILE, Project, RuleFiles
from rowen.tasks.evolve.rules import (
    Rule,
    banned_in,
    count_words,
    insertion,
    live_rules,
    merged_entry,
    new_entry,
    parse_rules,
    plain,
    referring_to,
    retired_entry,
)

MIN_SHARED_ANCHORS = 2
REGISTER = "the register"
ALREADY_TOLD = "It is a promoted finding already, and the skill has no rule file to take it."


class EntryChanged(RowenError):
    """Someone edited the entry, or took its number, after the proposal was shown."""


@task
def find_retirements(project: Project) -> list[Plan]:
    """The rules whose anchors have all gone from the code."""
    return [
        Plan(_retirement(project, skill, rule))
        for skill in (*project.skill_names(), GLOBAL)
        for rule in RuleFiles(project).read_rules(skill)
        if rule.anchors
        and not any(project.code.find_anchor(anchor).found for anchor in rule.anchors)
        and not _rejected_before(project, _retirement_pattern(skill, rule))
    ]


def _retirement_pattern(skill: str, rule: Rule) -> str:
    """A long skill name is cut, so a digest keeps one rejection from covering another rule."""
    digest = hashlib.sha256(skill.encode()).hexdigest()[:4]
    return slug_of(f"retire {rule.kind} {rule.number} {digest} {skill}")


def _retirement(project: Project, skill: str, rule: Rule) -> Proposal:
    file = project.rule_file(skill)
    write = Write(
        operation="Retire",
        target=file,
        kind=rule.kind,
        before=rule.text,
        text=retired_entry(rule),
        related=referring_to(rule, RuleFiles(project).read(file)),
    )
    symbols = [split_anchor(anchor)[1] for anchor in rule.anchors]
    moved = [symbol for symbol in symbols if project.code.has_name(symbol)]
    return Proposal(
        pattern=_retirement_pattern(skill, rule),
        writes=[write],
        evidence=[f"{anchor} is gone" for anchor in rule.anchors],
        risk="medium" if moved else "low",
        risk_reason=f"The code may only have moved: {', '.join(moved)} occurs elsewhere."
        if moved
        else "The text stays in the file, and deleting the tag brings the rule back.",
        confidence="medium" if moved else "high",
        checks=[
            f"0 matches: {command}"
            for anchor in rule.anchors
            for command in project.code.find_anchor(anchor).commands
        ],
    )


@task
def plan_retirement(progress: Progress, retirement: Plan) -> Plan:
    return Plan(_check_writes(progress.files, retirement.proposal))


@task
def plan_draft(progress: Progress, cited: CitedDraft, asker: Asker) -> Plan:
    files, evidence = progress.files, cited.evidence
    draft = _clean_draft(files.project.code, cited.draft)
    entries = frozenset(each.entry.identity for each in evidence)
    proposal = _check_draft(files.project, draft, evidence)
    skills = _skills_in_use(draft, evidence) or _skills_for(files, draft)
    proposal = replace(proposal, writes=[_append_to(files, draft, skills[0])])
    if proposal.outcome != "proposed":
        return Plan(proposal, entries)
    try:
        writes = [_plan_write(files, draft, skill, asker) for skill in skills]
    except ModelError as error:
        blocked = replace(proposal, outcome="blocked", reason=str(error))
        return Plan(blocked, entries, problems=[f"{proposal.pattern} could not be merged: {error}"])
    if any(each.entry.source == "finding" for each in evidence):
        # Its finding is told already, so only a file has anything to gain.
        filed = [replace(write, told="") for write in writes if write.operation != "Promote"]
        if not filed:
            return Plan(replace(proposal, outcome="withheld", reason=ALREADY_TOLD), entries)
        writes = filed
    return Plan(_check_writes(files, replace(proposal, writes=writes)), entries)


def _skills_in_use(draft: Draft, evidence: list[Evidence]) -> list[str]:
    """Corrections are for the skill that they were made in, unless they hold beyond it."""
    used = {each.entry.skill for each in evidence}
    if "" in used or not used:
        return [skill for skill in used if skill and skill == draft.skill.strip()]
    is_general = len(used) > 1 or draft.skill.strip().upper() == GLOBAL
    return [GLOBAL if is_general else used.pop()]


def _clean_draft(code: Code, draft: Draft) -> Draft:
    """`draft` with only the anchors that should be in the project's own code."""
    outside = [name.strip("` ") for name in draft.outside_names]
    anchors = [
        _drop_wrong_hint(code, anchor)
        for anchor in parse_list(", ".join(draft.anchors))
        if split_anchor(anchor)[1] not in outside
    ]
    return draft.model_copy(update={"outside_names": outside, "anchors": anchors})


def _drop_wrong_hint(code: Code, anchor: str) -> str:
    """The model has not seen the code, so a path hint that leads nowhere is dropped."""
    symbol = split_anchor(anchor)[1]
    is_misplaced = not code.find_anchor(anchor).found and code.find_anchor(symbol).found
    return symbol if is_misplaced and not re.search(r"/[^/:]*\.\w+$", anchor) else anchor


def _check_draft(project: Project, draft: Draft, evidence: list[Evidence]) -> Proposal:
    """A proposal with no writes yet. It is withheld if it fails a check."""
    pattern = slug_of(draft.pattern or draft.title)
    checks: list[str] = []
    reason = _rejected_before(project, pattern) or _why_unsupported(draft, evidence)
    if not reason:
        checks, reason = _check_names(project.code, draft)
    is_thin = len(evidence) == 1 and evidence[0].type == "correction"
    return Proposal(
        pattern=pattern,
        evidence=list(dict.fromkeys(each.citation for each in evidence)),
        risk=draft.risk,
        risk_reason=draft.risk_reason,
        confidence="low" if is_thin else draft.confidence,
        checks=checks,
        outcome="withheld" if reason else "proposed",
        reason=reason,
    )


def _rejected_before(project: Project, pattern: str) -> str | None:
    for rejection in project.rejections():
        if slug_of(rejection.pattern) == slug_of(pattern):
            return f"It was rejected before: {rejection.reason}"
    return None


def _why_unsupported(draft: Draft, evidence: list[Evidence]) -> str | None:
    if not evidence:
        return "It cites no evidence."
    backing = ("feedback", "reference" if draft.kind == "reference" else "correction")
    if any(each.type in backing or each.entry.validated == "false" for each in evidence):
        return None
    return f"Its evidence is only context, which does not make a {draft.kind}."


def _check_names(code: Code, draft: Draft) -> tuple[list[str], str | None]:
    """What the searches found, and why the draft fails if a name is missing from the code."""
    named = names_in("\n".join([draft.title, draft.what, draft.why, *draft.how]))
    absent = [name for name in named if not code.has_name(name)]
    outside = [name for name in absent if any(name in each for each in draft.outside_names)]
    gone = [anchor for anchor in draft.anchors if not code.find_anchor(anchor).found]
    gone += [name for name in absent if name not in outside]
    checks = []
    if found := [name for name in draft.anchors + named if name not in gone + outside]:
        checks.append(f"Found in the code: {', '.join(dict.fromkeys(found))}")
    if outside:
        checks.append(f"Not in the code, and said to be external: {', '.join(outside)}")
    reason = f"It names what is not in the code: {', '.join(dict.fromkeys(gone))}."
    return checks, reason if gone else None


def _skills_for(files: RuleFiles, draft: Draft) -> list[str]:
    """The skill that the content points to, then the one that the anchors do, if it differs."""
    names = files.project.skill_names()
    specific = anchor_symbols(draft.anchors) - GENERIC
    owned = {
        name: len(
            specific & anchor_symbols(a for rule in files.read_rules(name) for a in rule.anchors)
        )
        for name in names
    }
    wanted = draft.skill.strip().lower()
    by_content = next((name for name in (*names, GLOBAL) if name.lower() == wanted), None)
    rivals = [name for name in names if name != by_content and owned[name]]
    by_anchors = max(rivals, key=owned.__getitem__, default=None)
    if by_content is None or by_anchors is None:
        return [by_content or by_anchors or GLOBAL]
    enough = min(MIN_SHARED_ANCHORS, owned.get(by_content, 0) + 1)
    return [by_content, by_anchors] if owned[by_anchors] >= enough else [by_content]


def _append_to(files: RuleFiles, draft: Draft, skill: str) -> Write:
    """An Append, which is also told if no agent reads the file; with no file, a Promote."""
    project, told, why = files.project, _as_told(draft, skill), redact(plain(draft.why))
    is_known = skill == GLOBAL or skill in project.skills
    file = project.rule_file(skill, draft.kind == "reference") if is_known else None
    if file is None or not project.is_kept(file):
        return Write(
            operation="Promote", target=REGISTER, kind=draft.kind, text=told, told=told, why=why
        )
    entry = redact(new_entry(_for_skill(draft, skill), files.read(file)))
    write = Write(operation="Append", target=file, kind=draft.kind, text=entry)
    return write if project.is_read(file) else replace(write, told=told, why=why)


def _as_told(draft: Draft, skill: str) -> str:
    """One line that stands alone. A pitfall's `what` is only its symptom."""
    steps = "; ".join(step.rstrip(". ") for step in draft.how) if draft.kind == "pitfall" else ""
    scope = "" if skill == GLOBAL else f"When using the {skill} skill: "
    return redact(plain(f"{scope}{draft.what} {steps}"))


def _plan_write(files: RuleFiles, draft: Draft, skill: str, asker: Asker) -> Write:
    """An Append, or a Merge if the file has a similar entry. A Merge may change nothing."""
    append = _append_to(files, draft, skill)
    if append.operation == "Promote":
        return append
    draft, text = _for_skill(draft, skill), files.read(append.target)
    rule = _merge_target(files, draft, text)
    if rule is None:
        return append
    blocks = as_data("existing entry", rule.text), as_data("new lesson", append.text)
    reply = asker.ask(Request("evolve-merge", "\n\n".join(blocks), MergedEntry))
    added = (name for name in names_in(reply.body) if name not in rule.text + append.text)
    if invented := [name for name in added if not files.project.code.has_name(name)]:
        raise BadReply(f"The merged text names what is not in the code: {', '.join(invented)}.")
    is_new = reply.adds_something and reply.body.strip()
    return replace(
        append,
        operation="Merge",
        kind=rule.kind,
        before=rule.text,
        text=merged_entry(rule, draft, reply.body, text) if is_new else rule.text,
        related=referring_to(rule, text),
    )


def _for_skill(draft: Draft, skill: str) -> Draft:
    """Labels such as `Rule 2` mean something only in the file that they were chosen from."""
    is_own = draft.skill.strip().lower() == skill.lower()
    return draft if is_own else draft.model_copy(update={"same_as": "", "related": []})


def _merge_target(files: RuleFiles, draft: Draft, text: str) -> Rule | None:
    """The closest entry by anchors, else by the model's `same_as` or by title."""
    rules = live_rules(text)
    closest = max(rules, key=lambda rule: jaccard(rule.anchors, draft.anchors), default=None)
    if closest and jaccard(closest.anchors, draft.anchors) >= files.project.merge_jaccard:
        return closest
    title = plain(draft.title).casefold()
    same = (r for r in rules if r.is_called(draft.same_as) or r.title.casefold() == title)
    return next(same, None)


def _check_writes(files: RuleFiles, proposal: Proposal) -> Proposal:
    """`proposal` with only the writes that can be offered; withheld or blocked if none can."""
    if known := [write for write in proposal.writes if write.text == write.before]:
        return replace(proposal, outcome="withheld", reason=f"{known[0].target} already says it.")
    writes = [_with_word_count(files, write) for write in proposal.writes]
    obstacles = [_obstacle_to(files, write) for write in writes]
    if all(obstacles):
        reason = " ".join(filter(None, obstacles))
        return replace(proposal, writes=writes, outcome="blocked", reason=reason)
    return replace(
        proposal,
        writes=[write for write, why in zip(writes, obstacles, strict=True) if not why],
        checks=proposal.checks + [f"Not offered: {why}" for why in obstacles if why],
    )


def _with_word_count(files: RuleFiles, write: Write) -> Write:
    if write.operation == "Promote":
        return write
    cap = None if write.target.endswith(REFERENCES_FILE) else files.project.word_cap
    return replace(write, words_after=count_words(text_after(files, write)), word_cap=cap)


def text_after(files: RuleFiles, write: Write) -> str:
    text = files.read(write.target)
    return edits.spliced(text, splices_for(write, text))


def _obstacle_to(files: RuleFiles, write: Write) -> str | None:
    """Why `write` cannot be offered."""
    if files.project.leaks.finds(write.told, write.why):
        return "The rule names a private token, so it cannot go in the register."
    if write.operation == "Promote":
        return None if write.told else "The rule has no text."
    text = files.read(write.target)
    if files.project.is_off_limits(write.target):
        return f"{write.target} leads into .claude/skills/, where Rowen never writes."
    if write.word_cap and write.words_after > max(write.word_cap, count_words(text)):
        return (
            f"{write.target} would be over capacity: {write.words_after:,} words of "
            f"{write.word_cap:,}. Merge or retire an entry first."
        )
    if write.operation != "Retire" and (banned := banned_in(write.text, write.before)):
        return f"The text holds {banned}, which a rule file may not."
    return None


def _has_number_of(rule: Rule, write: Write) -> bool:
    number = re.search(r"\d+", write.text)
    return rule.kind == write.kind and bool(number and int(number[0]) == rule.number)


def splices_for(write: Write, text: str) -> list[Splice]:
    """`write` against the file as it is now, which may differ from the one that was shown."""
    rules = parse_rules(text)
    if write.before:
        for rule in rules:
            if rule.text == write.before:
                return edits.changed_lines(write.before, write.text, rule.start)
    elif not any(_has_number_of(rule, write) for rule in rules):
        return [insertion(text, write.kind, write.text)]
    raise EntryChanged(f"{write.target} was edited meanwhile, so nothing was written to it.")
