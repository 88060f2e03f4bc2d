"""Choosing candidates, grouping them, trying to refute each group, and ruling on clear cases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RequiredToolMissing
from rowen.files import edits
from rowen.models.request import LimitReached, ModelError, Request, as_data
from rowen.schemas.learnings import Disposition, Unverified, Verdict
from rowen.schemas.learnings_replies import Topics, Verification
from rowen.tasks.learnings.context import Context, Result
from rowen.tasks.learnings.entries import Entry, as_value
from rowen.tasks.learnings.skill import (
    DEFAULT_SKILL,
    NoOracle,
    Oracle,
    locate_skill,
    read_oracle,
    skill_names,
)
from rowen.tasks.learnings.store import count_distinct
from rowen.text import clip, counted
from rowen.text.quotes import find_quote

OBSERVATIONS_PER_CALL = 60
MIN_QUOTE_CHARACTERS = 8
# With the name of its skill, it has to fit the line that a hook tells.
MAX_PREFERENCE_CHARACTERS = 340
# Numbered steps, and the ids of the default skill. Other skills' come from `origin-step`.
STEP_IDS = (
    r"step[ -]?\d+",
    r"`done`",
    r"a-(?:fact-check|elicit-decisions|draft-plan|harden-plan|gate-approve)",
    r"b-(?:implement|write-tests|security-review|code-risk|open-pr)",
)


class Selection(Result, frozen=True):
    candidates: Sequence[Entry] = ()
    oracle: Oracle | None = None


class Group(Struct, frozen=True):
    entries: list[Entry]
    convention: Entry | None = None
    """A live convention on the same subject."""

    @property
    def slug(self) -> str:
        return self.entries[0].slug


class Grouping(Result, frozen=True):
    groups: Sequence[Group]


class Ruling(Struct, frozen=True):
    """What the verifier said of a group, and what becomes of the group."""

    group: Group
    verdict: Verdict
    verdict_reason: str
    preference: str
    rationale: str
    disposition: Disposition
    reason: str
    ttl: str | None = None
    """Set when the group becomes a convention."""
    doubt: str | None = None
    """Why only a person may adopt a deferred group."""
    decided_by: Literal["verifier", "person"] = "verifier"


class Rulings(Result, frozen=True):
    items: Sequence[Ruling] = ()


@task
def select_candidates(
    context: Context, backlog: int | None, skill: str | Path | None = None
) -> Selection:
    """The fresh candidates, then the oldest `backlog` deferred ones. None skips the deferred.

    With a `skill`, notes on other skills are left alone.
    """
    store = context.store
    if not context.dry_run:
        for file in store.files:
            edits.recover(file.path)
    undecided = store.undecided()
    names = skill_names(skill) if skill else []
    others = [entry for entry in undecided if names and not entry.is_for(*names)]
    undecided = [entry for entry in undecided if entry not in others]
    fresh = [entry for entry in undecided if not entry.is_deferred]
    deferred = [entry for entry in undecided if entry.is_deferred]
    deferred.sort(key=lambda entry: entry.captured_on)
    notes = [*store.candidates.unread(), *store.conventions.unread()]
    if others:
        about = ", ".join(sorted({entry.skill for entry in others}))
        notes.append(f"Left alone: {counted(count_distinct(others), 'candidate')} for {about}.")
    elif not undecided and not store.log:
        notes.append(f"No candidates in {store.path}.")
    if deferred and not fresh and backlog is None:
        waiting = counted(count_distinct(deferred), "deferred one")
        notes.append(f"No fresh candidates; {waiting} left for an attended run.")
    chosen = {entry.id: entry for entry in fresh + deferred[: backlog or 0]}
    not_reached = 0 if backlog is None else count_distinct(deferred[backlog:])
    return Selection(list(chosen.values()), not_reached=not_reached, notes=notes)


def split_by_skill(
    selection: Selection, skill: str | Path | None, folders: Sequence[str]
) -> dict[str | Path, Selection]:
    """Each skill's candidates. A note that names no skill is for `skill`, or the default."""
    if skill:
        return {skill: selection}
    entries: dict[str | Path, list[Entry]] = defaultdict(list)
    for entry in selection.candidates:
        folder = entry["skill-folder"]
        named = folder if folder and Path(folder).is_dir() else entry.skill or DEFAULT_SKILL
        entries[locate_skill(named, folders)].append(entry)
    return {named: Selection(candidates) for named, candidates in entries.items()}


