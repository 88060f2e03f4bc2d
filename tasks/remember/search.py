"""Reading back what the embedded store holds."""

from contextlib import closing

from rowen.errors import UsageError
from rowen.home import Home
from rowen.schemas.memories import Recalled
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.embedded import Embedded, folder_of
from rowen.tasks.remember.stores import lock
from rowen.text.similarity import terms

CANDIDATES = 1_000
LOWEST_SCORE = 0.1


def search(
    query: str, home: Home, config: Config, app_id: str | None, limit: int
) -> list[Recalled]:
    """The nearest memories. Those with every word come first, since embeddings blur identifiers."""
    if not query.strip():
        raise UsageError("--search needs something to search for.")
    if not folder_of(home).exists():
        return []
    with lock(home), closing(Embedded(home)) as store:
        nearest = store.search(query, max(limit, CANDIDATES), config.user_id, app_id)
    words = set(terms(query))
    literal = [memory for memory in nearest if words and words.issubset(terms(memory.text))]
    others = [each for each in nearest if each.score >= LOWEST_SCORE and each not in literal]
    return (literal + others)[:limit]
