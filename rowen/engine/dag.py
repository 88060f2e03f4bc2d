"""Making functions Prefect flows and tasks, and joining the tasks into a graph."""

import base64
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from pathlib import Path, PurePath
from typing import Any, Literal, ParamSpec, TypeVar

import msgspec
from prefect import Flow, Task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.serializers import Serializer
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.engine import get_state_for_result, link_state_to_task_run_result

from rowen.engine.embedded import embedded_api, using
from rowen.errors import RowenError
from rowen.schemas.runs import Value

P = ParamSpec("P")
R = TypeVar("R")
V = TypeVar("V", bound=Value)


class RowenFlow(Flow[P, R]):
    """Called directly, it brings its own API. A deployment runs it on that deployment's."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if FlowRunContext.get():
            return super().__call__(*args, **kwargs)
        with using(embedded_api()):
            return super().__call__(*args, **kwargs)

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect stores a run's parameters, so it is given paths and numbers but no text."""
        return {
            name: str(value) if isinstance(value, PurePath | int | float) else type(value).__name__
            for name, value in parameters.items()
            if value is not None
        }


def flow(function: Callable[P, R]) -> Callable[P, R]:
    """Make a Prefect flow named after the function."""
    return RowenFlow(function, validate_parameters=False, persist_result=False)


def task(function: Callable[P, R]) -> Callable[P, R]:
    """Make a Prefect task that Prefect does not cache: its checkpoint is the register."""
    return Task(hide_error_text(function), cache_policy=NO_CACHE, persist_result=False)


class ValueSerializer(Serializer):
    """Compressed JSON. Unlike pickle, Prefect's default, reading it runs no code."""

    type: Literal["rowen-value"] = "rowen-value"

    def dumps(self, value: Value) -> bytes:
        return base64.b64encode(zlib.compress(msgspec.json.encode([type(value).__name__, value])))

    def loads(self, blob: bytes) -> Value:
        name, fields = msgspec.json.decode(zlib.decompress(base64.b64decode(blob)))
        [value_type] = (known for known in Value.__subclasses__() if known.__name__ == name)
        return msgspec.convert(fields, value_type)


def cached_task(function: Callable[P, V], folder: Path, key_parameter: str) -> Callable[P, V]:
    """Make a task of a pure function, cached in `folder` on the `key` of one of its arguments."""
    return Task(
        hide_error_text(function),
        cache_key_fn=lambda _, given: f"{function.__name__}-{given[key_parameter].key}",
        persist_result=True,
        result_serializer=ValueSerializer(),
        result_storage=folder,
    )


def run_each(
    task: Callable[..., R], arguments: Iterable[dict[str, Any]], at_once: int
) -> Iterator[R]:
    """Run a task once for each set of arguments, and yield the results in order."""
    if at_once == 1:
        yield from (task(**given) for given in arguments)
        return
    assert isinstance(task, Task)
    with ThreadPoolTaskRunner[R](max_workers=at_once) as runner:
        futures = [runner.submit(task, given) for given in arguments]
        yield from (future.result() for future in futures)


def parts(result: Value, values: Iterable[V]) -> Iterator[V]:
    """Values out of a task's result. A task that is given one is joined to that task."""
    source = get_state_for_result(result)
    for value in values:
        if source:
            link_state_to_task_run_result(source[0], value)
        yield value


def hide_error_text(function: Callable[P, R]) -> Callable[P, R]:
    """A server keeps each error's message, and a library's may quote a transcript."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except (RowenError, OSError):
            raise
        except Exception as error:
            context = FlowRunContext.get()
            if not (context and context.flow_run and context.flow_run.deployment_id):
                raise
            traceback.print_exc()
            kind = type(error).__name__
        raise RowenError(f"Unexpected {kind}. The output of `rowen serve` has the details.")

    return call
