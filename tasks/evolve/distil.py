"""Asking a model to distil trace entries into drafts of rules."""

import re
from collections.abc import Sequence

from msgspec import Struct

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.models.request import ModelError, Request, as_data, estimate_tokens
from rowen.schemas.evolve import Overlaps
from rowen.schemas.evolve_replies import Distilled, Draft
from rowen.schemas.runs import Value
from rowen.tasks.evolve.already_told import already_told, within_limit
from rowen.tasks.evolve.project import GLOBAL, Project, RuleFiles
from rowen.tasks.evolve.rules import is_chinese, live_rules
from rowen.tasks.evolve.trace import UNSET, Snapshot, TraceEntry
from rowen.tasks.evolve.triage import CAPTURED_TYPES, MIS_SCOPED, Triage, entry_priority
from rowen.text import clip, counted, one_line

# Kept small because each snapshot may add a draft to the reply, whose length is limited.
ENTRIES_PER_CALL = 12
GIST_CHARACTERS = 200
LEGACY_FIELDS = ("request", "intent", "correction", "modules", "skills", "files_modified")
DESCRIPTION = re.compile(r"^description:[ >|-]*(.*(?:\n[ \t]+.*)*)", re.MULTILINE | re.IGNORECASE)


class Evidence(Struct, frozen=True):
    entry: TraceEntry
    snapshot: Snapshot | None
    """None when the entry itself is the evidence: a legacy correction or a rejected result."""

    @property
    def type(self) -> str:
        return self.snapshot.type if self.snapshot else "correction"

    @property
    def citation(self) -> str:
        return f"{self.entry['timestamp']} {self.snapshot.slug if self.snapshot else self.type}"

    def describe(self) -> str:
        entry = self.entry
        lines = [f"priority: {entry_priority(entry)}", f"type: {self.type}"]
        if entry.source != "trace":
            lines.append(f"source: {entry.source}")
        if entry.skill:
            lines.append(f"skill in use: {entry.skill}")
        lines += [
            f"{key}: {entry[key]}" for key in ("validated", *LEGACY_FIELDS) if entry[key] != UNSET
        ]
        if self.snapshot:
            lines += [f"slug: {self.snapshot.slug}", self.snapshot.text]
        return "\n".join(lines)


class CitedDraft(Value, frozen=True):
    draft: Draft
    evidence: list[Evidence]


class Drafts(Value, frozen=True):
    items: Sequence[CitedDraft]
    still_pending: frozenset[str]
    """The identities of the trace entries that have to be read again."""
    notes: Sequence[str]
    problems: Sequence[str]


@task
def distil_entries(project: Project, triage: Triage, asker: Asker) -> Drafts:
    about = _describe_project(RuleFiles(project), triage.overlaps)
    batches = [
        {f"e{number}": each for number, each in enumerate(batch, 1)}
        for batch in _in_batches(triage.entries, asker.config.chunk_tokens)
    ]
    drafts: list[CitedDraft] = []
    notes, problems = [], []
    still_pending: frozenset[str] = frozenset()
    # One at a time, so that each request shows what the earlier ones drafted.
    for batch in batches:
        [reply] = asker.ask_all([_request_for(project, about, batch, drafts)])
        identities = {each.entry.identity for each in batch.values()}
        if isinstance(reply, ModelError):
            still_pending |= identities
            problems.append(f"{counted(len(identities), 'entry', 'entries')} left pending: {reply}")
            continue
        if reply.capture_note.strip():
            notes.append(MIS_SCOPED.format(one_line(reply.capture_note)))
        for draft in reply.drafts:
            names = re.findall(r"\be\d+\b", " ".join(draft.evidence).lower())
            cited = [each for name, each in batch.items() if name in names]
            if not cited:
                # It came from one of these entries, and there is no telling which.
                still_pending |= identities
            drafts.append(CitedDraft(draft, cited))
    return Drafts(drafts, still_pending, notes, problems)


def _in_batches(entries: Sequence[TraceEntry], max_tokens: int) -> list[list[Evidence]]:
    """Whole entries, in order of priority."""
    batches: list[list[Evidence]] = []
    tokens = size = 0
    for entry in entries:
        evidence = [Evidence(entry, s) for s in entry.snapshots if s.type in CAPTURED_TYPES]
        evidence = evidence or [Evidence(entry, None)]
        needed = sum(estimate_tokens(each.describe()) for each in evidence)
        if not batches or size == ENTRIES_PER_CALL or tokens + needed > max_tokens:
            batches.append([])
            tokens = size = 0
        batches[-1] += evidence
        tokens, size = tokens + needed, size + 1
    return batches


def _request_for(
    project: Project, about: str, batch: dict[str, Evidence], earlier: Sequence[CitedDraft]
) -> Request[Distilled]:
    blocks = (as_data(f"evidence {name}", each.describe()) for name, each in batch.items())
    in_use = {each.entry.skill for each in batch.values()}
    # Evidence that came from no skill may belong in any.
    names = project.skill_names() if "" in in_use else sorted(in_use)
    skills = within_limit({f"instructions {name}": project.instructions(name) for name in names})
    drafted = as_data("drafted", "\n".join(one_line(each.draft.what) for each in earlier))
    return Request("evolve-distil", "\n\n".join([about, *skills, drafted, *blocks]), Distilled)


def _describe_project(files: RuleFiles, overlaps: Overlaps) -> str:
    skills = [
        as_data(f"skill {name}", _describe_skill(files, name))
        for name in (*files.project.skill_names(), GLOBAL)
    ]
    pairs = (
        f"{pair.first} / {pair.second}: {pair.jaccard}"
        for pair in overlaps.within_skill + overlaps.cross_skill
    )
    rejections = (
        f"pattern: {each.pattern}\nreason: {each.reason}\neffect: {each.effect}"
        for each in files.project.rejections()
    )
    rest = as_data("overlaps", "\n".join(pairs)), as_data("rejections", "\n\n".join(rejections))
    return "\n\n".join([*skills, *already_told(files.project), *rest])


def _describe_skill(files: RuleFiles, name: str) -> str:
    rules_file = files.project.rule_file(name)
    text = files.read(rules_file)
    lines = [f"language: {'Chinese' if is_chinese(text) else 'English'}"]
    if about := DESCRIPTION.search(files.project.instructions(name)):
        lines.append(f"purpose: {clip(one_line(about[1]), 2 * GIST_CHARACTERS)}")
    if not files.project.is_kept(rules_file):
        lines.append("rule file: none")
    for file in dict.fromkeys([rules_file, files.project.rule_file(name, is_reference=True)]):
        for rule in live_rules(files.read(file)):
            anchors = f" [{', '.join(rule.anchors)}]" if rule.anchors else ""
            gist = clip(one_line(rule.body), GIST_CHARACTERS)
            lines.append(f"- {rule.label}: {rule.title}{anchors} | {gist}")
    return "\n".join(lines)
