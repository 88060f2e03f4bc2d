"""`config.toml`, the environment and the flags."""

import pytest

from rowen.errors import RowenError
from rowen.home.settings import load_settings, read_config
from tests.support.skills import SAVED_AS

CONFIG = """[models]
fast = "ollama:small"
budget_usd = 0.5
[projects.aliases]
"Café" = ['D:\\work\\café']
"""


def shouted(text):
    return text.replace("models", "Models").replace("budget_usd", "BUDGET-USD").encode()


@pytest.mark.parametrize("saved", [*SAVED_AS.values(), shouted], ids=[*SAVED_AS, "letter case"])
def test_a_config_as_people_save_it_reads_the_same(home, configure, saved):
    configure(CONFIG)
    clean = read_config(home)
    home.config.write_bytes(saved(CONFIG))
    assert read_config(home) == clean
    assert (clean.models.budget_usd, clean.projects.aliases) == (0.5, {"Café": ["D:\\work\\café"]})


def test_a_flag_beats_the_environment_which_beats_the_file(home, configure, monkeypatch):
    def chosen(*flags):
        models = load_settings(home, *flags).models
        return models.fast, models.strong, models.budget_usd

    configure(CONFIG)
    assert chosen() == ("ollama:small", "ollama:small", 0.5)
    monkeypatch.setenv("ROWEN_STRONG_MODEL", "OpenAI:large")
    monkeypatch.setenv("ROWEN_BUDGET", "3")
    assert chosen() == ("ollama:small", "openai:large", 3)
    assert chosen("none", 0) == ("none", "none", 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[models]\nfast = ollama:small", "Text needs quotes"),
        ("[models]\nbudget = 1", "`models.budget` is not a setting. The names .* budget_usd"),
        ("budget_usd = 1", r"`budget_usd` belongs under the heading \[models\]"),
        ("[models]\nbudget_usd = -1", "budget_usd` is -1, but must be a number that is at least 0"),
        ('[feed]\ntokens = "many"', '`feed.tokens` is "many", but must be a whole number'),
        ("[models]\nfast = true", "`models.fast` is true, but must be text in quotes"),
        ('[lessons]\nkeywords = "fix"', '`lessons.keywords` is "fix", but must be a list'),
        ("[projects.aliases]\nShop = [1]", r"aliases.Shop` is \[1\], but .* each item text"),
        ('[models.prices]\n"a:b" = {input = 1}', '`models.prices."a:b".output` is missing'),
        ("[[feed]]\ntokens = 1", "`feed` is a list of tables, but must be a table"),
        ('[models]\nfast = "gpt"', "does not name a model"),
        ("[feed]\nholdout = 1", "holdout` is 1, but .* at least 0 and below 1"),
    ],
)
def test_a_bad_setting_is_named(home, configure, text, cause):
    configure(text)
    with pytest.raises(RowenError, match=cause):
        load_settings(home)
