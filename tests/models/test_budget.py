import pytest

from rowen.home.settings import Models, Price
from rowen.models.budget import Spend, call_price


def test_aliases_are_priced_like_their_families():
    haiku, sonnet, opus = (
        call_price(f"claude-cli:{alias}", 1000, 1000, Models())
        for alias in ("haiku", "sonnet", "opus")
    )
    assert 0 < haiku < sonnet < opus


@pytest.mark.parametrize("spec", ["anthropic:unheard-of", "claude-cli:best", "ollama:small"])
def test_an_unknown_price_is_none(spec):
    assert call_price(spec, 1000, 1000, Models()) is None


def test_the_users_price_wins():
    config = Models(prices={"openai:gpt-4o-mini": Price(input=2, output=10)})
    assert call_price("openai:gpt-4o-mini", 1_000_000, 100_000, config) == 3


def test_an_unknown_price_counts_against_the_dollar_cap():
    spend = Spend.of_call(50_000, None)
    assert spend.passed_cap(Models()) is None
    assert "unknown price" in spend.passed_cap(Models(budget_usd=0.01))
    assert Spend.of_call(50_000, 0.0).passed_cap(Models(budget_usd=0)) is None


def test_an_unknown_price_counts_for_more_than_a_dear_known_one():
    known = call_price("claude-cli:opus", 16_000, 4_000, Models())
    assert Spend.of_call(20_000, None, "claude-cli:best").counted_usd > known


def test_ollama_is_held_by_the_cap_in_tokens_alone():
    assert Spend.of_call(1_000_000, None, "ollama:small").passed_cap(Models()) is None
    assert "tokens" in Spend.of_call(3_000_000, None, "ollama:small").passed_cap(Models())


def test_spending_is_never_shown_as_free_when_it_is_not():
    assert str(Spend.of_call(10, None)) == "10 tokens, price unknown"
    assert str(Spend.of_call(10, 0.0001)) == "10 tokens, under $0.01"
    assert "and more" in str(Spend.of_call(10, None) + Spend.of_call(10, 0.5))
