"""Drafting the best of the new lessons, and saying why each other one was left out."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple, get_args

from msgspec.structs import replace

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.models.request import ModelError, Request, as_data
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.lessons import (
    Cause,
    Confidence,
    Draft,
    Drafted,
    DraftReply,
    Passage,
    Scan,
    Signal,
    Verdict,
    Window,
)
from rowen.tasks.lessons.dedup import (
    cite,
    dedup_request,
    describe_mistake,
    first_checked_match,
    numbered,
    search_query,
)
from rowen.tasks.lessons.edits import Base
from rowen.tasks.lessons.hooks import HOOKS, UnusableHook, backtest, build_hook
from rowen.tasks.lessons.later import describe_later
from rowen.tasks.lessons.markup import prose, render
from rowen.tasks.lessons.screening import PRIVATE, order_in, public_line, scrub
from rowen.tasks.lessons.setup import Setup
from rowen.tasks.lessons.stores import RULES, StoredLessons, read_description
from rowen.text import clip, one_line
from rowen.text.similarity import Index

MAX_DRAFTS = 5
INDEX_LINE_CHARACTERS, TITLE_CHARACTERS, SLUG_CHARACTERS, PARAGRAPH_CHARACTERS = 200, 70, 40, 1_200
MAX_RULE_FILES, RULE_FILES_SHOWN, RULE_FILE_CHARACTERS = 60, 3, 1_500
NOT_DETECTABLE = "semantic/runtime-only — not regex-detectable"


class LeftOut(Exception):
    """Says why a new lesson has no draft."""

    def __init__(self, reason: str, verdict: Verdict = "NEW") -> None:
        super().__init__(reason)
        self.verdict = verdict


class DraftFailed(Exception):
    def __init__(self, signal: Signal, error: ModelError) -> None:
        super().__init__(f"{signal.name} could not be drafted, so nothing was created. {error}")


class NewLesson(NamedTuple):
    signal: Signal
    cause: Cause
    evidence: str
    written: list[Passage]
    """The nearest of what is written down, which the draft may contradict."""


@dataclass
class Drafter:
    setup: Setup
    base: Base
    head: str
    asker: Asker
    drafts: list[Draft] = field(default_factory=list)
    left_out: dict[str, Signal] = field(default_factory=dict)

    def add(self, lessons: list[NewLesson]) -> None:
        """They are drafted side by side, and then each is compared with those that rank higher."""
        usable = []
        replies = self.asker.ask_all([self._request(lesson) for lesson in lessons])
        for lesson, reply in zip(lessons, replies, strict=True):
            if isinstance(reply, ModelError):
                raise DraftFailed(lesson.signal, reply)
            try:
                _check_reply(reply, lesson.signal, self.setup.leaks)
                usable.append((lesson, reply))
            except LeftOut as reason:
                self.leave_out(lesson.signal, reason)
        twins = self._same_causes(usable)
        for lesson, reply in usable:
            if twin := twins.get(lesson.signal.reference):
                same = LeftOut(f"it has the same root cause or rule as {twin}, which ranks higher")
                self.leave_out(lesson.signal, same)
            else:
                draft = self._make_draft(lesson, reply)
                self._add_hook(draft, reply)
                self.drafts.append(draft)

    def leave_out(self, signal: Signal, why: LeftOut) -> None:
        self.left_out[signal.reference] = replace(signal, verdict=why.verdict, reason=str(why))

    def _request(self, lesson: NewLesson) -> Request[DraftReply]:
        signal, cause, evidence, written = lesson
        query = search_query(signal, cause)
        parts = [
            describe_mistake(signal, cause),
            f"It could be caught by: {cause.detection}",
            evidence,
            describe_later(self.setup.repo, signal, self.head, query, evidence, self.setup.leaks),
            *numbered(written),
            self._rule_files(query),
        ]
        return Request("lessons-draft", "\n\n".join(filter(None, parts)), DraftReply)

    def _same_causes(self, usable: list[tuple[NewLesson, DraftReply]]) -> dict[str, str]:
        """The name of the higher signal with the same cause or rule, by a signal's reference."""
        higher = [_as_passage(one.signal, one.cause, one) for one in self.drafts]
        questions = []
        for (signal, cause, *_), reply in usable:
            if higher:
                # Different causes can lead to the same instruction, so the rules are compared too.
                both = replace(cause, root_cause=f"{cause.root_cause}\nDrafted rule: {reply.rule}")
                questions.append((signal, higher, dedup_request(signal, both, higher)))
            higher = [*higher, _as_passage(signal, cause, reply)]
        twins = {}
        answers = self.asker.ask_all(request for _, _, request in questions)
        for (signal, passages, _), answer in zip(questions, answers, strict=True):
            if isinstance(answer, ModelError):
                raise DraftFailed(signal, answer)
            if match := first_checked_match(answer.matches, passages):
                twins[signal.reference] = match[0].file
        return twins

    def _rule_files(self, query: str) -> str:
        """The nearest files' starts, for their style, and the others' names."""
        texts = {path: self.base.text(path) for path in self.base.rule_files()}
        if not texts:
            return "The repository has no rule files yet."
        scores = dict(Index([" ".join(file) for file in texts.items()]).nearest(query, len(texts)))
        ranked = sorted(enumerate(texts.items()), key=lambda each: -scores.get(each[0], 0))
        return "\n\n".join(
            as_data(
                f"rule file {path}",
                clip(text, RULE_FILE_CHARACTERS) if rank < RULE_FILES_SHOWN else _file_topic(text),
            )
            for rank, (_, (path, text)) in enumerate(ranked[:MAX_RULE_FILES])
        )

    def _make_draft(self, lesson: NewLesson, reply: DraftReply) -> Draft:
        signal, cause, leaks = lesson.signal, lesson.cause, self.setup.leaks
        conflict = first_checked_match([reply.conflict] if reply.conflict else [], lesson.written)
        title = _paragraph(reply.title, TITLE_CHARACTERS)
        summary = _paragraph(reply.summary, INDEX_LINE_CHARACTERS)
        slug = self._free_slug(_make_slug(title) or _make_slug(f"lesson {signal.name}"))
        link = f"- [{prose(title)}](feedback_{slug}.md) — "
        draft = Draft(
            signal=signal,
            cause=cause,
            title=title,
            summary=summary,
            slug=slug,
            rule_file=self._rule_file(reply.rule_file),
            rule=_paragraph(reply.rule),
            why=_paragraph(reply.why) or cause.root_cause,
            how_to_apply=_paragraph(reply.how_to_apply) or summary,
            memory_line=link + clip(prose(summary), max(2, INDEX_LINE_CHARACTERS - len(link))),
            memory_stub="",
            since_then=public_line(reply.since_then, leaks),
            conflict=cite(*conflict, leaks) if conflict else None,
        )
        draft.memory_stub = render("memory.md", draft=draft)
        return draft

    def _free_slug(self, wanted: str) -> str:
        slug, number = wanted, 1
        while (
            any(slug == draft.slug for draft in self.drafts)
            or (self.setup.memory / f"feedback_{slug}.md").exists()
            or self.base.has(f"{HOOKS}/lesson_{slug}.py")
        ):
            number += 1
            slug = f"{wanted}_{number}"
        return slug

    def _rule_file(self, named: str) -> str:
        """Whatever the model names, the result is a Markdown file among the rules."""
        for path in self.base.rule_files():
            if named.lower() in (path.lower(), path.lower().removeprefix(f"{RULES}/")):
                return path
        topic = _make_slug(scrub(PurePosixPath(named).stem)).replace("_", "-") or "lessons"
        return self.base.spelling(f"{RULES}/{topic}.md")

    def _add_hook(self, draft: Draft, reply: DraftReply) -> None:
        try:
            if draft.cause.detection not in ("regex", "file-state"):
                raise UnusableHook(NOT_DETECTABLE)
            if reply.hook is None:
                raise UnusableHook("the model found no pattern that is precise enough")
            advice = f"{draft.title}: {draft.summary} (see {draft.rule_file})"
            hook = build_hook(reply.hook, draft.slug, advice)
            hook.backtest = backtest(self.setup.repo, hook, draft.signal, self.head)
            draft.hook = hook
        except UnusableHook as reason:
            draft.no_hook_reason = str(reason)


