"""What an approved write changes in the register, and so in what agents are told."""

from rowen.findings.intake import cause_of, take_back, take_in
from rowen.findings.lifecycle import PERSON, Findings
from rowen.register.evolve import corrections_in_skills, findings_only_from
from rowen.register.store import Connection
from rowen.schemas.evolve import Write
from rowen.tasks.evolve.project import Project
from rowen.tasks.evolve.sources import source_key


def tell(db: Connection, project: Project, write: Write, cited: frozenset[str]) -> list[str]:
    """Promote the rule in place of the `cited` corrections' own findings. Returns problems."""
    finding_id = take_in(
        db,
        project.name,
        write.told,
        source="evolve",
        key=_entry_key(write.target, write.text) if write.operation == "Append" else write.told,
        promoted=True,
        leaks=project.leaks,
        why=write.why,
    )
    findings = Findings(db, PERSON)
    rule = findings.by_id[finding_id]
    if rule.status != "open":
        return [f"The rule is not told: its finding {finding_id} is {rule.status}."]
    events = [row["event_id"] for row in corrections_in_skills(db, project.name)]
    events = [event for event in events if source_key("session", event) in cited]
    for said in filter(None, map(findings.get, findings_only_from(db, events))):
        findings.absorb(said, rule, "`rowen evolve` made a rule of it")
    findings.save()
    return []


def stop_telling(db: Connection, project: Project, retired: Write) -> None:
    findings = Findings(db, PERSON)
    cause = cause_of("evolve", _entry_key(retired.target, retired.before))
    for finding in findings.standing():
        if (finding.project, finding.cause, finding.status) == (project.name, cause, "open"):
            take_back(findings, finding, f"its entry in {retired.target} was retired")
    findings.save()


def _entry_key(file: str, entry: str) -> str:
    """By its heading, since the rest of an entry changes with each merge."""
    return f"{file} {entry.strip().splitlines()[0]}"
