"""The files of a harvest branch: each draft added to what the base commit has."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import PurePosixPath

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import decode, encoding_of
from rowen.schemas.lessons import Draft, Hook, Window
from rowen.tasks.lessons.dedup import origin_label
from rowen.tasks.lessons.hooks import HOOKS
from rowen.tasks.lessons.markup import code, prose, render
from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.stores import CATALOG, CONTENTS_ENTRY, LESSONS, RULES, split_sections

SETTINGS, SMOKE_SUITE = ".claude/settings.json", f"{HOOKS}/tests/hooks.smoke.ps1"
PYTHON = "python" if os.name == "nt" else "python3"
HOOK_TIMEOUT_SECONDS = 5
STATEMENT_START = re.compile(r"^(?![\s{})#]|else|catch|finally)", re.MULTILINE | re.IGNORECASE)
EXIT = re.compile(r"^[^#\n]*?(?:^\s*|[{;]\s*)exit\b", re.MULTILINE | re.IGNORECASE)


class Base:
    """The commit that a harvest branch starts from, and its files.

    It is the remote's main branch if there is one, so that no unpushed work gets published.
    """

    def __init__(self, repo: Repository, head: str) -> None:
        main = repo.default_branch()
        self.name = main or "HEAD"
        self.commit = (main and repo.find_commit(f"refs/remotes/{main}")) or head
        self._repo = repo
        self._blobs = repo.files_at(self.commit, "docs", ".claude")
        self._spellings = {path.lower(): path for path in self._blobs}

    def has(self, path: str) -> bool:
        return path.lower() in self._spellings

    def spelling(self, path: str) -> str:
        """The path in the letter case that the repository uses."""
        return self._spellings.get(path.lower(), path)

    def rule_files(self) -> list[str]:
        return [
            path
            for path, blob in self._blobs.items()
            if blob and path.startswith(f"{RULES}/") and path.lower().endswith(".md")
        ]

    def text(self, path: str) -> str:
        """A file's text, with LF line ends unless they are mixed. Empty if it is missing."""
        text = decode(self._bytes(path), f"{path} on {self.name}")
        return text.replace("\r\n", "\n") if _is_crlf(text) else text

    def encoded(self, path: str, text: str) -> bytes:
        """New text for a file, in the encoding and the line ends that the file has."""
        data = self._bytes(path)
        uses_crlf = _is_crlf(decode(data, path))
        return (text.replace("\n", "\r\n") if uses_crlf else text).encode(encoding_of(data))

    def _bytes(self, path: str) -> bytes:
        for name, blob in self._blobs.items():
            if blob is None and f"{path}/".startswith(f"{name}/"):
                raise RowenError(
                    f"{name} on {self.name} is a symbolic link or a submodule, and Rowen does not "
                    "write through those. --dry-run prints the drafts, to apply by hand."
                )
        blob = self._blobs.get(path)
        return self._repo.blob(blob) if blob else b""


@task
def read_base(repo: Repository, window: Window) -> Base:
    return Base(repo, window.head)


def _is_crlf(text: str) -> bool:
    return text.count("\r\n") == text.count("\n") > 0


def edited_files(base: Base, drafts: list[Draft]) -> dict[str, bytes]:
    texts: dict[str, str] = {}

    def edit(name: str, change: Callable[..., str], addition: Draft | Hook) -> None:
        path = base.spelling(name)
        texts[path] = change(texts.get(path) or base.text(path), addition)

    for draft in drafts:
        edit(draft.rule_file, with_rule, draft)
        edit(LESSONS, with_lesson, draft)
        edit(CATALOG, with_catalog_entry, draft)
        if hook := draft.hook:
            texts.update({hook.path: hook.script, hook.smoke_path: hook.smoke_script})
            edit(SETTINGS, with_registration, hook)
            if base.has(SMOKE_SUITE):
                edit(SMOKE_SUITE, with_smoke_case, hook)
    return {path: base.encoded(path, text) for path, text in texts.items()}


