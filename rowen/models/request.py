"""What is asked of a model, what comes back, and how that can fail."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from rowen.data import DATA
from rowen.errors import RowenError

Reply = TypeVar("Reply", bound=BaseModel, covariant=True)
Tier = Literal["fast", "strong"]
BYTES_PER_TOKEN = 3.5


@dataclass(frozen=True)
class Request(Generic[Reply]):
    prompt: str
    """The name of a file in `data/prompts`, without `.md`. It holds the instructions."""
    text: str
    """What the instructions are about. It is data, whatever it says."""
    reply_type: type[Reply]
    tier: Tier = "strong"

    @property
    def instructions(self) -> str:
        return _read_prompt(self.prompt)

    @property
    def input_tokens(self) -> int:
        return estimate_tokens(self.instructions + reply_schema(self.reply_type) + self.text)

    def key(self, spec: str) -> str:
        """Equal for calls that would be the same: model, prompt version, reply type and text."""
        parts = (spec, self.instructions, reply_schema(self.reply_type), self.text)
        return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


@dataclass
class Meter:
    """What a call has used so far. A backend fills it in, whether or not the call succeeds."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    """Set only by a backend that reports its own cost."""


class ModelError(RowenError):
    """A request got no usable answer. Tokens may have been spent on it all the same."""

    retry_after: float | None = None
    """Seconds that the provider asked for; 0 if it named none; None if a retry cannot help."""


class RequestFailed(ModelError):
    """This request failed; others may succeed."""


class BadReply(RequestFailed):
    """The model answered, but not in the form asked for."""


class RequestTooLong(RequestFailed):
    """The request or its reply does not fit the model. A smaller one may."""


class NoAnswer(RequestFailed):
    """The provider broke down or hung, and nothing shows that this request was the cause."""


class ModelUnavailable(ModelError):
    """No request can succeed for now: a wrong key, model name or address, or an outage."""


class LimitReached(ModelError):
    """The run's cap or the provider's limit was reached. A later run carries on."""


@cache
def _read_prompt(name: str) -> str:
    return (DATA / "prompts" / f"{name}.md").read_text(encoding="utf-8")


@cache
def reply_schema(reply_type: type[BaseModel]) -> str:
    return json.dumps(reply_type.model_json_schema(), separators=(",", ":"))


def estimate_tokens(text: str) -> int:
    return int(len(text.encode(errors="replace")) / BYTES_PER_TOKEN) + 1


def as_data(label: str, text: str) -> str:
    """`text` between tags that it cannot close, because they carry its own digest."""
    tag = f"data-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"
    return f"<{tag} name={json.dumps(label, ensure_ascii=False)}>\n{text}\n</{tag}>"
