"""Trying to refute each candidate against the oracle, in a model call of its own."""

import os
import re
from collections.abc import Iterable

from msgspec import Struct

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RequiredToolMissing
from rowen.models.request import LimitReached, ModelError, Request, as_data
from rowen.schemas.learnings import Unverified, Verdict
from rowen.schemas.learnings_replies import Verification
from rowen.tasks.learnings.entries import Entry, as_value
from rowen.tasks.learnings.group import Group
from rowen.tasks.learnings.run import Run
from rowen.tasks.learnings.skill import NoOracle, Oracle, read_oracle
from rowen.tasks.learnings.store import count_distinct
from rowen.text import clip, counted
from rowen.text.quotes import find_quote

SHORTEST_PROOF_CHARACTERS = 8
LONGEST_PREFERENCE_CHARACTERS = 500
# Numbered steps, and the ids of the default skill. Other skills' come from `origin-step`.
STEP_IDS = (
    r"step[ -]?\d+",
    r"`done`",
    r"a-(?:fact-check|elicit-decisions|draft-plan|harden-plan|gate-approve)",
    r"b-(?:implement|write-tests|security-review|code-risk|open-pr)",
)


class Judged(Struct):
    group: Group
    verdict: Verdict
    reason: str
    preference: str
    rationale: str
    doubt: str | None
    """Why only a person may adopt it; None if it is confirmed and self-evidently safe."""


def find_oracle(
    run: Run, skill: str | os.PathLike[str] | None, candidates: list[Entry], asker: Asker
) -> Oracle | None:
    """The oracle, if there is one and a verifier too. If not, the candidates are unverified."""
    oracle = None
    try:
        oracle = read_oracle(skill)
        run.report.skill = oracle.name
    except NoOracle as error:
        run.report.problems.append(str(error))
    try:
        asker.require_model("Verifying against the skill")
    except RequiredToolMissing as error:
        run.report.problems.append(str(error))
    if run.report.problems:
        leave_unverified(run, candidates, "no verifier" if oracle else "no oracle")
        return None
    return oracle


def verify_groups(run: Run, groups: list[Group], oracle: Oracle, asker: Asker) -> list[Judged]:
    replies = asker.ask_all(request_for(oracle, claims_of(group)) for group in groups)
    step_ids = step_ids_of(entry for group in groups for entry in group.entries)
    judged = []
    for group, reply in zip(groups, replies, strict=True):
        if not isinstance(reply, ModelError):
            judged.append(judge(group, checked(reply, oracle), step_ids))
        elif isinstance(reply, LimitReached) and all(e.is_deferred for e in group.entries):
            run.report.not_reached += count_distinct(group.entries)
        else:
            leave_unverified(run, group.entries, str(reply))
    if unverified := run.report.unverified:
        left = counted(len(unverified), "candidate")
        run.report.problems.append(f"{left} unverified, and left for the next run.")
    return judged


def leave_unverified(run: Run, candidates: list[Entry], why: str) -> None:
    run.report.unverified += [Unverified(e.slug, e["observation"], why) for e in candidates]


def claims_of(group: Group) -> str:
    claims = (
        f"observation: {entry['observation']}\nevidence: {entry['evidence'] or '(none given)'}"
        for entry in group.entries
    )
    return "\n\n".join(dict.fromkeys(claims))


def request_for(oracle: Oracle, claims: str) -> Request[Verification]:
    # The oracle comes first, so that a provider can cache what all the calls share.
    text = f"{oracle.as_data()}\n\n{as_data('candidate', claims)}"
    return Request("learnings-verify", text, Verification)


def checked(reply: Verification, oracle: Oracle) -> Verification:
    """`already-satisfied` stands only on a real quote. Without one, a person decides."""
    if reply.verdict != "already-satisfied":
        return reply
    for name, text in oracle.files.items():
        quote = find_quote(reply.quote, text)
        if quote and len(quote) >= SHORTEST_PROOF_CHARACTERS:
            said = f'{name} says "{clip(as_value(quote), 400)}"'
            return reply.model_copy(update={"reason": f"{reply.reason} {said}"})
    reason = "The verifier thought that the skill already says this, but its quote is not there."
    return reply.model_copy(update={"verdict": "borderline", "reason": reason})


def judge(group: Group, reply: Verification, step_ids: re.Pattern[str]) -> Judged:
    preference, rationale = as_value(reply.preference), as_value(reply.rationale)
    doubt: str | None
    if reply.verdict != "confirmed":
        doubt = "The skill cannot settle it."
    elif not reply.self_evidently_safe:
        doubt = "It is confirmed, but not self-evidently safe."
    elif group.convention and group.convention["preference"] != preference:
        doubt = f"The live convention {group.convention.slug} is on the same subject."
    else:
        doubt = fault_in(preference, step_ids) or fault_in(rationale, step_ids)
    return Judged(group, reply.verdict, as_value(reply.reason), preference, rationale, doubt)


def step_ids_of(candidates: Iterable[Entry]) -> re.Pattern[str]:
    """A plain word such as `review` names a concept as well as a step, so it is allowed."""
    origins = {entry["origin-step"].partition(" ")[0].strip("`") for entry in candidates}
    ids = [re.escape(origin) for origin in sorted(origins) if re.search(r"\w[-_]\w|\D\d", origin)]
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join([*STEP_IDS, *ids])})(?![a-z0-9])", re.I)


def fault_in(wording: str, step_ids: re.Pattern[str]) -> str | None:
    """Why a convention cannot say this."""
    if not wording:
        return "A convention needs a preference and a rationale."
    if len(wording) > LONGEST_PREFERENCE_CHARACTERS:
        return f"The wording is over {LONGEST_PREFERENCE_CHARACTERS} characters."
    if step := step_ids.search(wording):
        return f"The wording names the step {step[0]}, and step ids change."
    return None


verify = task(verify_groups)
