"""What calls cost, and the cap on a run's spending."""

from msgspec import Struct

from rowen.settings import Models

PRICE_LISTS = {"anthropic": "anthropic", "claude-cli": "anthropic", "openai": "openai"}


class Spend(Struct, frozen=True):
    calls: int = 0
    tokens: int = 0
    priced_usd: float = 0.0
    unpriced_tokens: int = 0
    """Tokens of models whose price is unknown; `priced_usd` says nothing about them."""

    @classmethod
    def of_call(cls, tokens: int, cost_usd: float | None) -> "Spend":
        return cls(1, tokens, cost_usd or 0.0, tokens if cost_usd is None else 0)

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.calls + other.calls,
            self.tokens + other.tokens,
            self.priced_usd + other.priced_usd,
            self.unpriced_tokens + other.unpriced_tokens,
        )

    def __str__(self) -> str:
        price = f"${self.priced_usd:.2f}"
        if self.unpriced_tokens:
            price = f"{price} and more at an unknown price" if self.priced_usd else "price unknown"
        return f"{self.tokens:,} tokens, {price}"

    def passed_cap(self, config: Models) -> str | None:
        """The cap that this much spending passes, in words."""
        if self.priced_usd > config.budget_usd or (self.unpriced_tokens and not config.budget_usd):
            return f"${config.budget_usd:g} (--budget)"
        if self.tokens > config.budget_tokens:
            return f"{config.budget_tokens:,} tokens (models.budget_tokens)"
        return None


def price_of(spec: str, input_tokens: int, output_tokens: int, config: Models) -> float | None:
    """Dollars, or None when the model's price is unknown."""
    if price := config.prices.get(spec):
        return (input_tokens * price.input + output_tokens * price.output) / 1e6
    provider, _, name = spec.partition(":")
    if provider not in PRICE_LISTS:
        return None

    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, name, provider_id=PRICE_LISTS[provider]).total_price)
    except LookupError:
        return None
