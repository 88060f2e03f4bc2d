"""Searching the history."""

from rowen.register.store import Register
from rowen.schemas.recall import Hit


def search(
    register: Register, query: str, project: str | None, limit: int = 10, for_agent: bool = False
) -> list[Hit]:
    """The best hits first, from one project or, with None, from all."""
    raise NotImplementedError
