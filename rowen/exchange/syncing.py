"""`rowen sync`: what a person's decisions change in the team's file, and that file in the block."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rowen.errors import RowenError
from rowen.exchange.moved import moved_ids
from rowen.feed.team import team_lines
from rowen.files import edits
from rowen.findings.lifecycle import PERSON, Findings
from rowen.findings.team_guards import take_in_guards
from rowen.guards.language import as_toml, read_guards
from rowen.home import Home
from rowen.home.locks import hold
from rowen.home.settings import read_config
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.privacy.secrets import redact
from rowen.register.guards import declined_ids, load_guards
from rowen.register.selection import open_findings, reversals
from rowen.register.store import WRITE_LOCK_WAIT_SECONDS, Register
from rowen.schemas.findings import Finding
from rowen.schemas.guards import StoredGuard
from rowen.schemas.views import OpenFinding
from rowen.team import RULES_FILE, own_file
from rowen.team.block import block_files, block_splices
from rowen.team.editing import with_entry
from rowen.team.guards import guard_in, origin_of
from rowen.team.links import Link, guard_key, load_links, rule_for, save_links
from rowen.team.rules import (
    MAX_FILE_BYTES,
    MAX_RULE_CHARACTERS,
    Entry,
    digest_of,
    load_entries,
    read_entries,
    standing,
)
from rowen.text import clip, one_line, printable
from rowen.text.polarity import are_opposed

# Where a detector could make no order of a person's words, its advice only quotes them.
QUOTING = re.compile(r": “.*”\.?$", re.DOTALL)


class Change(NamedTuple):
    path: Path
    before: edits.Document
    splices: list[edits.Splice]

    @property
    def after(self) -> str:
        return edits.spliced(self.before.text, self.splices)


class Sync:
    """A plan, which changes nothing until `apply`."""

    def __init__(
        self, home: Home, root: Path, project: str, retract: Sequence[str] = (), reason: str = ""
    ) -> None:
        self.home, self.root, self.project = home, root, project
        self.notes: list[str] = []
        self.entries = load_entries(root)
        for entry in standing(self.entries, "guard"):
            guard_in(entry)
        path = own_file(root, RULES_FILE)
        before = edits.load(path)
        self._text, self._links = before.text, load_links(home)
        self._leaks = LeakCheck(read_config(home).privacy.private_tokens)
        for name in retract:
            self._retract(self._named(name), reason)
        if home.register.exists():
            self._share()
        if len(self._text.encode()) > MAX_FILE_BYTES:
            raise RowenError(f"{RULES_FILE} would be over {MAX_FILE_BYTES // 1000} kB.")
        changes = [Change(path, before, edits.changed_lines(before.text, self._text))]
        for path in block_files(root, may_add=bool(self._text)):
            document, lines = edits.load(path), team_lines(self.entries).values()
            changes.append(Change(path, document, block_splices(document.text, lines, path.name)))
        self.changes = [one for one in changes if one.after != one.before.text]

    def apply(self) -> None:
        with hold(self.home, "sync", WRITE_LOCK_WAIT_SECONDS):
            for path, before, _ in self.changes:
                if edits.load(path).data != before.data:
                    raise RowenError(f"{path.name} has changed meanwhile. Run `rowen sync` again.")
            for path, before, splices in self.changes:
                if not edits.replace(path, before.data, before.spliced(splices)):
                    raise RowenError(f"{path.name} has changed meanwhile. Run `rowen sync` again.")
            save_links(self.home, self._links)
        self.notes += take_in_guards(Register(self.home), self.project, self.root)

    def _share(self) -> None:
        with Register(self.home).read() as db:
            findings, moved = Findings(db, PERSON), moved_ids(db)
            told = {one.id: one for one in open_findings(db)}
            reversed_ids = {finding_id for finding_id, _ in reversals(db)}
            guards = [one for one in load_guards(db) if one.project == self.project]
            declined = declined_ids(db, self.project)
        rule_ids = {}
        for finding in findings.by_id.values():
            # A rule may have been merged or moved since it was shared, and ends with its heir.
            heir, is_here = findings.get(finding.id), finding.project == self.project
            if not heir or finding.class_ == "injection-attempt":
                continue
            if heir.status in ("closed", "misfiled"):
                if is_here or finding.id in moved:
                    self._withdraw(finding)
            elif not is_here or finding.merged_into:
                continue
            elif finding.tier == "human-reviewed" and finding.id in told.keys() - reversed_ids:
                rule_ids[finding.id] = self._share_rule(told[finding.id])
        for guard in guards:
            rule_id = rule_ids.get(guard.finding_id or "", "")
            is_wanted = rule_id or (guard.enabled and guard.finding_id not in rule_ids)
            if is_wanted and guard.id not in declined and not origin_of(guard.definition):
                self._share_guard(guard, rule_id)

    def _share_rule(self, finding: OpenFinding) -> str:
        """Returns the id of the team's rule, if one stands for the finding."""
        own = digest_of(finding.advice)
        text = clip(self._public(finding.rule), MAX_RULE_CHARACTERS)
        rule, link = (
            rule_for(self.entries, finding.id, text, self._links),
            self._links.get(finding.id),
        )
        if rule and rule.retracted:
            self.notes.append(f"{finding.id} stays out, since the team has retracted {rule.id}.")
            return ""
        if self._leaks.finds(finding.advice):
            self.notes.append(f"{finding.id} stays out, since it names a private token.")
            return ""
        is_reworded = link and link.digest and link.digest != own
        if (not rule or is_reworded) and QUOTING.search(text):
            self.notes.append(
                f"{finding.id} stays out, since it quotes you. "
                f"Word it as a rule: `rowen edit {finding.id} --text TEXT`."
            )
            return ""
        if not rule or is_reworded:
            self._put(rule := Entry("rule", rule.id if rule else finding.id, {"text": text}))
        elif rule.text != text:
            self.notes.append(f"For {finding.id}, the team's wording holds: {rule.text}")
        self._links[finding.id] = Link(rule.id, own)
        for other in standing(self.entries, "rule"):
            if are_opposed(rule.text, other.text):
                self.notes.append(
                    f"{rule.id} says the opposite of {other.id}. End one with --retract ID."
                )
        return rule.id

    def _withdraw(self, finding: Finding) -> None:
        """To close a rule that one has shared retracts it, once. To close one's like does not."""
        link = self._links.get(finding.id)
        if link and link.digest and link.entry_id == finding.id:
            for rule in standing(self.entries, "rule"):
                if rule.id == finding.id:
                    self._retract(rule, "")
                    self._links[finding.id] = Link(rule.id)

    def _share_guard(self, stored: StoredGuard, rule_id: str) -> None:
        [guard] = read_guards(stored.definition)
        [fields] = tomllib.loads(as_toml(guard))["guard"]
        old = next(
            (e for e in self.entries if (e.kind, e.id.lower()) == ("guard", guard.id.lower())), None
        )
        del fields["id"]
        texts = [guard.say, guard.text, guard.branch, *guard.call, *guard.after, *guard.unless]
        if old and old.retracted:
            self.notes.append(f"The guard {guard.id} stays out, since the team has retracted it.")
        elif QUOTING.search(guard.say):
            self.notes.append(f"The guard {guard.id} stays out, since its `say` quotes you.")
        elif self._leaks.finds(guard.id, *texts) or any(
            redact(without_home_paths(one)) != one for one in texts
        ):
            # With a part cut out, a pattern would match something else.
            self.notes.append(
                f"The guard {guard.id} stays out: it has a home path, a secret or a private token."
            )
        elif not old or (
            guard_key(self.project, guard.id) in self._links and guard_in(old) != guard
        ):
            self._put(Entry("guard", guard.id, fields, old.rule if old else rule_id))

    def _named(self, name: str) -> Entry:
        name = self._links.get(name := name.strip(), Link(name)).entry_id.lower()
        found = [one for one in self.entries if one.id.lower() == name] or [
            one for one in self.entries if name and one.id.lower().startswith(name)
        ]
        if len(found) != 1:
            how_many = "more than one" if found else "no"
            raise RowenError(f"{RULES_FILE} has {how_many} rule or guard called {name!r}.")
        return found[0]

    def _retract(self, entry: Entry, reason: str) -> None:
        if self._leaks.finds(reason):
            raise RowenError("That reason names a private token. Nothing was changed.")
        if not entry.retracted:
            guards = standing(self.entries, "guard") if entry.kind == "rule" else []
            for one in (*(guard for guard in guards if guard.rule == entry.id), entry):
                self._put(one._replace(retracted=True), self._public(reason))

    def _put(self, entry: Entry, reason: str = "") -> None:
        self._text = with_entry(self._text, entry, reason)
        self.entries = read_entries(self._text)

    def _public(self, text: str) -> str:
        text = one_line(printable(text)).replace(f"{self.root.as_posix()}/", "")
        return text and redact(without_home_paths(text))
