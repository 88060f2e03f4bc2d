"""What calls cost, and the cap on a run's spending."""

import re
from functools import cache

from msgspec import Struct

from rowen.home.settings import Models

PRICE_LISTS = {
    "anthropic": "anthropic",
    "claude-cli": "anthropic",
    "openai": "openai",
    "codex-cli": "openai",
}
# What a token of unknown price counts for against the cap. It is what a full chunk and its reply
# come to at $15 in and $75 out, so that a dear model cannot run far past the cap.
UNPRICED_USD_PER_MILLION = 25.0


class Spend(Struct, frozen=True):
    calls: int = 0
    tokens: int = 0
    priced_usd: float = 0.0
    unpriced_tokens: int = 0
    """Tokens of models whose price is unknown; `priced_usd` says nothing about them."""
    assumed_usd: float = 0.0
    """What those tokens count for against the cap."""

    @classmethod
    def of_call(cls, tokens: int, cost_usd: float | None, spec: str = "") -> "Spend":
        if cost_usd is not None:
            return cls(1, tokens, cost_usd)
        # Ollama does not bill by the token.
        rate = 0 if spec.startswith("ollama:") else UNPRICED_USD_PER_MILLION
        return cls(1, tokens, 0.0, tokens, tokens * rate / 1e6)

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.calls + other.calls,
            self.tokens + other.tokens,
            self.priced_usd + other.priced_usd,
            self.unpriced_tokens + other.unpriced_tokens,
            self.assumed_usd + other.assumed_usd,
        )

    def __str__(self) -> str:
        price = "under $0.01" if 0 < self.priced_usd < 0.01 else f"${self.priced_usd:.2f}"
        if self.unpriced_tokens:
            price = f"{price} and more at an unknown price" if self.priced_usd else "price unknown"
        return f"{self.tokens:,} tokens, {price}"

    @property
    def counted_usd(self) -> float:
        """What counts against the cap in dollars."""
        return self.priced_usd + self.assumed_usd

    def passed_cap(self, config: Models) -> str | None:
        """The cap that this much spending passes, in words."""
        if self.priced_usd > config.budget_usd:
            return f"${config.budget_usd:g} (--budget)"
        if self.tokens > config.budget_tokens:
            return f"{config.budget_tokens:,} tokens (models.budget_tokens)"
        if self.counted_usd > config.budget_usd:
            return (
                f"${config.budget_usd:g} (--budget), counting an unknown price as "
                f"${UNPRICED_USD_PER_MILLION:g} a million tokens (models.prices sets the real one)"
            )
        return None


def call_price(spec: str, input_tokens: int, output_tokens: int, config: Models) -> float | None:
    """Dollars, or None when the model's price is unknown."""
    if price := config.prices.get(spec):
        return (input_tokens * price.input + output_tokens * price.output) / 1e6
    provider, _, name = spec.partition(":")
    if provider not in PRICE_LISTS:
        return None

    from genai_prices import Usage, calc_price

    name = meant_by_alias(spec, config) or name
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, name, provider_id=PRICE_LISTS[provider]).total_price)
    except LookupError:
        return None


def meant_by_alias(spec: str, config: Models) -> str | None:
    """The model whose price stands in for that of a Claude Code alias."""
    provider, _, name = spec.partition(":")
    is_listed = provider == "claude-cli" and spec not in config.prices
    return _newest_in_family(name) if is_listed and _newest_in_family(name) != name else None


@cache
def _newest_in_family(name: str) -> str:
    """The newest priced model that an alias such as `haiku` could mean; other names unchanged."""
    from genai_prices.data import providers

    family = re.compile(rf"claude-{re.escape(name.lower())}-(\d+)(?:-(\d+))?")
    versions = {
        model.id: (int(match[1]), int(match[2] or 0))
        for provider in providers
        if provider.id == "anthropic"
        for model in provider.models
        if (match := family.fullmatch(model.id))
    }
    return max(versions, key=versions.__getitem__, default=name)
