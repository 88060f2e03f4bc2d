import json

import pytest

from rowen.tasks.lessons.setup import TIER_MAP, mapped_model

PEERS = {
    "default_tier_peer": "usual",
    "tier_map": {"haiku": "small", "opus": "large", "fable": "largest"},
    "model_prefix_to_tier": {"claude-haiku": "haiku", "claude-opus": "opus"},
}


@pytest.mark.parametrize(
    ("spec", "is_flag", "variables", "chosen"),
    [
        ("openai:own", True, {}, "openai:own"),
        ("openai:own", False, {"ROWEN_MODEL": "openai:own"}, "openai:own"),
        ("openai:own", False, {}, "openai:largest"),
        ("openai:own", False, {"CLAUDE_MODEL": "Claude-Opus-4"}, "openai:large"),
        ("openai:own", False, {"SKILL_MESH_CLAUDE_TIER": "haiku"}, "openai:small"),
        ("openai:opus", True, {}, "openai:large"),
        ("openai:claude-haiku-4-5", True, {}, "openai:small"),
        ("openai:sonnet", True, {}, "openai:usual"),
        ("anthropic:opus", False, {}, "anthropic:opus"),
    ],
)
def test_the_map_beats_the_config_but_not_a_flag(
    checkout, monkeypatch, spec, is_flag, variables, chosen
):
    checkout.write({TIER_MAP: json.dumps(PEERS).encode("utf-8-sig")})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert mapped_model(checkout.path, spec, spec if is_flag else None)[0] == chosen


def test_a_missing_or_invalid_map(checkout):
    assert mapped_model(checkout.path, "openai:own", None) == ("openai:own", None)
    assert mapped_model(checkout.path, "openai:opus", None)[0] == "openai:gpt-5.5"
    checkout.write({TIER_MAP: "{"})
    spec, note = mapped_model(checkout.path, "openai:own", None)
    assert spec == "openai:own" and "invalid" in note
