"""mem0's hosted Platform, through its own client."""

import json
import time
from typing import Any
from urllib.parse import quote

import httpx

from rowen.home import Home
from rowen.schemas.memories import (
    CANCELLED,
    ERROR,
    FAILED,
    SUCCEEDED,
    TIMEOUT,
    UNKNOWN,
    Answer,
    Payload,
)
from rowen.tasks.remember.config import Config, without_secrets
from rowen.tasks.remember.stores import Unreachable, expiration_date, import_extra, mem0_metadata
from rowen.text import clip, one_line

POLL_INTERVAL_SECONDS = 1.5
REQUEST_SECONDS = 60.0
MIN_POLL_REQUEST_SECONDS = 1.0
MAX_ERROR_CHARACTERS = 500


class Platform:
    def __init__(self, home: Home, config: Config) -> None:
        mem0 = import_extra("mem0", home)
        self._config = config
        self._mem0_error = mem0.exceptions.MemoryError
        self._http = httpx.Client(timeout=REQUEST_SECONDS)
        try:
            self._client = mem0.MemoryClient(config.api_key, config.host, self._http)
        except (ValueError, httpx.HTTPError, httpx.InvalidURL) as error:
            self._http.close()
            raise Unreachable(f"{config.host}: {self._describe(error)}") from None

    def send(self, payload: Payload) -> Answer:
        """Send a memory, once. While its event is running, the answer is in doubt."""
        try:
            # Without inference mem0 keeps the text as it is, identifiers and all.
            reply = self._client.add(
                payload["text"],
                **{name: payload[name] for name in ("user_id", "agent_id", "app_id", "run_id")},
                metadata=mem0_metadata(payload),
                expiration_date=expiration_date(payload),
                infer=False,
            )
        except (self._mem0_error, ValueError) as error:
            in_doubt = not _was_refused(error.__context__)
            return Answer(ERROR, error=self._describe(error), in_doubt=in_doubt)
        return _read_reply(without_secrets(reply, self._config))

    def follow(self, event_id: str, seconds: float) -> Answer:
        """Wait for an event to end. If mem0 still denies knowing it by then, it is UNKNOWN."""
        deadline = time.monotonic() + seconds
        while True:
            answer = self._poll(event_id, deadline - time.monotonic())
            seconds_left = deadline - time.monotonic()
            if not answer.in_doubt or seconds_left <= 0:
                return answer
            time.sleep(min(POLL_INTERVAL_SECONDS, seconds_left))

    def look_for(self, payload: Payload) -> Answer | None:
        """Search lags behind writes, so finding nothing proves nothing."""
        scope = [{name: payload[name]} for name in ("user_id", "app_id", "run_id")]
        try:
            reply = self._client.search(payload["text"], filters={"AND": scope})
        except (self._mem0_error, ValueError):
            return None
        for memory in _list_results(reply):
            if memory.get("memory") == payload["text"]:
                return Answer(SUCCEEDED, memory_id=_id_in(memory, "id"))
        return None

    def close(self) -> None:
        self._http.close()

    def _poll(self, event_id: str, seconds_left: float) -> Answer:
        """The event's end, or the answer to give if this look turns out to be the last."""
        try:
            response = self._http.get(
                f"/v1/event/{quote(event_id, safe='')}/",
                timeout=max(seconds_left, MIN_POLL_REQUEST_SECONDS),
            )
            event = without_secrets(response.raise_for_status().json(), self._config)
        except (httpx.HTTPError, ValueError) as error:
            is_lost = isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 404
            status = UNKNOWN if is_lost else TIMEOUT
            return Answer(status, event_id, error=self._describe(error), in_doubt=True)
        return _final_answer(first(event), event_id) or Answer(TIMEOUT, event_id, in_doubt=True)

    def _describe(self, error: Exception) -> str:
        """The client wraps HTTP errors, and drops their status on the way."""
        cause = error if isinstance(error, httpx.HTTPError) else error.__context__
        text = str(error) or type(error).__name__
        if isinstance(cause, httpx.HTTPStatusError):
            response = cause.response
            text = f"HTTP {response.status_code}: {response.text}"
            if response.status_code == httpx.codes.UNAUTHORIZED:
                text += " Check V3_MEM0_API_KEY."
            if wait := response.headers.get("Retry-After"):
                text += f" Retry-After: {wait}."
        return clip(one_line(without_secrets(text, self._config)), MAX_ERROR_CHARACTERS)


def _was_refused(cause: BaseException | None) -> bool:
    """Whether a request certainly stored nothing. After a 5xx or a lost reply, it may have."""
    if isinstance(cause, httpx.HTTPStatusError):
        return cause.response.is_client_error
    return isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout)


def _read_reply(reply: object) -> Answer:
    """The reply to a write names an event to follow, or is itself the result."""
    body, result = first(reply), first(_list_results(reply))
    event_id = _id_in(body, "event_id", "eventId") or _id_in(result, "event_id", "eventId")
    if ending := _final_answer(body, event_id):
        return ending
    if event_id:
        return Answer(UNKNOWN, event_id, in_doubt=True)
    if "status" not in body and (memory_id := _id_in(result, "id")):
        return Answer(SUCCEEDED, memory_id=memory_id, body=reply)
    shown = clip(json.dumps(reply), MAX_ERROR_CHARACTERS)
    return Answer(ERROR, error=f"The reply has no event id: {shown}", in_doubt=True)


def _final_answer(event: Payload, event_id: str | None) -> Answer | None:
    status = event.get("status")
    if status == SUCCEEDED:
        return Answer(SUCCEEDED, event_id, _id_in(first(_list_results(event)), "id"), event)
    if status in (FAILED, CANCELLED):
        said = event.get("error") or event
        verbatim = said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
        return Answer(status, event_id, body=event, error=verbatim)
    return None


def _list_results(reply: object) -> list[Payload]:
    results = reply.get("results") if isinstance(reply, dict) else reply
    return [each for each in results if isinstance(each, dict)] if isinstance(results, list) else []


def first(value: Any) -> Payload:
    item = value[0] if isinstance(value, list) and value else value
    return item if isinstance(item, dict) else {}


def _id_in(fields: Payload, *names: str) -> str | None:
    return next((str(fields[name]) for name in names if fields.get(name)), None)
