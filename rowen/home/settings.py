"""Settings. A flag beats the environment, which beats `config.toml`."""

import os
import tomllib
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from rowen.errors import RowenError, UsageError
from rowen.files import read_text
from rowen.home import Home

NO_MODEL = "none"
AGENT_PROGRAMS = {"claude-cli": "Claude Code", "codex-cli": "Codex"}
PROVIDERS = (*AGENT_PROGRAMS, "anthropic", "openai", "ollama", "openai-compatible")
# Tables whose keys are the user's own names, and so keep their letter case.
NAMED_TABLES = ("aliases", "prices")

Amount = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]


class Section(Struct, forbid_unknown_fields=True):
    """A misspelt key is an error, because a silently ignored limit is not a limit."""


class Price(Section):
    """Dollars per million tokens."""

    input: Amount
    output: Amount


class Models(Section):
    fast: str = NO_MODEL
    strong: str = NO_MODEL
    budget_usd: Amount = 2.0
    budget_tokens: Count = 2_000_000
    concurrency: Count = 8
    chunk_tokens: Annotated[int, Meta(ge=300)] = 16_000
    reply_tokens: Count = 4_000
    timeout_seconds: Annotated[float, Meta(gt=0)] = 300.0
    prices: dict[str, Price] = {}


class Projects(Section):
    aliases: dict[str, list[str]] = {}
    exclude: list[str] = []


class Privacy(Section):
    private_tokens: list[str] = []


class Feed(Section):
    tokens: Count = 800
    holdout: Annotated[float, Meta(ge=0, lt=1)] = 0.0


class Lessons(Section):
    keywords: list[str] | None = None


class Skills(Section):
    folders: list[str] = []


class Settings(Section):
    models: Models = field(default_factory=Models)
    projects: Projects = field(default_factory=Projects)
    privacy: Privacy = field(default_factory=Privacy)
    feed: Feed = field(default_factory=Feed)
    lessons: Lessons = field(default_factory=Lessons)
    skills: Skills = field(default_factory=Skills)


def load_settings(
    home: Home, model: str | None = None, budget: float | None = None, strong: str | None = None
) -> Settings:
    """The home's settings under the environment and the `--model` and `--budget` flags."""
    settings = read_config(home)
    models = settings.models
    both = os.environ.get("ROWEN_MODEL")
    models.fast = check_spec(model or os.environ.get("ROWEN_FAST_MODEL") or both or models.fast)
    models.strong = check_spec(
        strong or model or os.environ.get("ROWEN_STRONG_MODEL") or both or models.strong
    )
    # One named tier serves as both, so that naming a model always has an effect.
    if models.strong == NO_MODEL:
        models.strong = models.fast
    if models.fast == NO_MODEL:
        models.fast = models.strong
    dollars = os.environ.get("ROWEN_BUDGET") or models.budget_usd if budget is None else budget
    try:
        models.budget_usd = msgspec.convert(dollars, Amount, strict=False)
    except msgspec.ValidationError:
        raise UsageError(f"The budget must be a number of dollars, not {dollars!r}.") from None
    return settings


def read_config(home: Home) -> Settings:
    if not home.config.exists():
        return Settings()
    try:
        table = _normalise_keys(tomllib.loads(read_text(home.config)))
        return msgspec.convert(table, Settings, strict=False)
    except tomllib.TOMLDecodeError as error:
        raise RowenError(
            f"{home.config} is not valid TOML: {error}. Text needs quotes, and a Windows path "
            "needs 'single' ones."
        ) from None
    except msgspec.ValidationError:
        from rowen.home.mistakes import mistakes

        found = " ".join(mistakes(table, Settings))
        raise RowenError(f"{home.config}: {found} See docs/configuration.md.") from None


def _normalise_keys(table: dict[str, Any], keep_case: bool = False) -> dict[str, Any]:
    normalised = {}
    for key, value in table.items():
        name = key if keep_case else key.lower().replace("-", "_")
        is_table = isinstance(value, dict)
        normalised[name] = _normalise_keys(value, name in NAMED_TABLES) if is_table else value
    return normalised


def check_spec(spec: str) -> str:
    """A model SPEC in its normal form."""
    provider, _, name = (part.strip() for part in spec.partition(":"))
    if provider.lower() == NO_MODEL and not name:
        return NO_MODEL
    if provider.lower() not in PROVIDERS or not name:
        forms = ", ".join(f"{known}:NAME" for known in PROVIDERS)
        raise UsageError(f"{spec!r} does not name a model. Use none, {forms}.")
    return f"{provider.lower()}:{name}"
