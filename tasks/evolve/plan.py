"""From a draft to a write: its target, Append or Merge, and whether the file has room."""

from msgspec.structs import replace

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.models.request import BadReply, ModelError, Request, as_data
from rowen.privacy.secrets import redact
from rowen.schemas.evolve import Proposal, Write
from rowen.schemas.evolve_replies import Draft, MergedEntry
from rowen.tasks.evolve.anchors import GENERIC, Code, anchor_symbols, jaccard, names_in
from rowen.tasks.evolve.check import check_draft, clean_draft
from rowen.tasks.evolve.context import Context, Plan, Progress
from rowen.tasks.evolve.distil import Drafts
from rowen.tasks.evolve.project import GLOBAL, REFERENCES_FILE, RuleFiles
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
)

MIN_SHARED_ANCHORS = 2


class EntryChanged(RowenError):
    """Someone edited the entry, or took its number, after the proposal was shown."""


@task
def plan_retirement(progress: Progress, retirement: Plan) -> Plan:
    return Plan(_check_writes(progress.files, retirement.proposal))


@task
def plan_draft(
    context: Context, progress: Progress, drafts: Drafts, index: int, asker: Asker
) -> Plan:
    files, evidence = progress.files, drafts.items[index].evidence
    draft = clean_draft(context.code, drafts.items[index].draft)
    entries = frozenset(each.entry.identity for each in evidence)
    proposal = check_draft(context, draft, evidence)
    skills = _skills_for(files, draft)
    proposal = replace(proposal, writes=[_append_to(files, draft, skills[0])])
    if proposal.outcome != "proposed":
        return Plan(proposal, entries)
    try:
        writes = [_plan_write(files, context.code, draft, skill, asker) for skill in skills]
    except ModelError as error:
        blocked = replace(proposal, outcome="blocked", reason=str(error))
        return Plan(blocked, entries, problems=[f"{proposal.pattern} could not be merged: {error}"])
    return Plan(_check_writes(files, replace(proposal, writes=writes)), entries)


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
    file = files.project.rule_file(skill, draft.kind == "reference")
    entry = redact(new_entry(_for_skill(draft, skill), files.read(file)))
    return Write(operation="Append", target=file, kind=draft.kind, text=entry)


def _plan_write(files: RuleFiles, code: Code, draft: Draft, skill: str, asker: Asker) -> Write:
    """An Append, or a Merge if the file has a similar entry. A Merge may change nothing."""
    append = _append_to(files, draft, skill)
    draft, text = _for_skill(draft, skill), files.read(append.target)
    rule = _merge_target(files, draft, text)
    if rule is None:
        return append
    blocks = as_data("existing entry", rule.text), as_data("new lesson", append.text)
    reply = asker.ask(Request("evolve-merge", "\n\n".join(blocks), MergedEntry))
    added = (name for name in names_in(reply.body) if name not in rule.text + append.text)
    if invented := [name for name in added if not code.has_name(name)]:
        raise BadReply(f"The merged text names what is not in the code: {', '.join(invented)}.")
    is_new = reply.adds_something and reply.body.strip()
    return Write(
        operation="Merge",
        target=append.target,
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
    cap = None if write.target.endswith(REFERENCES_FILE) else files.project.word_cap
    return replace(write, words_after=count_words(text_after(files, write)), word_cap=cap)


def text_after(files: RuleFiles, write: Write) -> str:
    text = files.read(write.target)
    return edits.spliced(text, splices_for(write, text))


def _obstacle_to(files: RuleFiles, write: Write) -> str | None:
    """Why `write` cannot be offered."""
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


def splices_for(write: Write, text: str) -> list[Splice]:
    """`write` against the file as it is now, which may differ from the one that was shown."""
    rules = parse_rules(text)
    if write.before:
        for rule in rules:
            if rule.text == write.before:
                return edits.changed_lines(write.before, write.text, rule.start)
    elif not any(rule.is_called(write.text) for rule in rules):
        return [insertion(text, write.kind, write.text)]
    raise EntryChanged(f"{write.target} was edited meanwhile, so nothing was written to it.")
