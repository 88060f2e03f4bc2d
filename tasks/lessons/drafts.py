"""Drafting the best of the new lessons, and saying why each other one was left out."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import get_args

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
    Window,
)
from rowen.tasks.lessons.dedup import (
    dedup_request,
    describe_mistake,
    first_checked_match,
    search_query,
)
from rowen.tasks.lessons.edits import Base
from rowen.tasks.lessons.hooks import HOOKS, UnusableHook, backtest, build_hook
from rowen.tasks.lessons.markup import prose, render
from rowen.tasks.lessons.screening import PRIVATE, order_in, scrub
from rowen.tasks.lessons.setup import Setup
from rowen.tasks.lessons.stores import RULES, read_description
from rowen.text import clip, one_line
from rowen.text.similarity import Index

MAX_DRAFTS = 5
INDEX_LINE_CHARACTERS, TITLE_CHARACTERS, SLUG_CHARACTERS, PARAGRAPH_CHARACTERS = 200, 70, 40, 1_200
MAX_RULE_FILES, RULE_FILES_SHOWN, RULE_FILE_CHARACTERS = 60, 3, 1_500
NOT_DETECTABLE = "semantic/runtime-only — not regex-detectable"


class LeftOut(Exception):
    """Says why a new lesson has no draft."""


@dataclass
class Drafter:
    setup: Setup
    base: Base
    head: str
    asker: Asker
    drafts: list[Draft] = field(default_factory=list)

    def add(self, signal: Signal, cause: Cause, evidence: str) -> None:
        if len(self.drafts) == MAX_DRAFTS:
            raise LeftOut(
                f"only {MAX_DRAFTS} drafts go in, and those rank higher "
                f"(this one: {cause.confidence}, strength {signal.strength})"
            )
        if earlier := self._same_cause(signal, cause):
            raise LeftOut(f"it has the same root cause as {earlier}, which is drafted")
        rule_files = self._rule_files(search_query(signal, cause))
        detection = f"It could be caught by: {cause.detection}"
        text = "\n\n".join([describe_mistake(signal, cause), detection, evidence, rule_files])
        reply = self.asker.ask(Request("lessons-draft", text, DraftReply))
        _check_reply(reply, self.setup.leaks)
        draft = self._make_draft(signal, cause, reply)
        self._add_hook(draft, reply)
        self.drafts.append(draft)

    def _same_cause(self, signal: Signal, cause: Cause) -> str | None:
        drafted = [
            Passage("branch", each.signal.name, each.title, f"{each.rule}\n{each.cause.root_cause}")
            for each in self.drafts
        ]
        if not drafted:
            return None
        match = first_checked_match(self.asker.ask(dedup_request(signal, cause, drafted)), drafted)
        return match[0].file if match else None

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

    def _make_draft(self, signal: Signal, cause: Cause, reply: DraftReply) -> Draft:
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
def draft_lessons(setup: Setup, scan: Scan, base: Base, window: Window, asker: Asker) -> Drafted:
    """A model's failure is returned, so that the reasons found before it are still reported."""
    drafter = Drafter(setup, base, window.head, asker)
    left_out, failure = {}, None
    for signal, cause in _ranked_new(scan.signals):
        try:
            drafter.add(signal, cause, scan.evidence[signal.reference])
        except LeftOut as reason:
            left_out[signal.reference] = replace(signal, reason=str(reason))
        except ModelError as error:
            failure = f"{signal.name} could not be drafted, so nothing was created. {error}"
            break
    signals = [left_out.get(signal.reference, signal) for signal in scan.signals]
    return Drafted(replace(scan, signals=signals), [] if failure else drafter.drafts, failure)


def _ranked_new(signals: list[Signal]) -> list[tuple[Signal, Cause]]:
    """The most confident first, and the stronger signal on a tie."""
    new = [(signal, signal.cause) for signal in signals if signal.verdict == "NEW" and signal.cause]
    levels = get_args(Confidence)
    return sorted(new, key=lambda pair: (levels.index(pair[1].confidence), -pair[0].strength))


def _check_reply(reply: DraftReply, leaks: LeakCheck) -> None:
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
