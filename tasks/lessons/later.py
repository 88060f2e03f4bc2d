"""What became of a mistake's cause: the later commits that bear on it, and its files at HEAD."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from rowen.models.request import as_data
from rowen.privacy.leaks import LeakCheck
from rowen.privacy.secrets import redact
from rowen.schemas.lessons import SHORT_SHA, Signal
from rowen.tasks.lessons.causes import GENERATED, bounded_diff, read_diff
from rowen.tasks.lessons.repository import Repository
from rowen.text import clip, counted
from rowen.text.similarity import Index

LOG_BYTES, FILE_BYTES = 5_000_000, 500_000
COMMITS_PER_REASON, MAX_FILES = 3, 5
MESSAGE_CHARACTERS, DIFF_CHARACTERS, FILE_CHARACTERS = 1_000, 1_600, 2_400
BLOCK_LINES, BLOCKS_SHOWN = 20, 3
PATH = re.compile(r"[\w./-]*\w")
GIT_SHORT_SHA = 7


class Commit(NamedTuple):
    sha: str
    message: str
    paths: frozenset[str]


def describe_later(
    repo: Repository, signal: Signal, head: str, query: str, evidence: str, leaks: LeakCheck
) -> str:
    """For the model that drafts. `query` describes the mistake, and `evidence` is what showed it.

    The cause often lies in a file that the fix only names, so those are followed too.
    """
    at_head = repo.files_at(head)
    changed = _changed_paths(repo, signal)
    paths = [*dict.fromkeys([*_named_paths(query, at_head), *changed])]
    paths = [*dict.fromkeys([*paths, *_named_paths(evidence, at_head)])]
    paths = [path for path in paths if not GENERATED.search(path)]
    parts = []
    if start := _starting_commit(repo, signal, head):
        later = _commits_after(repo, start, head)
        chosen = _bearing_on(later, start, set(paths), query)
        parts.append(
            f"Since then: {counted(len(later), 'commit')}. "
            "These may bear on it, and come oldest first."
            if later
            else "There is no later commit."
        )
        parts += (_describe_commit(repo, commit, paths) for commit in chosen)
    parts += (
        as_data(f"at HEAD: {path}", _file_now(repo, path, at_head, f"{query}\n{evidence}"))
        for path in paths[:MAX_FILES]
    )
    return "\n\n".join(part for part in parts if not leaks.finds(part))


def _starting_commit(repo: Repository, signal: Signal, head: str) -> str | None:
    if signal.source == "run-log":
        path = signal.reference.rpartition(":")[0]
        return repo.git("rev-list", "--max-count=1", head, "--", f":(literal){path}")
    return signal.reference if signal.source == "commit" else None


def _changed_paths(repo: Repository, signal: Signal) -> list[str]:
    if signal.source != "commit" or signal.reference in repo.shallow_commits():
        return []
    options = "--format=", "--name-only", "-z", "-m", "--first-parent", "--root"
    return repo.git("show", *options, signal.reference, "--").split("\0")[:-1]


def _named_paths(text: str, files: dict[str, str | None]) -> Iterator[str]:
    """Those written in full, or by a name that only one file has."""
    by_name: dict[str, list[str]] = {}
    for path in files:
        by_name.setdefault(PurePosixPath(path).name, []).append(path)
    for word in dict.fromkeys(PATH.findall(text)):
        if word in files:
            yield word
        elif "." in word and len(found := by_name.get(word, [])) == 1:
            yield found[0]


def _commits_after(repo: Repository, start: str, head: str) -> list[Commit]:
    """Oldest first. Of a very long history, the newest."""
    options = "--format=%x00%H%n%B%x00", "--name-only", "--no-renames", "--no-merges"
    fields = repo.first_bytes(LOG_BYTES, "log", *options, f"{start}..{head}", "--").split("\0")
    return [
        Commit(sha, message.strip(), frozenset(paths.split("\n")))
        for entry, paths in zip(fields[1::2], fields[2::2], strict=False)
        for sha, _, message in [entry.partition("\n")]
    ][::-1]


def _bearing_on(later: list[Commit], start: str, paths: set[str], query: str) -> list[Commit]:
    """Those that name the commit, speak of the same thing or change its files, and the next."""
    if not later:
        return []
    index = Index([commit.message for commit in later])
    alike = [later[at] for at, _ in index.nearest(query, len(later))]
    touching = [commit for commit in later if commit.paths & paths]
    reasons = (
        [commit for commit in later if start[:GIT_SHORT_SHA] in commit.message],
        alike,
        [commit for commit in alike if commit.paths & paths],
        touching[:1] + touching[-1:],
        later[:1],
    )
    chosen = {commit for commits in reasons for commit in commits[:COMMITS_PER_REASON]}
    return [commit for commit in later if commit in chosen]


def _describe_commit(repo: Repository, commit: Commit, paths: list[str]) -> str:
    diff = ""
    if commit.sha not in repo.shallow_commits():
        shared = [path for path in paths if path in commit.paths]
        diff = bounded_diff(read_diff(repo, commit.sha, *shared[:MAX_FILES]), DIFF_CHARACTERS)
    message = clip(redact(commit.message), MESSAGE_CHARACTERS)
    return as_data(f"later commit {commit.sha[:SHORT_SHA]}", f"{message}\n\n{diff}".strip())


def _file_now(repo: Repository, path: str, files: dict[str, str | None], query: str) -> str:
    """The whole of a short file; of a long one, the parts that are most like the mistake."""
    if path not in files:
        return "(There is no such file any more: it was deleted or moved.)"
    blob = files[path]
    text = repo.first_bytes(FILE_BYTES, "cat-file", "blob", blob) if blob else None
    if text is None or "\0" in text:
        return "(It is not a text file.)"
    lines = redact(text).splitlines()
    if len(text) <= FILE_CHARACTERS:
        return "\n".join(lines)
    blocks = ["\n".join(lines[at : at + BLOCK_LINES]) for at in range(0, len(lines), BLOCK_LINES)]
    nearest = sorted(at for at, _ in Index(blocks).nearest(query, BLOCKS_SHOWN)) or [0]
    shown = (clip(blocks[at], FILE_CHARACTERS // len(nearest)) for at in nearest)
    return "\n…\n".join(["(Only parts are shown.)", *shown])
