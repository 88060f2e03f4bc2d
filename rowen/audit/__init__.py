"""Judging a project's written rules by what its sessions and its git history show."""

from collections import defaultdict
from pathlib import Path

from rowen import clock
from rowen.audit.checkout import Checkout
from rowen.audit.commands import Attempts
from rowen.audit.paths import dead_paths
from rowen.audit.remarks import Audit, FaultyRule, Remark
from rowen.audit.rules import Rule, find_files, read_rules
from rowen.audit.said import Sayings
from rowen.privacy.secrets import redact
from rowen.register import auditing
from rowen.register.store import Register


def audit(register: Register, project: str, folder: Path | None = None) -> Audit:
    """Reads the rules in `folder`, else in the folder where most of the sessions ran."""
    with register.read() as db:
        sessions = auditing.count_sessions(db, project)
        used = map(Path, auditing.directories(db, project))
    folder = folder or next((one for one in used if one.is_absolute() and one.is_dir()), None)
    if not folder:
        return Audit(project, None, [], sessions, [])
    checkout = Checkout(folder)
    names = {one: one.relative_to(checkout.root).as_posix() for one in find_files(checkout, folder)}
    rules = [rule for file in names for rule in read_rules(checkout, file)]
    since = min((rule.written_at for rule in rules), default=clock.now())
    with register.read() as db:
        sayings = Sayings(auditing.load_said(db, project, since))
        attempts = Attempts(auditing.load_runs(db, project, since))
    remarks: dict[Rule, list[Remark]] = defaultdict(list)
    for rule in rules:
        remarks[rule] = [*sayings.remarks_on(rule), *attempts.remarks_on(rule)]
    for rule, remark in dead_paths(checkout, rules):
        remarks[rule].append(remark)
    faulty = [
        FaultyRule(names[rule.file], rule.line, redact(rule.text), rule.written_at, found)
        for rule, found in remarks.items()
        if found
    ]
    return Audit(project, str(checkout.root), list(names.values()), sessions, faulty)
