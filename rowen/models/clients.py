"""The pydantic-ai model that a SPEC and the environment name."""

import os
import re
from functools import cache
from importlib import import_module
from typing import Any

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model

from rowen.models.network import VARIABLES, certificate_problem, is_on_this_machine, variables_hint
from rowen.models.request import ModelUnavailable

OLLAMA_PORT = 11434
CLIENT_VARIABLES = ("ANTHROPIC_", "OPENAI_", "OLLAMA_", *VARIABLES)
ADDRESS = re.compile(r"(?i)https?://([^\s/]+@)?([^\s/:]+|\[[\da-f:]+\])(:\d{1,5})?(/\S*)?")


def import_client(spec: str) -> None:
    is_anthropic = spec.startswith("anthropic:")
    import_module("pydantic_ai.models.anthropic" if is_anthropic else "rowen.models.chat")


def model_for(spec: str) -> Model:
    """A client is kept, with its connections, until its keys or addresses change."""
    names = sorted(name for name in os.environ if name.upper().startswith(CLIENT_VARIABLES))
    try:
        return _new_model(spec, tuple((name, os.environ[name]) for name in names))
    except UserError as error:
        raise ModelUnavailable(f"{spec} is not set up: {error}") from None
    except (ImportError, ValueError, OSError) as error:
        # The client's own message may quote a proxy's password.
        needs = "A SOCKS proxy needs an address that starts socks5://."
        why = needs if "socks" in str(error).lower() else f"{type(error).__name__}."
        raise ModelUnavailable(
            f"{spec} cannot set up its client. {why}{variables_hint()}"
        ) from None


@cache
def _new_model(spec: str, _environment: object) -> Model:
    # The clients' own retries are off: they would bypass the spending cap and the call log.
    provider, _, name = spec.partition(":")
    if provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel

        _check_address("ANTHROPIC_BASE_URL")
        _check_certificates()
        claude = AnthropicModel(name)
        claude.client.max_retries = 0
        return claude

    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    from rowen.models.chat import ChatModel

    if provider != "ollama":
        _check_address("OPENAI_BASE_URL")
    if provider == "openai":
        _check_certificates()
        model = ChatModel(name, provider="openai")
    elif provider == "ollama":
        address = ollama_address()
        model = ChatModel(name, provider=OllamaProvider(address, http_client=_client_for(address)))
    elif address := os.environ.get("OPENAI_BASE_URL", ""):
        # Any name may be served here, and some servers ignore `max_completion_tokens`.
        profile = OpenAIModelProfile(
            supports_json_schema_output=True, openai_chat_supports_max_completion_tokens=False
        )
        server = OpenAIProvider(http_client=_client_for(address))
        model = ChatModel(name, provider=server, profile=profile)
    else:
        raise ModelUnavailable(f"{spec} needs its server's address in OPENAI_BASE_URL.")
    model.client.max_retries = 0
    return model


def _client_for(address: str) -> Any:
    """What is meant for a model on this machine goes to no proxy. None is the usual client."""
    from openai import DefaultAsyncHttpxClient

    if address.lower().startswith("https:") or not is_on_this_machine(address):
        _check_certificates()
        return None
    return DefaultAsyncHttpxClient(trust_env=False)


def _check_certificates() -> None:
    if problem := certificate_problem():
        raise ModelUnavailable(problem)


def ollama_address() -> str:
    """`OLLAMA_BASE_URL`, else `OLLAMA_HOST` as Ollama's own client reads it."""
    variable = "OLLAMA_BASE_URL" if os.environ.get("OLLAMA_BASE_URL") else "OLLAMA_HOST"
    address = os.environ.get(variable, "").strip().rstrip("/").removesuffix("/v1")
    if "://" not in address:
        host = address if address[:1] not in ("", ":") else f"127.0.0.1{address}"
        address = f"http://{host}" if re.search(r":\d+$", host) else f"http://{host}:{OLLAMA_PORT}"
    _check_address(variable, address)
    return f"{address}/v1"


def _check_address(variable: str, address: str | None = None) -> None:
    address = address or os.environ.get(variable)
    if address and not ADDRESS.fullmatch(address):
        raise ModelUnavailable(f"{variable} must be an address such as http://localhost:8080/v1.")
