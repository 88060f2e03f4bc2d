"""Turns a call into acts, which are what a guard's patterns match."""

import os
import re

from rowen.guards import commands
from rowen.guards.calls import Call
from rowen.guards.places import LivePlace, Place, has_branch, is_within, normal
from rowen.guards.shell import MAX_COMMANDS, Command, scan

__all__ = ["Act", "Call", "LivePlace", "Place", "acts_of"]

MAX_NESTED_SCRIPTS = 4
MAX_PATH_CHARACTERS = 1_000
UNKNOWN = ""  # A folder that only running the line would reveal.
NEW_BRANCH = re.compile(r"-[fq]*[bBcC]|--create|--orphan")
RESTORING_FLAGS = ("--", "-p", "--patch", "--ours", "--theirs")


class Act:
    """`kind` is run, edit, read, skill, agent or tool.

    `subject` is one command, a path from the root of its checkout, or a name. `spellings` are the
    subject and, for a command, its forms with wrappers and a full path. `branch` may be unknown.
    """

    __slots__ = ("branch", "kind", "spellings", "subject", "text")

    def __init__(
        self, kind: str, subject: str, text: str = "", branch: str = "", also: tuple[str, ...] = ()
    ) -> None:
        self.kind = kind
        self.subject = subject
        self.text = text
        self.branch = branch
        self.spellings = (subject, *also)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Act) and repr(self) == repr(other)

    def __repr__(self) -> str:
        return f"Act{self.kind, self.subject, self.text, self.branch}"


def acts_of(call: Call, place: Place) -> list[Act]:
    """A call's acts, in order. What it does in another repository is left out."""
    if call.kind == "shell":
        line = _Line(call.subject, place)
        line.follow(call.subject, _resolve(place.cwd, call.folder or "."))
        return line.acts
    if call.kind in ("edit", "read"):
        return _file_acts(call.kind, _resolve(place.cwd, call.subject), call.text, place)
    return [Act(call.kind, call.subject, call.text, place.branch_of(place.cwd))]


def _resolve(folder: str, path: str) -> str:
    if path == "~" or path.startswith("~/"):
        path = os.path.expanduser("~") + path[1:]
    if not folder and not os.path.isabs(path):
        return UNKNOWN
    path = normal(os.path.join(folder, path))
    return path if len(path) <= MAX_PATH_CHARACTERS else UNKNOWN


def _file_acts(kind: str, path: str, text: str, place: Place) -> list[Act]:
    checkout = path and place.checkout_of(path)
    if not checkout:
        return []
    return [Act(kind, path[len(checkout) :].lstrip("/"), text, place.branch_of(checkout))]


