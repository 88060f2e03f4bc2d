"""Models behind an HTTP API, through pydantic-ai."""

import asyncio
import os
import threading
from functools import cache

from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput, exceptions
from pydantic_ai.models import Model

from rowen.models.request import (
    Answer,
    LimitReached,
    ModelError,
    ModelUnavailable,
    Request,
    RequestFailed,
    RequestTooLong,
)
from rowen.settings import Models

# The first match decides. The clients have retried what is transient before any of these.
FAILURES: tuple[tuple[type[Exception], type[ModelError], str], ...] = (
    (exceptions.ModelRateLimitError, LimitReached, "is still rate-limiting after retries"),
    (exceptions.ModelQuotaExceededError, LimitReached, "has no quota left"),
    (exceptions.ModelContextWindowExceededError, RequestTooLong, "found the request too long"),
    (exceptions.OutputTokenLimitExceeded, RequestTooLong, "ran out of reply tokens"),
    (exceptions.ModelAuthenticationError, ModelUnavailable, "refused the API key"),
    (exceptions.ModelNotFoundError, ModelUnavailable, "is not a model that the server knows"),
    (exceptions.ModelTimeoutError, RequestFailed, "did not answer in time"),
    (exceptions.ModelConnectionError, ModelUnavailable, "cannot be reached"),
    (exceptions.UnexpectedModelBehavior, RequestFailed, "did not reply in the form asked for"),
    (exceptions.AgentRunError, RequestFailed, "failed"),
)


def call_api(spec: str, request: Request[BaseModel], config: Models) -> Answer:
    return asyncio.run_coroutine_threadsafe(ask(spec, request, config), event_loop()).result()


async def ask(spec: str, request: Request[BaseModel], config: Models) -> Answer:
    is_anthropic = spec.startswith("anthropic:")
    try:
        agent = Agent(
            model_for(spec),
            instructions=request.instructions,
            output_type=request.reply_type if is_anthropic else NativeOutput(request.reply_type),
        )
        result = await agent.run(
            request.text,
            model_settings={"max_tokens": config.reply_tokens, "timeout": config.timeout_seconds},
        )
    except exceptions.UserError as error:
        raise ModelUnavailable(f"{spec} is not set up: {error}") from None
    except exceptions.AgentRunError as error:
        # A provider's message may quote the request, so only its kind is passed on.
        failure, what = next(rule[1:] for rule in FAILURES if isinstance(error, rule[0]))
        raise failure(f"{spec} {what} ({type(error).__name__}).") from None
    usage = result.usage
    return Answer(result.output.model_dump_json(), usage.input_tokens, usage.output_tokens)


@cache
def model_for(spec: str) -> Model:
    provider, _, name = spec.partition(":")
    if provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel

        return AnthropicModel(name)

    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.ollama import OllamaProvider

    if provider == "ollama":
        address = os.environ.get("OLLAMA_BASE_URL", "http://127.0.0.1:11434/v1")
        return OpenAIChatModel(name, provider=OllamaProvider(base_url=address))
    if provider == "openai-compatible" and not os.environ.get("OPENAI_BASE_URL"):
        raise ModelUnavailable(f"{spec} needs its server's address in OPENAI_BASE_URL.")
    return OpenAIChatModel(name, provider="openai")


@cache
def event_loop() -> asyncio.AbstractEventLoop:
    """One loop for every thread's calls, so that they share connections."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