@task
def find_oracle(selection: Selection, skill: str | Path | None, asker: Asker) -> Selection:
    """Without an oracle or a model, the candidates are left unverified."""
    oracle, problems = None, []
    try:
        oracle = read_oracle(skill)
    except NoOracle as error:
        problems.append(str(error))
    try:
        asker.require_model("Verifying against the skill")
    except RequiredToolMissing as error:
        problems.append(str(error))
    if problems:
        left = _as_unverified(selection.candidates, "no verifier" if oracle else "no oracle")
        return Selection(oracle=oracle, unverified=left, problems=problems)
    return Selection(selection.candidates, oracle)


@task
def group_candidates(context: Context, found: Selection, asker: Asker) -> Grouping:
    """Equal observations need no model. Groups keep the order of their first candidates."""
    conventions = {entry.slug: entry for entry in context.conventions()}
    equal: dict[str, list[Entry]] = defaultdict(list)
    for entry in found.candidates:
        equal[entry["observation"].casefold()].append(entry)
    groups = [Group(entries, conventions.get(entries[0].slug)) for entries in equal.values()]
    if not groups or (len(groups) == 1 and not conventions):
        return Grouping(groups)

    batches = [
        {f"c{n}": group for n, group in enumerate(groups[at : at + OBSERVATIONS_PER_CALL], 1)}
        for at in range(0, len(groups), OBSERVATIONS_PER_CALL)
    ]
    replies = asker.ask_all(_grouping_request(batch, conventions) for batch in batches)
    joined: list[Group] = []
    notes = []
    for batch, reply in zip(batches, replies, strict=True):
        if isinstance(reply, ModelError):
            notes.append(f"Only equal observations were grouped: {reply}")
            joined += batch.values()
        else:
            joined += join_topics(batch, reply, conventions)
    return Grouping(joined, notes=notes)


def _grouping_request(batch: dict[str, Group], conventions: dict[str, Entry]) -> Request[Topics]:
    observed = (f"{name}: {group.entries[0]['observation']}" for name, group in batch.items())
    live = (f"{slug}: {entry['preference']}" for slug, entry in conventions.items())
    parts = as_data("candidates", "\n".join(observed)), as_data("conventions", "\n".join(live))
    return Request("learnings-group", "\n\n".join(parts), Topics, "fast")


def join_topics(
    batch: dict[str, Group], reply: Topics, conventions: dict[str, Entry]
) -> list[Group]:
    """Join each topic's groups in the place of its first. Unknown or repeated names are ignored."""
    free, joined = dict(batch), {}
    for topic in reply.topics:
        if names := [name for name in free if name in topic.candidates]:
            first, *others = members = [free.pop(name) for name in names]
            named = conventions.get(topic.convention)
            live = (first.convention, named, *(other.convention for other in others))
            entries = [entry for member in members for entry in member.entries]
            joined[names[0]] = Group(entries, next(filter(None, live), None))
    groups = free | joined
    return [groups[name] for name in batch if name in groups]


@task
def verify_groups(context: Context, grouping: Grouping, found: Selection, asker: Asker) -> Rulings:
    """Each group gets a model call of its own."""
    groups, oracle = grouping.groups, found.oracle
    if not (groups and oracle):
        return Rulings()
    replies = asker.ask_all(
        verification_request(oracle, _describe_claims(group)) for group in groups
    )
    step_ids = step_id_pattern(entry for group in groups for entry in group.entries)
    rulings, unverified, not_reached = [], [], 0
    for group, reply in zip(groups, replies, strict=True):
        if not isinstance(reply, ModelError):
            rulings.append(judge(context, group, check_quote(reply, oracle), step_ids))
        elif isinstance(reply, LimitReached) and all(e.is_deferred for e in group.entries):
            not_reached += count_distinct(group.entries)
        else:
            unverified += _as_unverified(group.entries, str(reply))
    left = f"{counted(len(unverified), 'candidate')} unverified, and left for the next run."
    problems = [left] if unverified else []
    return Rulings(rulings, unverified=unverified, not_reached=not_reached, problems=problems)


