"""The project's git repository, with git's failures as errors that a user can act on."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rowen.errors import RequiredToolMissing, RowenError, UsageError
from rowen.privacy.secrets import redact

if TYPE_CHECKING:
    from git import Git

# Whatever the user's own settings say, output has one form.
SETTINGS = ("core.quotePath=false", "log.showSignature=false", "i18n.logOutputEncoding=UTF-8")
PATCH = (
    "--patch", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames",
    "--src-prefix=a/", "--dst-prefix=b/",
)  # fmt: skip
HARVEST_PREFIX = "memory/harvest-"
SYMLINK_MODE = "120000"


class Repository:
    def __init__(self, folder: str | Path) -> None:
        if not shutil.which("git"):
            raise RequiredToolMissing("Reading history needs git on the PATH.")
        import git  # GitPython cannot be imported without the program.

        path = Path(folder).expanduser().resolve()
        try:
            repo = git.Repo(path, search_parent_directories=True, expand_vars=False)
        except (git.InvalidGitRepositoryError, git.NoSuchPathError):
            raise UsageError(
                f"{path} is not in a git repository. Name one with --project DIR."
            ) from None
        if repo.working_tree_dir is None:
            raise UsageError(f"{path} is a bare repository. Name a checkout with --project DIR.")
        self.root = Path(repo.working_tree_dir)
        self.common_dir = Path(repo.common_dir).resolve()
        self.git_dir = Path(repo.git_dir)
        self._git: Git = repo.git
        # A git hook that calls Rowen sets these to the checkout that it runs in.
        self._git.update_environment(
            GIT_DIR=str(self.git_dir), GIT_WORK_TREE=str(self.root), GIT_TERMINAL_PROMPT="0"
        )

    def git(self, *arguments: str, env: dict[str, str] | None = None) -> str:
        return self.git_bytes(*arguments, env=env).decode(errors="replace").removesuffix("\n")

    def git_bytes(self, *arguments: str, env: dict[str, str] | None = None) -> bytes:
        status, output, complaint = self._execute(arguments, env)
        if status:
            raise RowenError(f"`git {arguments[0]}` failed in {self.root}: {redact(complaint)}")
        return output

    def succeeds(self, *arguments: str) -> bool:
        return self._execute(arguments)[0] == 0

    def first_bytes(self, limit: int, *arguments: str) -> str:
        """The start of a command's output. The command is ended there."""
        running = self._git.execute(_command_for(arguments), as_process=True)
        assert running.proc and running.proc.stdout
        with running.proc as process:
            output: bytes = running.proc.stdout.read(limit)
            process.kill()
        return output.decode(errors="replace")

    def _execute(
        self, arguments: Sequence[str], env: dict[str, str] | None = None
    ) -> tuple[int, bytes, str]:
        result: tuple[int, bytes, str] = self._git.execute(
            _command_for(arguments),
            env=env,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
        return result

    def find_commit(self, revision: str) -> str | None:
        status, output, _ = self._execute(
            ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        )
        return None if status else output.decode().strip()

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", older, newer)

    def files_at(self, revision: str, *folders: str) -> dict[str, str | None]:
        """Each file's blob id by its path; None for a symbolic link or a submodule."""
        files = {}
        for entry in self.git("ls-tree", "-r", "-z", revision, "--", *folders).split("\0")[:-1]:
            details, _, path = entry.partition("\t")
            mode, kind, blob = details.split()
            files[path] = blob if kind == "blob" and mode != SYMLINK_MODE else None
        return files

    def blob(self, blob: str) -> bytes:
        return self.git_bytes("cat-file", "blob", blob)

    def shallow_commits(self) -> set[str]:
        """The commits of a shallow clone whose parents, and so whose diffs, are missing."""
        listed = self.common_dir / "shallow"
        return set(listed.read_text().split()) if listed.exists() else set()

    def remotes(self) -> list[str]:
        """The first is the one that is pushed to."""
        return sorted(self.git("remote").split(), key=lambda name: name != "origin")

    def default_branch(self) -> str | None:
        """The remote's main branch as last fetched, such as `origin/main`."""
        for remote in self.remotes()[:1]:
            for name in ("HEAD", "main", "master", self.git("branch", "--show-current")):
                if self.find_commit(reference := f"refs/remotes/{remote}/{name}"):
                    full_name = self.git("rev-parse", "--symbolic-full-name", reference)
                    return full_name.removeprefix("refs/remotes/")
        return None

    def harvest_branches(self, *filters: str) -> list[str]:
        patterns = f"refs/heads/{HARVEST_PREFIX}*", f"refs/remotes/*/{HARVEST_PREFIX}*"
        return self.git("for-each-ref", "--format=%(refname:short)", *filters, *patterns).split()


def _command_for(arguments: Sequence[str]) -> list[str]:
    return ["git", *(part for setting in SETTINGS for part in ("-c", setting)), *arguments]
