"""What may be shown, stored or published of the text that a run reads."""

from rowen.errors import RowenError
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.privacy.secrets import redact
from rowen.text import clip, one_line, printable

PRIVATE = "it names a private token"
WITHHELD = "[withheld]"
LINE_CHARACTERS = 300


def scrub(text: str) -> str:
    """`text` without secrets, home folders or control codes."""
    return printable(without_home_paths(redact(text)))


def public_line(text: str, leaks: LeakCheck, characters: int = LINE_CHARACTERS) -> str:
    """One scrubbed line, or a placeholder if the text names a private token."""
    line = one_line(text)
    return WITHHELD if leaks.finds(line) else clip(scrub(line), characters)


def refuse_leak(leaks: LeakCheck, *texts: str) -> None:
    """The last check, on all that is about to leave the machine."""
    if leaks.finds(*texts):
        raise RowenError(
            "The pull request would name one of privacy.private_tokens, so nothing was published. "
            "Check --trigger and the names of the branch and the rule files."
        )