def _as_unverified(candidates: Sequence[Entry], why: str) -> list[Unverified]:
    return [Unverified(entry.slug, entry["observation"], why) for entry in candidates]


def _describe_claims(group: Group) -> str:
    claims = (
        f"observation: {entry['observation']}\nevidence: {entry['evidence'] or '(none given)'}"
        for entry in group.entries
    )
    return "\n\n".join(dict.fromkeys(claims))


def verification_request(oracle: Oracle, claims: str) -> Request[Verification]:
    # The oracle comes first, so that a provider can cache what all the calls share.
    text = f"{oracle.as_data()}\n\n{as_data('candidate', claims)}"
    return Request("learnings-verify", text, Verification)


def check_quote(reply: Verification, oracle: Oracle) -> Verification:
    """`already-satisfied` stands only on a real quote. Without one, a person decides."""
    if reply.verdict != "already-satisfied":
        return reply
    for name, text in oracle.files.items():
        quote = find_quote(reply.quote, text)
        if quote and len(quote) >= MIN_QUOTE_CHARACTERS:
            said = f'{name} says "{clip(as_value(quote), 400)}"'
            return reply.model_copy(update={"reason": f"{reply.reason} {said}"})
    reason = "The verifier thought that the skill already says this, but its quote is not there."
    return reply.model_copy(update={"verdict": "borderline", "reason": reason})


def judge(context: Context, group: Group, reply: Verification, step_ids: re.Pattern[str]) -> Ruling:
    """A judgement call is deferred, so nothing is lost if the person never gets to it."""
    why, preference, rationale = map(as_value, (reply.reason, reply.preference, reply.rationale))
    ruling = partial(Ruling, group, reply.verdict, why, preference, rationale)
    skill = f"{context.skill} as it stood on {context.today}"
    if reply.verdict == "refuted":
        reason = f"Refuted for {skill}; this covers only the claim as captured. {why}"
        return ruling("dropped-refuted", reason)
    if reply.verdict == "already-satisfied":
        reason = f"Already in {skill}; this holds only while that text stays. {why}"
        return ruling("dropped-already-satisfied", reason)
    doubt: str | None
    if reply.verdict != "confirmed":
        doubt = "The skill cannot settle it."
    elif not reply.self_evidently_safe:
        doubt = "It is confirmed, but not self-evidently safe."
    elif group.convention and group.convention["preference"] != preference:
        doubt = f"The live convention {group.convention.slug} is on the same subject."
    else:
        doubt = wording_fault(preference, step_ids) or wording_fault(rationale, step_ids)
    if doubt:
        return ruling("deferred", f"{doubt} {why}", doubt=doubt)
    reason = f"Confirmed for {skill}; a preference for that skill only. {why}"
    return ruling("adopted-X", reason, context.expiry())


def step_id_pattern(candidates: Iterable[Entry]) -> re.Pattern[str]:
    """Matches step ids, but not a plain word such as `review`, which has other uses."""
    origins = {entry["origin-step"].partition(" ")[0].strip("`") for entry in candidates}
    ids = [re.escape(origin) for origin in sorted(origins) if re.search(r"\w[-_]\w|\D\d", origin)]
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join([*STEP_IDS, *ids])})(?![a-z0-9])", re.I)


def wording_fault(wording: str, step_ids: re.Pattern[str]) -> str | None:
    """What is wrong with this wording for a convention, if anything."""
    if not wording:
        return "A convention needs a preference and a rationale."
    if len(wording) > MAX_PREFERENCE_CHARACTERS:
        return f"The wording is over {MAX_PREFERENCE_CHARACTERS} characters."
    if step := step_ids.search(wording):
        return f"The wording names the step {step[0]}, and step ids change."
    return None
