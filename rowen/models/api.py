"""Models behind an HTTP API, through pydantic-ai."""

from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput, capture_run_messages, exceptions
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from rowen.home.settings import Models
from rowen.models.clients import model_for
from rowen.models.network import variables_hint
from rowen.models.request import (
    BadReply,
    LimitReached,
    Meter,
    ModelError,
    ModelUnavailable,
    NoAnswer,
    Request,
    RequestFailed,
    RequestTooLong,
)

CUT_OFF = "ran out of reply tokens (models.reply_tokens)"
TOO_LONG = "found the request too long (models.chunk_tokens)"
# The first match decides.
FAILURES: tuple[tuple[type[Exception], type[ModelError], str], ...] = (
    (exceptions.ModelRateLimitError, LimitReached, "has reached its rate limit"),
    (exceptions.ModelQuotaExceededError, LimitReached, "has no quota left"),
    (exceptions.ModelContextWindowExceededError, RequestTooLong, TOO_LONG),
    (exceptions.OutputTokenLimitExceeded, RequestTooLong, CUT_OFF),
    (exceptions.ModelAuthenticationError, ModelUnavailable, "refused the API key"),
    (exceptions.ModelNotFoundError, ModelUnavailable, "is not a model that the server knows"),
    (exceptions.ModelConnectionError, NoAnswer, "lost the connection"),
    (exceptions.ModelUnavailableError, NoAnswer, "is unavailable"),
    (exceptions.ModelServerError, NoAnswer, "failed"),
    (exceptions.ContentFilterError, RequestFailed, "declined the request"),
    (exceptions.UnexpectedModelBehavior, BadReply, "did not reply in the form asked for"),
    (exceptions.AgentRunError, RequestFailed, "failed"),
)
TRANSIENT = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
)


async def call_api(spec: str, request: Request[BaseModel], config: Models, meter: Meter) -> str:
    """Send one HTTP request, and return its reply as JSON."""
    is_anthropic = spec.startswith("anthropic:")
    outcome: str | ModelError
    with capture_run_messages() as messages:
        try:
            model = model_for(spec)
            agent = Agent(
                model,
                name="rowen",
                instructions=request.instructions,
                output_type=request.reply_type
                if is_anthropic
                else NativeOutput(request.reply_type),
                retries=0,
            )
            # Long enough that Rowen's own timeout, which covers the whole call, comes first.
            client_timeout = 2 * config.timeout_seconds * config.concurrency
            result = await agent.run(
                request.text,
                model_settings={"max_tokens": config.reply_tokens, "timeout": client_timeout},
            )
            outcome = result.output.model_dump_json(by_alias=True)
        except exceptions.UserError as error:
            raise ModelUnavailable(f"{spec} is not set up: {error}") from None
        except exceptions.AgentRunError as error:
            outcome = _classify_error(spec, error)
    for response in messages:
        if isinstance(response, ModelResponse):
            meter.input_tokens += response.usage.input_tokens
            meter.output_tokens += response.usage.output_tokens
            await check_not_truncated(spec, model, request, response)
    if isinstance(outcome, ModelError):
        raise outcome
    return outcome


async def check_not_truncated(
    spec: str, model: Model, request: Request[BaseModel], response: ModelResponse
) -> None:
    """A reply may parse even though the prompt or the reply was cut short."""
    if spec.startswith(("ollama:", "openai-compatible:")):
        from rowen.models.chat import ChatModel

        sent = request.instructions + request.text
        if isinstance(model, ChatModel) and await model.has_cut(sent, response):
            raise RequestTooLong(
                f"{spec} cut the request to fit its context window. Give the server a larger one "
                "(OLLAMA_CONTEXT_LENGTH), or lower models.chunk_tokens."
            )
    if response.finish_reason == "length":
        raise RequestTooLong(f"{spec} {CUT_OFF}.")


def _classify_error(spec: str, error: exceptions.AgentRunError) -> ModelError:
    kind, what = next(rule[1:] for rule in FAILURES if isinstance(error, rule[0]))
    if isinstance(error, exceptions.ModelHTTPError):
        # The second is llama.cpp's, which pydantic-ai does not know.
        if error.status_code == 413 or error.provider_error_type == "exceed_context_size_error":
            kind, what = RequestTooLong, TOO_LONG
        # A provider's message may quote the request, so only its status is passed on.
        what += f": HTTP {error.status_code}"
    elif isinstance(error, exceptions.ModelConnectionError) and error.phase == "connect":
        kind, what = (
            ModelUnavailable,
            "cannot be reached. Check its address, and that it is running",
        )
    hint = variables_hint() if isinstance(error, exceptions.ModelConnectionError) else ""
    if isinstance(error, TRANSIENT) and kind is not RequestTooLong:
        if error.retry_after:
            what += f", and asks for a wait of {error.retry_after:g} s"
        failure = kind(f"{spec} {what}.{hint}")
        failure.retry_after = error.retry_after or 0.0
        return failure
    return kind(f"{spec} {what}.")
