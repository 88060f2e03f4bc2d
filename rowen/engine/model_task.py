"""The Prefect task that calls a model, and the cache of its results."""

import functools
import sys
from pathlib import Path
from typing import Any

import msgspec
from prefect import Task
from prefect.results import ResultRecord  # type: ignore[attr-defined]
from prefect.transactions import CommitMode, get_transaction

from rowen.engine.dag import hide_error_text
from rowen.models.call import Attempt, Job, call_model
from rowen.schemas.calls import ModelCall
from rowen.text import printable


class Unanswered:
    """A failure, as a result: Prefect would save a raised one in the cache's folder."""

    def __init__(self, attempt: Attempt | None) -> None:
        self.attempt = attempt


def ask_model(job: Job) -> dict[str, Any] | Unanswered:
    attempt, transaction = call_model(job), get_transaction()
    if attempt and isinstance(attempt[1], str):
        if transaction:
            # Inside another task, Prefect would cache the answer only if that task succeeded too.
            transaction.commit_mode = CommitMode.EAGER
        # Plain JSON values, so that a cache hit and a fresh result look the same.
        return {"call": msgspec.to_builtins(attempt[0]), "reply": attempt[1]}
    if transaction:
        transaction.write_on_commit = False
    return Unanswered(attempt)


def _cache_key(_: object, parameters: dict[str, Any]) -> str:
    return str(parameters["job"].key)


@functools.cache
def model_task(name: str, cache: Path) -> Task[..., dict[str, Any] | Unanswered]:
    return Task(
        hide_error_text(ask_model),
        name=name,
        cache_key_fn=_cache_key,
        persist_result=True,
        result_serializer="json",
        result_storage=cache,
    )


def attempt_in(result: dict[str, Any] | Unanswered) -> Attempt | None:
    if isinstance(result, Unanswered):
        return result.attempt
    return msgspec.convert(result["call"], ModelCall), result["reply"]


def is_cached(cache: Path, job: Job) -> bool:
    """Whether a job has a saved answer. One that is damaged is removed, with a warning."""
    path = cache / job.key
    if not path.exists():
        return False
    content = path.read_bytes()
    try:
        result = ResultRecord[Any].deserialize(content).result
        job.request.reply_type.model_validate_json(result["reply"])
        return bool(attempt_in(result))
    except (ValueError, TypeError, LookupError):
        warning = f"rowen: the cached reply {path} is damaged, so the model will be asked again."
        print(printable(warning), file=sys.stderr)
        path.unlink(missing_ok=True)
        return False
