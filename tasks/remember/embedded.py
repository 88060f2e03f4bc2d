"""mem0's open-source store, in Rowen's home, with an embedder that needs no network."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from rowen.errors import UsageError
from rowen.home import Home
from rowen.schemas.memories import AGENT_ID, ERROR, SUCCEEDED, Answer, Payload, Recalled
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.stores import (
    Unreachable,
    expiration_date,
    import_extra,
    lock,
    mem0_metadata,
)
from rowen.text.similarity import terms

DIMENSIONS = 256
# mem0 insists on building these two clients. Neither is ever called.
UNUSED = {
    "provider": "openai",
    "config": {"api_key": "unused", "openai_base_url": "http://unused.invalid"},
}
STORAGE_ERRORS = (OSError, RuntimeError, ValueError, sqlite3.Error)
CANDIDATES = 1_000
MIN_SCORE = 0.1


def _store_folder(home: Home) -> Path:
    return home.path / "mem0" / "qdrant"


class Embedder:
    """WordLlama's weights come with its package."""

    def __init__(self, home: Home) -> None:
        wordllama = import_extra("wordllama", home)
        package = Path(wordllama.__path__[0])
        self._model = wordllama.WordLlama.load(cache_dir=package, disable_download=True)

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        vector: list[float] = self._model.embed(text)[0].tolist()
        return vector


class Embedded:
    """Only one process can have it open, so whoever opens it holds the `remember` lock."""

    def __init__(self, home: Home) -> None:
        mem0, embedder, folder = import_extra("mem0", home), Embedder(home), _store_folder(home)
        vectors = {"path": str(folder), "on_disk": True, "embedding_model_dims": DIMENSIONS}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._memory = mem0.Memory.from_config(
                {
                    "vector_store": {"provider": "qdrant", "config": vectors},
                    "history_db_path": str(folder.with_name("history.db")),
                    "embedder": UNUSED,
                    "llm": UNUSED,
                }
            )
        except STORAGE_ERRORS as error:
            raise Unreachable(f"The store in {folder} could not be opened: {error}") from None
        self._memory.embedding_model = embedder

    def send(self, payload: Payload) -> Answer:
        try:
            reply = self._memory.add(
                payload["text"],
                **_scope_ids(payload),
                metadata={**mem0_metadata(payload), "app_id": payload["app_id"]},
                expiration_date=expiration_date(payload),
                infer=False,
            )
        except STORAGE_ERRORS as error:
            return Answer(ERROR, error=str(error), in_doubt=True)
        return Answer(SUCCEEDED, memory_id=reply["results"][0]["id"], body=reply)

    def look_for(self, payload: Payload) -> Answer:
        filters = {**_scope_ids(payload), "app_id": payload["app_id"], "data": payload["text"]}
        if found := self._memory.get_all(filters=filters, show_expired=True)["results"]:
            return Answer(SUCCEEDED, memory_id=found[0]["id"])
        return Answer(ERROR, error="It was never stored. Run the command that sent it again.")

    def search(self, query: str, limit: int, **scope: str | None) -> list[Recalled]:
        filters = {name: value for name, value in scope.items() if value}
        found = self._memory.search(query, filters=filters, top_k=limit, threshold=0.0)
        return [
            Recalled(
                id=memory["id"],
                text=memory["memory"],
                score=round(memory["score"], 3),
                user_id=memory["user_id"],
                app_id=memory["metadata"]["app_id"],
                run_id=memory["metadata"]["harvest_run"],
                metadata=memory["metadata"],
            )
            for memory in found["results"]
        ]

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()


def _scope_ids(payload: Payload) -> dict[str, str]:
    return {name: _entity_id(payload[name]) for name in ("user_id", "agent_id", "run_id")}


def _entity_id(name: str) -> str:
    """The schema allows white space in an id, and this store does not."""
    return re.sub(r"\s", "%20", name.strip())


def search(
    query: str, home: Home, config: Config, app_id: str | None, limit: int
) -> list[Recalled]:
    """The nearest memories. Those with every word come first, since embeddings blur identifiers."""
    if not query.strip():
        raise UsageError("--search needs something to search for.")
    if not _store_folder(home).exists():
        return []
    most, user_id = max(limit, CANDIDATES), config.user_id and _entity_id(config.user_id)
    with lock(home), closing(Embedded(home)) as store:
        nearest = store.search(query, most, agent_id=AGENT_ID, user_id=user_id, app_id=app_id)
    words = set(terms(query))
    literal = [memory for memory in nearest if words and words.issubset(terms(memory.text))]
    others = [each for each in nearest if each.score >= MIN_SCORE and each not in literal]
    return (literal + others)[:limit]