class _Line:
    """Follows a shell line as it changes folders and branches, before any of it has run."""

    def __init__(self, text: str, place: Place) -> None:
        self.text = text
        self.place = place
        self.acts: list[Act] = []
        self.variables = {"HOME": "~"}
        self.checkouts: dict[str, str | None] = {UNKNOWN: ""}
        self.branches: dict[str, str] = {UNKNOWN: ""}
        self.new_repositories: list[str] = []

    def follow(self, script: str, start: str, depth: int = 0) -> None:
        visited: dict[tuple[int, ...], list[str]] = {(): [start]}
        for command in scan(script):
            if len(self.acts) >= MAX_COMMANDS:
                return
            scope = command.scope
            while scope not in visited:
                scope = scope[:-1]
            folders = visited.setdefault(command.scope, visited[scope][-2:])
            wrappers, words = commands.unwrap(command.words)
            if not words or words[0] == "export":
                self.assign(command.words)
            # `$(cat <<EOF …)` is how agents quote a message.
            if not words or (words == ["cat"] and command.stdin and not command.outputs):
                continue
            self.run(command, wrappers, words, folders[-1], depth)
            if words[0] in ("cd", "pushd", "popd"):
                self.change_folder(words, folders)

    def assign(self, words: list[str]) -> None:
        for word in words:
            if name := commands.ASSIGNMENT.match(word):
                self.variables[name[1]] = word[name.end() :]

    def path(self, folder: str, word: str) -> str:
        """Where a word points. A leading variable counts if this line has set it."""
        first, slash, rest = word.partition("/")
        if first.startswith("$"):
            word = self.variables.get(first.strip("${}"), first) + slash + rest
        return UNKNOWN if "$" in word else _resolve(folder, word)

    def change_folder(self, words: list[str], folders: list[str]) -> None:
        target = next((word for word in words[1:] if word not in ("-L", "-P", "--")), "~")
        if words[0] == "popd":
            folders[-2:] = [folders[-2] if folders[1:] else UNKNOWN]
        elif target == "-":
            folders.append(folders[-2] if folders[1:] else UNKNOWN)
        else:
            folders.append(self.path(folders[-1], target))

    def run(
        self, command: Command, wrappers: list[str], words: list[str], folder: str, depth: int
    ) -> None:
        is_git = commands.name_of(words[0]) == "git"
        if is_git:
            steps, words = commands.split_git(words)
            for step in steps:
                folder = self.path(folder, step)
        checkout = self.checkout_of(folder)
        if checkout is not None:
            if checkout not in self.branches:
                self.branches[checkout] = self.place.branch_of(checkout)
            subject, *also = _spellings(wrappers, words)
            self.acts.append(Act("run", subject, self.text, self.branches[checkout], tuple(also)))
            if is_git:
                self.follow_git(words[1:], folder, checkout)
        for word, text in commands.written_files(words, command.outputs, command.stdin)[:100]:
            for act in _file_acts("edit", self.path(folder, word), text, self.place):
                act.branch = self.branches.get(checkout or UNKNOWN) or act.branch
                self.acts.append(act)
        if depth < MAX_NESTED_SCRIPTS:
            if script := commands.script_of(words, command.stdin):
                self.follow(script, folder, depth + 1)
            wrappers, words = commands.unwrap(commands.found_command(words))
            if words:
                self.run(Command(()), wrappers, words, folder, depth + 1)

    def checkout_of(self, folder: str) -> str | None:
        for made in self.new_repositories[-10:]:
            if folder == made or (made and is_within(folder, made)):
                return None
        for made in self.place.worktrees[-10:]:
            if is_within(folder, made):
                return made
        if folder not in self.checkouts:
            self.checkouts[folder] = self.place.checkout_of(folder)
        return self.checkouts[folder]

    def follow_git(self, words: list[str], folder: str, checkout: str) -> None:
        """Notes the branches, worktrees and repositories that the rest of the line will find."""
        verb, *operands = [word for word in words if word == "-" or word[:1] != "-"] or [""]
        named = [words[at + 1] for at, word in enumerate(words[:-1]) if NEW_BRANCH.fullmatch(word)]
        if verb in ("checkout", "switch") and checkout and not {*words} & {*RESTORING_FLAGS}:
            is_one = len(operands) == 1
            if named or (is_one and (verb == "switch" or not _is_path(folder, operands[0]))):
                branch = (named or operands)[0]
                self.branches[checkout] = "" if branch == "-" or "$" in branch else branch
        elif verb == "worktree" and operands[:1] == ["add"]:
            if named and named[0] in operands:
                operands.remove(named[0])
            if operands[1:] and (made := self.path(folder, operands[1])):
                self.place.worktrees.append(made)
                self.branches[made] = (named or operands[2:] or [os.path.basename(made)])[0]
        elif verb == "init":
            made = self.path(folder, operands[-1] if operands[len(named) :] else ".")
            if not is_within(self.place.cwd, made) or not made:
                self.new_repositories.append(made)
        elif verb == "clone" and operands:
            name = operands[-1].removesuffix(".git")
            is_address = ":" in name or len(operands) == 1
            self.new_repositories.append(
                self.path(folder, commands.name_of(name) if is_address else name)
            )


def _is_path(folder: str, word: str) -> bool:
    """Whether `git checkout WORD` restores files, and leaves the branch alone."""
    if "$" in word:
        return False
    if word.startswith((".", "/", "~", ":")) or word.endswith(("/", ".")) or {*word} & {*"*?["}:
        return True  # No branch can have such a name.
    # Git prefers a branch to a path of the same name, such as `docs`.
    return os.path.exists(os.path.join(folder, word)) and not has_branch(folder, word)


def _spellings(wrappers: list[str], words: list[str]) -> list[str]:
    """A relative path stays, since `.venv/bin/python` is often the cure for `python`."""
    program, arguments = words[0], commands.arguments_of(words)
    is_full_path = program.startswith(("/", "~/", "$")) and "/" in program
    name = commands.name_of(program) if is_full_path else program
    spellings = [" ".join([commands.TEXT if commands.SPACE.search(name) else name, *arguments])]
    for wrapper in reversed(wrappers):
        spellings.append(f"{wrapper} {spellings[-1]}")
    return [*spellings, " ".join([program, *arguments])] if is_full_path else spellings
