"""Keeping a repo's harness register and Rowen's in step. The steps return their warnings."""

from dataclasses import replace
from pathlib import Path

from rowen.exchange import baselines, markdown
from rowen.exchange.exporting import check_exportable
from rowen.exchange.importing import ACTOR, Import
from rowen.exchange.records import (
    as_record,
    by_name,
    for_a_repo,
    load_payloads,
    names_private_token,
    text_field,
    without,
    without_project,
    without_secrets,
)
from rowen.exchange.source import HARNESS_REGISTER, Source, archive_path, read_source, read_texts
from rowen.files import write_atomically
from rowen.findings.publishing import changing_findings
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register.findings import load_findings
from rowen.register.store import Register
from rowen.schemas.exchange import Json
from rowen.text import counted

ATTEMPTS = 3
TITLE = "System-2 Register"
ARCHIVE_TITLE = "System-2 Archive"


def take_in(register: Register, source: Source, project: str, leaks: LeakCheck) -> list[str]:
    """Import what has changed in the repo's register since Rowen last read or wrote it."""
    if not source.texts:
        return []
    with register.read() as db:
        baseline = baselines.load_baseline(db, project, source.path)
    if baseline.files == baselines.files_digest(source.texts, leaks):
        return []
    summary = Import(source, leaks, project, is_managed=True).run(register)
    warnings = [*summary.unreadable, *summary.warnings]
    if summary.leak_drops:
        dropped = counted(summary.leak_drops, "finding")
        warnings.append(f"{source.path}: dropped {dropped} for naming a private token.")
    return warnings


def sync(
    register: Register, repo: Path, project: str, leaks: LeakCheck, marked: set[str]
) -> list[str]:
    """Take in the repo's edits, then write findings back. `marked` holds the managed sessions."""
    path = repo / HARNESS_REGISTER
    warnings = []
    for _ in range(ATTEMPTS):
        source = read_source(path)
        warnings += take_in(register, source, project, leaks)
        payloads = _payloads_for(register, source, project, leaks, marked)
        private = _private_blocks(source, leaks)
        if not private and _is_up_to_date(source, payloads):
            return warnings
        with register.read() as db:
            check_exportable(register, db, project)
        texts = _render_files(source, payloads, leaks)
        # The harness takes no lock, so look again at the last moment.
        if read_texts(path) != source.texts:
            continue
        if private:
            warnings.append(_save_private_blocks(register, private))
        for file, text in texts.items():
            if text != source.texts.get(file):
                write_atomically(file, text)
        with changing_findings(register, ACTOR) as findings:
            written = baselines.make_baseline(texts, map(as_record, payloads), leaks)
            baselines.save_baseline(findings.db, project, path, written)
        return warnings
    return [*warnings, f"{path} keeps changing, so it was not written. The next harvest will."]


def _payloads_for(
    register: Register, source: Source, project: str, leaks: LeakCheck, marked: set[str]
) -> list[Json]:
    """What the files should hold, in the order that they have it, with new findings last."""
    order = {entry.record.id: number for number, entry in enumerate(source.entries)}
    with register.read() as db:
        own = [
            payload
            for payload in load_payloads(db, project)
            if payload["id"] in order or _belongs_in_repo(payload, marked)
        ]
        known = by_name(finding for finding in load_findings(db) if finding.project == project)
    # `rowen forget` removes findings from Rowen only, so these stay in the repo.
    forgotten = [
        without_secrets(entry.payload)
        for entry in source.entries
        if entry.record.id not in known and not names_private_token(entry.payload, leaks)
    ]
    payloads = for_a_repo([*map(without_project, own), *map(_with_defaults, forgotten)], leaks)
    return sorted(payloads, key=lambda payload: order.get(payload["id"], len(order)))


def _belongs_in_repo(payload: Json, marked: set[str]) -> bool:
    """What was harvested from a person's own sessions stays in their home until they promote it."""
    is_imported = "cause" not in payload["rowen"]
    is_managed = any(
        text_field(one, "goal_id") or text_field(one, "session_id") in marked
        for one in payload["occurrences"]
    )
    return is_imported or is_managed or payload["tier"] == "human-reviewed"


def _with_defaults(payload: Json) -> Json:
    record = as_record(payload)
    names = ("id", "title", "tier", "status", "occurrences")
    return payload | {"class": record.class_} | {name: getattr(record, name) for name in names}


def _is_up_to_date(source: Source, payloads: list[Json]) -> bool:
    """Ignores layout and the `rowen` key, which are not worth a change to somebody's repo."""
    theirs = [without(entry.payload, "rowen") for entry in source.entries]
    return theirs == [without(payload, "rowen") for payload in payloads]


def _private_blocks(source: Source, leaks: LeakCheck) -> list[markdown.Block]:
    return [one.block for one in source.entries if names_private_token(one.payload, leaks)] + [
        one.block for one in source.unreadable if leaks.finds(one.block.heading, one.block.text)
    ]


def _save_private_blocks(register: Register, blocks: list[markdown.Block]) -> str:
    """A private name must leave the repo, but what somebody wrote there must not be lost."""
    text = without_secrets("\n\n".join(map(markdown.render_unchanged, blocks)))
    copy = register.home.path / "private-blocks" / f"{baselines.digest(text)}.md"
    write_atomically(copy, f"{text}\n")
    return f"Moved {counted(len(blocks), 'block')} with a private token out of the repo, to {copy}."


def _render_files(source: Source, payloads: list[Json], leaks: LeakCheck) -> dict[Path, str]:
    """Each file's new text, in the layout that the repo has; a new repo gets the newer one."""
    path, archive = source.path, archive_path(source.path)
    kept: dict[Path, list[markdown.Block]] = {path: [], archive: []}
    for one in source.unreadable:
        heading, text = one.block.heading, one.block.text
        if not leaks.finds(heading, text):
            heading, text = map(without_home_paths, without_secrets([heading, text]))
            kept[one.path].append(replace(one.block, heading=heading, text=text))
    if list(source.texts) == [path] and not markdown.INDEX.search(source.texts[path]):
        return {path: markdown.render(TITLE, payloads, unreadable=kept[path])}
    return {
        path: markdown.render(TITLE, payloads, ("open", "win"), True, kept[path]),
        archive: markdown.render(
            ARCHIVE_TITLE, payloads, ("closed", "misfiled"), True, kept[archive]
        ),
    }
