"""A repository's `config/model-tier-map.json`, which gives each Claude tier an OpenAI peer."""

import os
from pathlib import Path

import msgspec

from rowen.errors import RowenError
from rowen.files import read_text
from rowen.home.settings import check_spec

TIER_MAP = "config/model-tier-map.json"
TIERS = ("haiku", "sonnet", "opus", "fable")
DEFAULT_TIER, FALLBACK_PEER = "fable", "gpt-5.5"
OPENAI = "openai:"


class TierMap(msgspec.Struct):
    tier_map: dict[str, str | None]
    default_tier_peer: str = FALLBACK_PEER
    model_prefix_to_tier: dict[str, str] = {}

    def tier_of(self, name: str) -> str | None:
        """The tier that a tier's name or a Claude model's id stands for."""
        name = name.strip().lower()
        if name in self.tier_map or name in TIERS:
            return name
        prefixes = self.model_prefix_to_tier.items()
        return next((tier for prefix, tier in prefixes if name.startswith(prefix.lower())), None)

    def tier_in_environment(self) -> str:
        model = os.environ.get("SKILL_MESH_CLAUDE_MODEL") or os.environ.get("CLAUDE_MODEL", "")
        tier = os.environ.get("SKILL_MESH_CLAUDE_TIER", "")
        return self.tier_of(tier) or self.tier_of(model) or DEFAULT_TIER


def mapped_model(root: Path, spec: str, flag: str | None) -> tuple[str, str | None]:
    """The SPEC to use, and a note if the map had a part in that.

    The map stands between the home's config, which it beats, and a model named for this run.
    """
    if not spec.startswith(OPENAI):
        return spec, None
    name = spec.removeprefix(OPENAI)
    is_claude = name.lower() in TIERS or name.lower().startswith("claude-")
    is_named = flag or os.environ.get("ROWEN_STRONG_MODEL") or os.environ.get("ROWEN_MODEL")
    if not is_claude and (is_named or not (root / TIER_MAP).exists()):
        return spec, None
    try:
        peers = msgspec.json.decode(read_text(root / TIER_MAP), type=TierMap)
    except (OSError, RowenError, msgspec.DecodeError):
        chosen = OPENAI + FALLBACK_PEER if is_claude else spec
        return chosen, f"{TIER_MAP} is missing or invalid, so {chosen} is used."
    tier = peers.tier_of(name) if is_claude else peers.tier_in_environment()
    chosen = check_spec(OPENAI + (peers.tier_map.get(tier or "") or peers.default_tier_peer))
    return chosen, f"{TIER_MAP} chose {chosen} in place of {spec}."
