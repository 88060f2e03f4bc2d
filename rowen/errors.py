"""Failures that a user can act on. The command line prints them without a traceback."""


class RowenError(Exception):
    """Names a cause and, where there is one, the remedy. Never holds transcript text."""

    exit_code = 1


class UsageError(RowenError):
    """The command was called wrongly."""

    exit_code = 2


class RequiredToolMissing(RowenError):
    """A step needs a model or a program that is not there, and will not weaken its check."""

    def __str__(self) -> str:
        return f"required_tool_missing: {super().__str__()}"
