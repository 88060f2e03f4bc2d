"""Chat completions, and noticing when a server has cut a prompt without saying so."""

import re
from typing import Any

import openai
from openai.types.chat import ChatCompletion
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel

OLLAMA_FINGERPRINT = "fp_ollama"
MIN_WINDOW_TOKENS = 512
# A cut prompt keeps its first few tokens, which may be counted on top of the window.
KEPT_TOKENS = 5
# Prompts and transcripts take three to four bytes a token, so more suggests that some are gone.
MAX_BYTES_PER_TOKEN = 4.5
LEADING_THOUGHTS = re.compile(r"\A((?:\s*<(think(?:ing)?)>.*?</\2>)*)(.*)", re.DOTALL)


class ChatModel(OpenAIChatModel):
    def _process_response(self, response: ChatCompletion | str, **options: Any) -> ModelResponse:
        for choice in getattr(response, "choices", None) or ():
            if isinstance(text := getattr(getattr(choice, "message", None), "content", None), str):
                choice.message.content = _with_tags_escaped(text)
        return super()._process_response(response, **options)

    def _process_provider_details(self, response: ChatCompletion) -> dict[str, Any]:
        details = super()._process_provider_details(response) or {}
        return {**details, "is_ollama": response.system_fingerprint == OLLAMA_FINGERPRINT}

    async def window_tokens(self, response: ModelResponse) -> int | None:
        """The context window that Ollama has loaded this model with. None on other servers."""
        if not (response.provider_details or {}).get("is_ollama"):
            return None
        try:
            loaded = await self.client.get(
                str(self.client.base_url.join("../api/ps")), cast_to=dict[str, Any]
            )
        except openai.APIError:
            return None
        names = {self.model_name.lower(), f"{self.model_name.lower()}:latest"}
        ours = (model for model in loaded.get("models", []) if model["name"].lower() in names)
        return next((model.get("context_length") for model in ours), None)

    async def has_cut(self, sent: str, response: ModelResponse) -> bool:
        usage = response.usage
        window = await self.window_tokens(response)
        if window and usage.input_tokens + usage.output_tokens > window:
            return True
        return not usage.cache_read_tokens and _looks_cut(sent, usage.input_tokens, window)


def _with_tags_escaped(reply: str) -> str:
    """pydantic-ai cuts out `<think>` anywhere, though a model thinks only before it answers.

    In the answer, which is JSON, a `<` can only be in a string, where its escape means the same.
    """
    return LEADING_THOUGHTS.sub(lambda parts: parts[1] + parts[3].replace("<", r"\u003c"), reply)


def _looks_cut(sent: str, counted_tokens: int, window: int | None = None) -> bool:
    """Whether a count is both too low for the text and just what a cut would leave.

    A low count alone proves nothing, since a server may leave out what it had cached. A cut
    leaves a whole window or half of one, and a window of unknown size is taken for a power of two.
    """
    if counted_tokens < MIN_WINDOW_TOKENS:
        return False
    left_by_a_cut = window // 2 if window else 1 << (counted_tokens.bit_length() - 1)
    is_too_low = len(sent.encode()) > counted_tokens * MAX_BYTES_PER_TOKEN
    return is_too_low and 0 <= counted_tokens - left_by_a_cut <= KEPT_TOKENS