@task
def draft_lessons(
    setup: Setup, scan: Scan, stores: StoredLessons, base: Base, window: Window, asker: Asker
) -> Drafted:
    """A model's failure is returned, so that the reasons found before it are still reported."""
    drafter = Drafter(setup, base, window.head, asker)
    waiting, failure = _ranked_new(scan.signals), None
    try:
        while waiting and (room := MAX_DRAFTS - len(drafter.drafts)):
            drafter.add([_new_lesson(*pair, scan, stores) for pair in waiting[:room]])
            waiting = waiting[room:]
        for signal, cause in waiting:
            reason = (
                f"only {MAX_DRAFTS} drafts go in, and those rank higher "
                f"(this one: {cause.confidence}, strength {signal.strength})"
            )
            drafter.leave_out(signal, LeftOut(reason))
    except DraftFailed as error:
        failure = str(error)
    signals = [drafter.left_out.get(signal.reference, signal) for signal in scan.signals]
    return Drafted(replace(scan, signals=signals), [] if failure else drafter.drafts, failure)


def _new_lesson(signal: Signal, cause: Cause, scan: Scan, stores: StoredLessons) -> NewLesson:
    written = stores.shortlist(search_query(signal, cause))
    return NewLesson(signal, cause, scan.evidence[signal.reference], written)


