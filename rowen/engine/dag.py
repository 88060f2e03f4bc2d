"""The decorators that make a function a Prefect flow or task."""

import traceback
from collections.abc import Callable
from functools import wraps
from pathlib import PurePath
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, Task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext

from rowen.engine.embedded import embedded_api, using
from rowen.errors import RowenError

P = ParamSpec("P")
R = TypeVar("R")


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
