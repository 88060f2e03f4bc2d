"""Asking a model to distil trace entries into drafts of rules."""

import re

from msgspec import Struct

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.models.request import ModelError, Request, as_data, estimate_tokens
from rowen.schemas.evolve import Overlaps
from rowen.schemas.evolve_replies import Distilled, Draft
from rowen.tasks.evolve.project import GLOBAL
from rowen.tasks.evolve.rules import is_chinese, live_rules
from rowen.tasks.evolve.run import Run
from rowen.tasks.evolve.trace import UNSET, Snapshot, TraceEntry
from rowen.tasks.evolve.triage import CAPTURED_TYPES, MIS_SCOPED, priority_of
from rowen.text import clip, counted, one_line

# The reply has to fit too, and each snapshot may become a draft.
ENTRIES_PER_CALL = 12
GIST_CHARACTERS = 200
LEGACY_FIELDS = ("request", "intent", "correction", "modules", "skills", "files_modified")
DESCRIPTION = re.compile(r"^description:[ >|-]*(.*(?:\n[ \t]+.*)*)", re.MULTILINE | re.IGNORECASE)


class Evidence(Struct):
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
        lines = [f"priority: {priority_of(entry)}", f"type: {self.type}"]
        lines += [
            f"{key}: {entry[key]}" for key in ("validated", *LEGACY_FIELDS) if entry[key] != UNSET
        ]
        if self.snapshot:
            lines += [f"slug: {self.snapshot.slug}", self.snapshot.text]
        return "\n".join(lines)


class Lesson(Struct):
    draft: Draft
    evidence: list[Evidence]


def distil_entries(
    run: Run, entries: list[TraceEntry], overlaps: Overlaps, asker: Asker
) -> list[Lesson]:
    context = describe_project(run, overlaps)
    batches = [
        {f"e{number}": each for number, each in enumerate(batch, 1)}
        for batch in in_batches(entries, asker.config.chunk_tokens)
    ]
    lessons = []
    replies = asker.ask_all(request_for(context, batch) for batch in batches)
    for batch, reply in zip(batches, replies, strict=True):
        if isinstance(reply, ModelError):
            unread = {each.entry.identity for each in batch.values()}
            run.still_pending |= unread
            left = counted(len(unread), "entry", "entries")
            run.report.problems.append(f"{left} left pending: {reply}")
            continue
        if reply.capture_note.strip():
            run.report.notes.append(MIS_SCOPED.format(one_line(reply.capture_note)))
        for draft in reply.drafts:
            names = re.findall(r"\be\d+\b", " ".join(draft.evidence).lower())
            cited = [each for name, each in batch.items() if name in names]
            if not cited:
                # It came from one of these entries, and there is no telling which.
                run.still_pending |= {each.entry.identity for each in batch.values()}
            lessons.append(Lesson(draft, cited))
    return lessons


def in_batches(entries: list[TraceEntry], most_tokens: int) -> list[list[Evidence]]:
    """Whole entries, in order of priority."""
    batches: list[list[Evidence]] = []
    tokens = size = 0
    for entry in entries:
        evidence = [Evidence(entry, s) for s in entry.snapshots if s.type in CAPTURED_TYPES]
        evidence = evidence or [Evidence(entry, None)]
        needed = sum(estimate_tokens(each.describe()) for each in evidence)
        if not batches or size == ENTRIES_PER_CALL or tokens + needed > most_tokens:
            batches.append([])
            tokens = size = 0
        batches[-1] += evidence
        tokens, size = tokens + needed, size + 1
    return batches


def request_for(context: str, batch: dict[str, Evidence]) -> Request[Distilled]:
    blocks = (as_data(f"evidence {name}", each.describe()) for name, each in batch.items())
    return Request("evolve-distil", "\n\n".join([context, *blocks]), Distilled)


def describe_project(run: Run, overlaps: Overlaps) -> str:
    skills = [
        as_data(f"skill {name}", describe_skill(run, name))
        for name in (*run.project.skill_names(), GLOBAL)
    ]
    pairs = (
        f"{pair.first} / {pair.second}: {pair.jaccard}"
        for pair in overlaps.within_skill + overlaps.cross_skill
    )
    rejections = (
        f"pattern: {each.pattern}\nreason: {each.reason}\neffect: {each.effect}"
        for each in run.rejections()
    )
    rest = as_data("overlaps", "\n".join(pairs)), as_data("rejections", "\n\n".join(rejections))
    return "\n\n".join([*skills, *rest])


def describe_skill(run: Run, name: str) -> str:
    rules_file = run.project.file_of(name)
    text = run.text_of(rules_file)
    lines = [f"language: {'Chinese' if is_chinese(text) else 'English'}"]
    if about := DESCRIPTION.search(run.text_of(f"{rules_file.rpartition('/')[0]}/SKILL.md")):
        lines.append(f"purpose: {clip(one_line(about[1]), 2 * GIST_CHARACTERS)}")
    for file in dict.fromkeys([rules_file, run.project.file_of(name, is_reference=True)]):
        for rule in live_rules(run.text_of(file)):
            anchors = f" [{', '.join(rule.anchors)}]" if rule.anchors else ""
            gist = clip(one_line(rule.body), GIST_CHARACTERS)
            lines.append(f"- {rule.label}: {rule.title}{anchors} | {gist}")
    return "\n".join(lines)


distil = task(distil_entries)
