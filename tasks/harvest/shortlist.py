"""What the strong model is shown: a few candidates, and the findings nearest to them."""

import json
from dataclasses import dataclass
from itertools import zip_longest

from rowen.findings.lifecycle import Findings
from rowen.models.request import Request, as_data
from rowen.schemas.findings import Candidate, Finding, Wording
from rowen.schemas.replies import Decisions
from rowen.text import clip, clip_middle
from rowen.text.similarity import Index

MAX_FINDINGS = 60
NEIGHBOURS = 12
# Among more than this, a case takes so few candidates that each has room for all its neighbours.
MANY_FINDINGS = 500
QUOTE_CHARACTERS, FIELD_CHARACTERS = 400, 240


@dataclass(frozen=True)
class Case:
    """One request's worth of one project's candidates. Keys are the names that the model sees."""

    project: str
    candidates: dict[str, Candidate]
    findings: dict[str, Finding]
    holders: dict[str, str]
    """For a candidate whose event is an occurrence already: the name of that finding."""

    def request(self) -> Request[Decisions]:
        findings = [
            {"id": name, "status": found.status, "tier": found.tier, "kind": found.class_}
            | described(found.wording)
            | ({"reason": clip(found.reason, FIELD_CHARACTERS)} if found.reason else {})
            for name, found in self.findings.items()
        ]
        candidates = [
            {"id": name, "kind": one.class_, "quote": clip_middle(one.quote, QUOTE_CHARACTERS)}
            | described(one.wording)
            | ({"already_in": self.holders[name]} if name in self.holders else {})
            for name, one in self.candidates.items()
        ]
        sections = (
            as_data(label, "\n".join(json.dumps(row, ensure_ascii=False) for row in rows))
            for label, rows in (("findings", findings), ("candidates", candidates))
        )
        return Request("harvest-consolidate", "\n".join(sections), Decisions)


def described(wording: Wording) -> dict[str, str | bool]:
    return {
        "title": clip(wording.title, FIELD_CHARACTERS),
        "why": clip(wording.why, FIELD_CHARACTERS),
        "how_to_apply": clip(wording.how_to_apply, FIELD_CHARACTERS),
        "scope": wording.scope,
        "self_correcting": not wording.instructive,
    }


def case_for(project: str, candidates: list[Candidate], findings: Findings) -> Case:
    """Closed and misfiled findings are shortlisted too; those of other projects never are."""
    own = sorted((f for f in findings.standing() if f.project == project), key=lambda f: f.id)
    if len(own) > MANY_FINDINGS:
        candidates = candidates[: MAX_FINDINGS // NEIGHBOURS]
    named = {f"c{number}": candidate for number, candidate in enumerate(candidates, 1)}
    held = {
        name: holder
        for name, candidate in named.items()
        if (holder := findings.holder(candidate)) and holder.project == project
    }
    nearest = own
    if len(own) > MAX_FINDINGS:
        index = Index([searchable(finding) for finding in own])
        hits = [index.nearest(searchable(candidate), NEIGHBOURS) for candidate in candidates]
        # Every candidate's best neighbour goes in before any candidate's second best.
        nearest = [own[hit[0]] for rank in zip_longest(*hits) for hit in rank if hit]
    shortlist = list({found.id: found for found in (*held.values(), *nearest)}.values())
    names = {found.id: f"f{number}" for number, found in enumerate(shortlist[:MAX_FINDINGS], 1)}
    return Case(
        project,
        named,
        {name: findings.by_id[finding_id] for finding_id, name in names.items()},
        {name: names[holder.id] for name, holder in held.items()},
    )


def searchable(record: Candidate | Finding) -> str:
    wording = record.wording
    return f"{record.cause} {wording.title} {wording.how_to_apply} {wording.why}"
