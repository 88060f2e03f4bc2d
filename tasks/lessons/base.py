"""The commit that a harvest branch starts from, and the files that drafts land in."""

from rowen.errors import RowenError
from rowen.files import decode, encoding_of
from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.stores import RULES


class Base:
    """The remote's main branch if there is one, so that no unpushed work gets published."""

    def __init__(self, repo: Repository, head: str) -> None:
        main = repo.default_branch()
        self.name = main or "HEAD"
        self.commit = (main and repo.commit_of(f"refs/remotes/{main}")) or head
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
        return text.replace("\r\n", "\n") if is_crlf(text) else text

    def encoded(self, path: str, text: str) -> bytes:
        """New text for a file, in the encoding and the line ends that the file has."""
        data = self._bytes(path)
        uses_crlf = is_crlf(decode(data, path))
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


def is_crlf(text: str) -> bool:
    return text.count("\r\n") == text.count("\n") > 0