def _as_passage(signal: Signal, cause: Cause, draft: Draft | DraftReply) -> Passage:
    return Passage("branch", signal.name, draft.title, f"{draft.rule}\n{cause.root_cause}")


def _ranked_new(signals: list[Signal]) -> list[tuple[Signal, Cause]]:
    """The most confident first, and the stronger signal on a tie."""
    new = [(signal, signal.cause) for signal in signals if signal.verdict == "NEW" and signal.cause]
    levels = get_args(Confidence)
    return sorted(new, key=lambda pair: (levels.index(pair[1].confidence), -pair[0].strength))


def _check_reply(reply: DraftReply, signal: Signal, leaks: LeakCheck) -> None:
    # A person has vouched for a finding, so a rule that was written for it stands.
    is_vouched_for = signal.source == "register" and reply.rule.strip()
    if (reason := (reply.no_rule_reason or "").strip()) and not is_vouched_for:
        raise LeftOut(public_line(reason, leaks), "NOT A LESSON")
    words = [reply.title, reply.summary, reply.rule, reply.why, reply.how_to_apply]
    others = [reply.rule_file]
    if hook := reply.hook:
        examples = hook.example_path, hook.bad_example, hook.good_example
        others += [hook.pattern, *examples, *hook.files]
    if leaks.finds(*map(one_line, words + others)):
        raise LeftOut(PRIVATE)
    if not all(text.strip() for text in (reply.title, reply.summary, reply.rule)):
        raise LeftOut("the model's draft was empty")
    if any(order_in("", one_line(text)) for text in words):
        raise LeftOut("its draft orders a merge, waives a check or poses as a system message")


def _paragraph(text: str, characters: int = PARAGRAPH_CHARACTERS) -> str:
    return clip(scrub(one_line(text)), characters)


def _file_topic(text: str) -> str:
    return clip(read_description(text) or text.strip().partition("\n")[0], INDEX_LINE_CHARACTERS)


def _make_slug(text: str) -> str:
    """Whole words in snake case. Empty for a script that has no Latin letters."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    slug = "_".join(re.findall(r"[a-z0-9]+", plain.lower().replace("'", "")))
    return slug if len(slug) <= SLUG_CHARACTERS else slug[: SLUG_CHARACTERS + 1].rsplit("_", 1)[0]
