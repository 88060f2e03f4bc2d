"""The manual says what the product does."""

import json
import re
import shlex
from pathlib import Path

import pytest

from docs.commands import reference
from rowen.cli.main import COMMANDS, command_parser, top_parser
from rowen.home.settings import Models, Settings, read_config
from tests.support.transcripts import Transcript

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
}


def blocks(language, *pages):
    text = "\n".join(PAGES[page] for page in pages or PAGES)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(*pages):
    lines = "".join(blocks("sh", *pages)).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rowen ")]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", PAGES[page].lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_command_reference_is_current():
    assert PAGES["commands.md"] == reference(), "run `make docs`"


@pytest.mark.parametrize("arguments", commands(), ids=" ".join)
def test_a_documented_command_is_understood(arguments):
    chosen = top_parser().parse_args(arguments)
    assert command_parser(chosen.command).parse_intermixed_args(chosen.arguments).run


def test_every_command_is_explained_on_some_page():
    prose = " ".join(text for name, text in PAGES.items() if name != "commands.md")
    assert [name for name in COMMANDS if f"rowen {name}" not in prose] == []


def test_the_commands_that_ask_nothing_run_in_order(rowen, user_home):
    for name in ("a", "b"):
        Transcript(user_home / ".claude", name, str(user_home)).prompt("Go.").missing_program("bun")
    pages = ("quickstart.md", "models.md", "effects.md", "exchange.md", "sql.md")
    for arguments in commands(*pages):
        if arguments[0] == "audit" or "--managed" in arguments:
            continue  # These need a repository, or a goal harness.
        result = rowen(*arguments)
        assert result.code == 0, (arguments, result.err)
    namespace = {}
    exec(blocks("python", "harvest.md")[0], namespace)
    assert namespace["summary"].failures == []


def test_the_example_payload_is_valid(rowen, monkeypatch):
    monkeypatch.setenv("V3_MEM0_USER_ID", "reader")
    [payload] = blocks("json", "remember.md")
    [stamped] = json.loads(rowen("remember", "--payload", payload, "--dry-run", "--json").out)
    assert stamped["user_id"] == "reader"


def test_the_documented_settings_are_all_there_with_their_defaults(home, configure):
    [text] = blocks("toml", "configuration.md")
    configure(text)
    assert read_config(home).models.prices
    configure("\n".join(line for line in text.splitlines() if "# example" not in line))
    assert read_config(home) == Settings()
    assert all(name in text for name in (*Settings.__struct_fields__, *Models.__struct_fields__))


def test_the_documented_sql_names_exist(register):
    rows = re.findall(r"^\| (`.+`) \| `(.+)` \|$", PAGES["sql.md"], re.MULTILINE)
    assert len(rows) > 20
    with register.read() as db:
        for names, columns in rows:
            for name in re.findall(r"\w+", names):
                assert db.execute(f"SELECT {columns} FROM {name}").fetchall() == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_each_page_is_listed(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", PAGES[page]):
        assert (folder / target).exists(), target
        if anchor:
            assert anchor in anchors(Path(target).name or page)
    assert page == "README.md" or f"(docs/{page})" in PAGES["README.md"]
