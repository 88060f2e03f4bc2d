"""Turning the new entries of a project's log into rules, checked against its rules files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RequiredToolMissing, RowenError
from rowen.files import edits
from rowen.findings.rule_files import rule_files
from rowen.models.request import ModelError, Request, as_data
from rowen.register.learnings import decided_in
from rowen.schemas.learnings import Decision, Disposition, Unverified
from rowen.schemas.learnings_replies import LogLesson, LogLessons
from rowen.tasks.learnings.context import Context, Result
from rowen.tasks.learnings.entries import as_value
from rowen.tasks.learnings.log import FOLDER, LogEntry, in_parts, parse_log
from rowen.tasks.learnings.skill import MAX_ORACLE_CHARACTERS
from rowen.tasks.learnings.tell import Rule, may_be_cloned, tell
from rowen.tasks.learnings.verify import MAX_PREFERENCE_CHARACTERS, MIN_QUOTE_CHARACTERS
from rowen.text import counted
from rowen.text.quotes import find_quote

ENTRIES_PER_CALL = 12
EARLIER = "rules taken earlier"


class Backlog(Result, frozen=True):
    entries: Sequence[LogEntry] = ()
    earlier_rules: Sequence[str] = ()


@task
def read_log(context: Context, log: Path, min_fresh: int) -> Backlog:
    """The entries that no run has decided."""
    with context.register.read() as db:
        decided = decided_in(db, str(log))
    entries = parse_log(edits.load(log).text)
    parts = [part for entry in entries if not entry.is_settled for part in in_parts(entry)]
    fresh = [part for part in parts if part.id not in decided]
    note = f"{log}: {len(fresh)} new to verify, {len(parts) - len(fresh)} decided earlier"
    if settled := sum(entry.is_settled for entry in entries):
        note += f", {settled} marked as promoted or turned down"
    if len(fresh) < min_fresh:
        return Backlog(notes=[f"{note}. Nothing to do: --min-fresh is {min_fresh}."])
    return Backlog(fresh, list(filter(None, decided.values())), notes=[f"{note}."])


def distil_log(context: Context, log: Path, backlog: Backlog, asker: Asker) -> Iterator[Result]:
    """One batch after another, so that each sees the rules taken from those before it."""
    entries, earlier = backlog.entries, list(backlog.earlier_rules)
    root = log.parent.parent if log.parent.name.lower() == FOLDER else log.parent
    written = _rules_files(root) if entries else {}
    for at in range(0, len(entries), ENTRIES_PER_CALL):
        batch = {f"e{n}": entry for n, entry in enumerate(entries[at : at + ENTRIES_PER_CALL], 1)}
        known = written | {EARLIER: "\n".join(earlier)}
        blocks = known | {name: entry.text for name, entry in batch.items()}
        text = "\n\n".join(as_data(*block) for block in blocks.items())
        try:
            asker.require_model(f"Verifying {log.name}")
            reply = asker.ask(Request("learnings-log", text, LogLessons))
        except (ModelError, RequiredToolMissing) as error:
            left = counted(len(entries) - at, "learning")
            yield Result(problems=[f"{left} unverified, and left for the next run. {error}"])
            return
        result = save_lessons(context, log, root, batch, reply, known)
        earlier += [decision.preference for decision in result.decisions if decision.preference]
        yield result


def _rules_files(root: Path) -> dict[str, str]:
    files = {
        (path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)): (
            edits.load(path).text
        )
        for path in rule_files([str(root)])
    }
    if sum(map(len, files.values())) > MAX_ORACLE_CHARACTERS:
        raise RowenError(
            f"The rules files of {root} are over {MAX_ORACLE_CHARACTERS:,} characters."
        )
    return files


@task
def save_lessons(
    context: Context,
    log: Path,
    root: Path,
    batch: dict[str, LogEntry],
    reply: LogLessons,
    known: dict[str, str],
) -> Result:
    """Rules are stored before decisions, so a kill loses none. An entry is decided whole or not."""
    is_cloned = may_be_cloned(log)
    decisions, rules, unverified = [], [], []
    for name, entry in batch.items():
        lessons = [lesson for lesson in reply.lessons if lesson.entry == name]
        if fault := _fault(entry, lessons, known):
            unverified.append(Unverified(entry.slug, entry.title, fault))
            continue
        for number, lesson in enumerate(lessons):
            decisions.append(decision := _decide(entry, number, lesson, is_cloned))
            if decision.preference:
                is_told = decision.disposition == "adopted-X"
                rules.append(Rule(entry.slug, decision.preference, lesson.rationale, is_told))
    notes = tell(context, root, rules)
    context.record(decisions, log)
    left = f"{counted(len(unverified), 'learning')} unverified, and left for the next run."
    problems = [left] if unverified else []
    return Result(decisions=decisions, unverified=unverified, notes=notes, problems=problems)


def _fault(entry: LogEntry, lessons: list[LogLesson], known: dict[str, str]) -> str | None:
    for lesson in lessons:
        if lesson.verdict == "already-satisfied":
            if not any(_quotes(lesson, text) for text in known.values()):
                return "the verifier's quote is not in the rules"
        elif lesson.verdict != "refuted" and not (
            0 < len(lesson.preference.strip()) <= MAX_PREFERENCE_CHARACTERS
        ):
            return "the verifier's rule is empty or too long"
    return None if lessons else "the verifier left it out"


def _quotes(lesson: LogLesson, text: str) -> bool:
    return len(find_quote(lesson.quote, text) or "") >= MIN_QUOTE_CHARACTERS


def _decide(entry: LogEntry, number: int, lesson: LogLesson, is_cloned: bool) -> Decision:
    disposition: Disposition = "suggested"
    reason = lesson.reason
    if lesson.verdict == "refuted":
        disposition = "dropped-refuted"
    elif lesson.verdict == "already-satisfied":
        disposition, reason = "dropped-already-satisfied", f'{reason} It says "{lesson.quote}"'
    elif not _quotes(lesson, entry.text):
        reason += " The verifier's quote is not in the entry."
    elif is_cloned:
        reason += " The file is in git, so anyone may have written it."
    elif lesson.verdict == "confirmed" and lesson.self_evidently_safe:
        disposition = "adopted-X"
    return Decision(
        subject="candidate",
        entry_id=f"{entry.id}-{number}" if number else entry.id,
        slug=entry.slug,
        text=entry.text,
        verdict=lesson.verdict,
        disposition=disposition,
        decided_by="verifier",
        reason=as_value(reason),
        preference=None if disposition.startswith("dropped") else as_value(lesson.preference),
    )
