"""How what is adopted reaches the agent: as a finding, for as long as its convention lives."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from rowen.engine.dag import task
from rowen.findings.intake import RuleRefused, cause_of, take_back, take_in, taken_from, taking_in
from rowen.findings.lifecycle import Findings
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck
from rowen.projects import find_project
from rowen.projects.joins import load_joins
from rowen.register.findings import load_findings
from rowen.register.learnings import adopted_in
from rowen.schemas.findings import AGENT_WORDED, EVERYWHERE
from rowen.tasks.learnings.context import Context, Result
from rowen.tasks.learnings.skill import NoOracle, git, locate_skill, read_oracle, skill_names
from rowen.tasks.learnings.store import is_expired

ENDED = "its convention expired or was removed"


class Rule(Struct, frozen=True):
    slug: str
    text: str
    why: str
    is_told: bool


def for_skill(skill: str, preference: str) -> str:
    """A hook tells it to every session, so it has to say when it holds."""
    return f"When using the {skill} skill: {preference}"


def may_be_cloned(path: Path) -> bool:
    """Whether a file is in a checkout, and git does not vouch that it is untracked."""
    path = path.resolve()
    if not any((folder / ".git").exists() for folder in path.parents):
        return False
    return not (shutil.which("git") and git(path.parent, "ls-files", "--others", "--", path.name))


def is_own_store(context: Context) -> bool:
    store = context.store
    files = [file.path for file in (store.candidates, store.conventions) if file.path.exists()]
    return store.is_default or not any(map(may_be_cloned, files))


def tell(context: Context, root: Path | None, rules: Sequence[Rule]) -> list[str]:
    """Put rules in the register, for the project at `root` or else everywhere. Returns notes."""
    if context.dry_run or not rules:
        return []
    home, notes = context.register.home, []
    config = read_config(home)
    project = find_project(root, config.projects, load_joins(home)) if root else EVERYWHERE
    leaks = LeakCheck(config.privacy.private_tokens)
    with taking_in(context.register) as db:
        for rule in rules:
            try:
                finding_id = take_in(
                    db,
                    project,
                    rule.text,
                    source="learnings",
                    key=rule.text,
                    why=rule.why,
                    promoted=rule.is_told,
                    leaks=leaks,
                )
            except RuleRefused as error:
                notes.append(f"{rule.slug} is not told. {error}")
                continue
            findings = Findings(db, "learnings")
            finding = findings.by_id[finding_id]
            if rule.is_told and (finding.status, finding.reason) == ("closed", ENDED):
                finding.reopen()
                finding.reason = None
                findings.changed(finding, "reopened", "its convention was adopted again")
                findings.save()
            if finding.status != "open":
                notes.append(f"{rule.slug} is not told: {finding_id} is {finding.status}.")
            elif finding.tier != "human-reviewed":
                notes.append(f"{rule.slug} is a suggestion. To tell it: rowen promote {finding_id}")
    return notes


def stop_telling(context: Context, conventions: Iterable[tuple[str, str]]) -> None:
    """Each is a skill and a preference. A finding that a person wrote or reworded stays."""
    ended = {for_skill(*convention).casefold() for convention in conventions}
    if context.dry_run or not ended:
        return
    with taking_in(context.register) as db:
        findings = Findings(db, "learnings")
        for finding in filter(None, map(findings.by_id.get, taken_from(db, "learnings"))):
            is_own = (finding.cause or "").startswith(AGENT_WORDED) and finding.status == "open"
            if is_own and finding.wording.how_to_apply.casefold() in ended:
                take_back(findings, finding, ENDED)
        findings.save()


@task
def stop_telling_ended(context: Context) -> None:
    """Those that have expired, and those that a person has cut from the file or reworded there."""
    conventions = context.store.conventions.entries()
    ended = [(e.skill, e["preference"]) for e in conventions if is_expired(e, context.today)]
    kept = {block["preference"].casefold() for block in context.store.conventions.blocks()}
    with context.register.read() as db:
        adopted = adopted_in(db, str(context.store.path))
    ended += [(skill, text) for skill, text in adopted if text.casefold() not in kept]
    stop_telling(context, ended)


@task
def tell_untold(context: Context, skill: str | Path | None, folders: Sequence[str]) -> Result:
    """Live conventions with no finding: typed by hand, or adopted by an earlier release."""
    with context.register.read() as db:
        findings = load_findings(db)
    causes = {finding.cause for finding in findings}
    texts = {finding.wording.how_to_apply.casefold() for finding in findings}
    notes = []
    for entry in context.store.live_conventions(context.today):
        name, preference = entry.skill, entry["preference"]
        text = for_skill(name, preference)
        if text.casefold() in texts or cause_of("learnings", text) in causes:
            continue
        if skill and not entry.is_for(*skill_names(skill)):
            continue
        if not name:
            notes.append(f"{entry.slug} is not told: it needs a `skill:` bullet.")
            continue
        try:
            oracle = read_oracle(skill or locate_skill(name, folders))
        except NoOracle as error:
            notes.append(f"{entry.slug} is not told. {error}")
            continue
        rule = Rule(entry.slug, text, entry["rationale"], is_own_store(context))
        notes += tell(context, oracle.project_root, [rule])
    return Result(notes=notes)