def _appended(text: str, addition: str, gap: str = "\n\n") -> str:
    return text.rstrip("\n") + gap + addition.strip("\n") + "\n"


def with_rule(text: str, draft: Draft) -> str:
    """A bullet in a file that is one list, and otherwise a section like the file's others."""
    if not text.strip():
        text = f"# {prose(PurePosixPath(draft.rule_file).stem.replace('-', ' ').capitalize())}"
    sections = split_sections(text)
    levels = Counter(section.level for section in sections if section.level > 1)
    last_block = "".join(block for block, _ in sections[-1].blocks[-1:])
    if not levels and (bullet := re.match(r"[-*+] ", last_block)):
        return _appended(text, bullet[0] + prose(draft.rule), gap="\n")
    level = max(levels, key=levels.__getitem__, default=2)
    return _appended(text, f"{'#' * level} {prose(draft.title)}\n\n{prose(draft.rule)}")


def with_lesson(text: str, draft: Draft) -> str:
    """The long text, and its line in the table of contents where the file has one."""
    anchor = re.sub(r"[^\w -]", "", draft.title.lower()).replace(" ", "-")
    link = f"[{prose(draft.title)}](#{anchor})"
    if not text.strip():
        text = f"# Lessons learned\n\n## Contents\n\n- {link}\n\n## Lessons"
    elif entries := list(CONTENTS_ENTRY.finditer(text)):
        last = entries[-1]
        bullet = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), last[0].partition("[")[0])
        text = f"{text[: last.end()]}\n{bullet}{link}{text[last.end() :]}"
    return _appended(text, render("lesson.md", draft=draft, origin=origin_label(draft.signal)))


def with_catalog_entry(text: str, draft: Draft) -> str:
    """Under the heading for how it is detected. The file's date of indexing is left alone."""
    text = text if text.strip() else "# Friction catalog\n\nLessons by what can detect them."
    hook = f" Hook: {code(draft.hook.path)}." if draft.hook else ""
    entry = f"- **{prose(draft.title)}** — {prose(draft.summary)} "
    entry += f"Rule: {code(draft.rule_file)}.{hook}"
    sections, lines = split_sections(text), text.split("\n")
    ends = [*(section.first_line for section in sections[1:]), len(lines)]
    for section, end in zip(sections, ends, strict=True):
        if draft.cause.detection in re.sub(r"[ _]", "-", section.title.lower()):
            above, below = "\n".join(lines[:end]), "\n".join(lines[end:])
            in_list = above.rstrip().rpartition("\n")[2].startswith("- ")
            return _appended(above, entry, "\n" if in_list else "\n\n") + (below and f"\n{below}")
    return _appended(text, f"## {draft.cause.detection}\n\n{entry}")


def with_registration(text: str, hook: Hook) -> str:
    # Exit code 2 blocks the tool call, and Python gives that for a missing script.
    command = f'{PYTHON} "$CLAUDE_PROJECT_DIR/{hook.path}" || exit 0'
    handler = {"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}
    try:
        settings = json.loads(text.strip() or "{}")
        groups = settings.setdefault("hooks", {}).setdefault(hook.event, [])
        groups.append({"matcher": hook.matcher, "hooks": [handler]})
    except (ValueError, AttributeError) as error:
        raise RowenError(
            f"The committed {SETTINGS} is not valid settings JSON ({error}), so a hook cannot be "
            "registered in it. Mend it and run this again."
        ) from None
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    return json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"


def with_smoke_case(text: str, hook: Hook) -> str:
    """Before the suite's last statement that exits, since nothing after that would run."""
    case = render("smoke.ps1", python=PYTHON, script=PurePosixPath(hook.smoke_path).name)
    exits = list(EXIT.finditer(text))
    starts = list(STATEMENT_START.finditer(text, 0, exits[-1].end() - 1)) if exits else []
    if not starts:
        return _appended(text, case)
    return f"{text[: starts[-1].start()]}{case}\n{text[starts[-1].start() :]}"
