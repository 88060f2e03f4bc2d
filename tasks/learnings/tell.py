"""How what is adopted reaches the agent: as a finding, for as long as its convention lives."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from rowen import clock
from rowen.findings.intake import RuleRefused, take_in, taken_from, taking_in
from rowen.findings.lifecycle import Findings
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck
from rowen.projects import find_project
from rowen.projects.joins import load_joins
from rowen.schemas.findings import AGENT_WORDED, EVERYWHERE
from rowen.tasks.learnings.context import Context
from rowen.tasks.learnings.entries import Entry
from rowen.tasks.learnings.skill import git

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
    in_checkout = any((folder / ".git").exists() for folder in path.parents)
    return in_checkout and not git(path.parent, "ls-files", "--others", "--", path.name)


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


def stop_telling(context: Context, conventions: Sequence[Entry]) -> None:
    """A finding that a person has written or reworded is theirs, and stays."""
    if context.dry_run or not conventions:
        return
    ended = {for_skill(entry.skill, entry["preference"]).casefold() for entry in conventions}
    with taking_in(context.register) as db:
        findings = Findings(db, "learnings")
        for finding in filter(None, map(findings.by_id.get, taken_from(db, "learnings"))):
            is_own = (finding.cause or "").startswith(AGENT_WORDED) and finding.status == "open"
            if is_own and finding.wording.how_to_apply.casefold() in ended:
                finding.status_before_closing, finding.status = "open", "closed"
                finding.closed_at, finding.reason = clock.now(), ENDED
                findings.changed(finding, "closed", ENDED)
        findings.save()
