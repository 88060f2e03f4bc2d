"""From a checked draft to a write: its target, Append or Merge, and whether the file has room."""

from rowen.engine.asking import Asker
from rowen.errors import RowenError
from rowen.files import edits
from rowen.files.edits import Splice
from rowen.models.request import BadReply, Request, as_data
from rowen.privacy.secrets import redact
from rowen.schemas.evolve import Write
from rowen.schemas.evolve_replies import Draft, MergedEntry
from rowen.tasks.evolve.anchors import GENERIC, jaccard, symbols_of
from rowen.tasks.evolve.code import names_in
from rowen.tasks.evolve.project import GLOBAL, REFERENCES_FILE
from rowen.tasks.evolve.render import banned_in, merged_entry, new_entry, plain
from rowen.tasks.evolve.rules import Rule, count_words, insertion, live_rules, parse_rules
from rowen.tasks.evolve.run import Run

SHARED_ANCHORS_THAT_CLAIM_A_RULE = 2


class EntryChanged(RowenError):
    """Someone edited the entry, or took its number, after the proposal was shown."""


def skills_for(run: Run, draft: Draft) -> list[str]:
    """The skill that the content points to, then the one that the anchors do, if it differs."""
    names = run.project.skill_names()
    specific = symbols_of(draft.anchors) - GENERIC
    owned = {
        name: len(specific & symbols_of(a for rule in run.rules_of(name) for a in rule.anchors))
        for name in names
    }
    wanted = draft.skill.strip().lower()
    by_content = next((name for name in (*names, GLOBAL) if name.lower() == wanted), None)
    rivals = [name for name in names if name != by_content and owned[name]]
    by_anchors = max(rivals, key=owned.__getitem__, default=None)
    if by_content is None or by_anchors is None:
        return [by_content or by_anchors or GLOBAL]
    enough = min(SHARED_ANCHORS_THAT_CLAIM_A_RULE, owned.get(by_content, 0) + 1)
    return [by_content, by_anchors] if owned[by_anchors] >= enough else [by_content]


def append_to(run: Run, draft: Draft, skill: str) -> Write:
    file = run.project.file_of(skill, draft.kind == "reference")
    entry = redact(new_entry(for_skill(draft, skill), run.text_of(file)))
    return Write(operation="Append", target=file, kind=draft.kind, text=entry)


def plan_write(run: Run, draft: Draft, skill: str, asker: Asker) -> Write:
    """An Append, or a Merge if the file has a similar entry. A Merge may change nothing."""
    append = append_to(run, draft, skill)
    draft, text = for_skill(draft, skill), run.text_of(append.target)
    rule = merge_target(run, draft, text)
    if rule is None:
        return append
    blocks = as_data("existing entry", rule.text), as_data("new lesson", append.text)
    reply = asker.ask(Request("evolve-merge", "\n\n".join(blocks), MergedEntry))
    added = (name for name in names_in(reply.body) if name not in rule.text + append.text)
    if invented := [name for name in added if not run.code.has_name(name)]:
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


def for_skill(draft: Draft, skill: str) -> Draft:
    """Labels such as `Rule 2` mean something only in the file that they were chosen from."""
    is_own = draft.skill.strip().lower() == skill.lower()
    return draft if is_own else draft.model_copy(update={"same_as": "", "related": []})


def merge_target(run: Run, draft: Draft, text: str) -> Rule | None:
    """The closest entry by anchors, else one that says the same, as hand-written ones have none."""
    rules = live_rules(text)
    closest = max(rules, key=lambda rule: jaccard(rule.anchors, draft.anchors), default=None)
    if closest and jaccard(closest.anchors, draft.anchors) >= run.project.merge_jaccard:
        return closest
    title = plain(draft.title).casefold()
    same = (r for r in rules if r.is_called(draft.same_as) or r.title.casefold() == title)
    return next(same, None)


def referring_to(rule: Rule, text: str) -> list[str]:
    return [other.label for other in live_rules(text) if any(map(rule.is_called, other.related))]


def obstacle_to(run: Run, write: Write) -> str | None:
    """Why `write` cannot be offered. Fills in the file's word count."""
    text = run.text_of(write.target)
    write.words_after = count_words(edits.spliced(text, splices_for(write, text)))
    write.word_cap = None if write.target.endswith(REFERENCES_FILE) else run.project.word_cap
    if run.project.is_off_limits(write.target):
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
