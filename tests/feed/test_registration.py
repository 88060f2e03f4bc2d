"""`rowen init` registers the MCP server in each agent, and `--undo` takes it out again."""

import json
import sys
import tomllib

import pytest

from rowen.agents.installed import INSTALLERS
from rowen.agents.server_file import server_file
from rowen.files import edits
from rowen.tasks.server_checks import check_servers

pytestmark = pytest.mark.usefixtures("no_agents_on_path")

KEY = "hunter2"
JSON = json.dumps({"mcpServers": {"db": {"command": "db", "env": {"A": KEY}}}, "key": KEY})
TOML = f'# Mine.\nmodel = "x"\n\n[mcp_servers.db]\ncommand = "db"\nenv = {{A = "{KEY}"}}\n# End.'
ORIGINALS = [
    *((agent, JSON) for agent in ("claude", "gemini", "copilot")),
    ("claude", json.dumps(json.loads(JSON), indent=2)),
    ("claude", '{"mcpServers": { }}'),
    ("gemini", f'\ufeff{{\r\n  "key": "{KEY}" // {KEY}\r\n}}\r\n'),
    ("gemini", "// Later."),
    ("copilot", ""),
    ("codex", TOML),
    ("codex", "\ufeff" + f"{TOML}\n\n".replace("\n", "\r\n")),
    ("codex", 'mcp_servers.db.command = "db"\n'),
    ("codex", "[mcp_servers]\n"),
    ("codex", "\n"),
    ("codex", ""),
]


@pytest.fixture(autouse=True)
def no_other_writer(monkeypatch):
    monkeypatch.setattr(edits, "SETTLE_SECONDS", 0)


def servers_of(agent, content=None):
    file = server_file(INSTALLERS[agent])
    file.installer.folder().mkdir(exist_ok=True)
    if content is not None:
        file.path.write_bytes(content.encode())
    return file


@pytest.mark.parametrize(("agent", "original"), ORIGINALS)
def test_no_key_is_shown_and_undo_gives_back_the_same_bytes(rowen, home, agent, original):
    file = servers_of(agent, original)
    done = rowen("init", "--yes")
    entry = file.own_server(file.read())
    assert (done.code, entry["command"], entry["args"][-1]) == (0, sys.executable, str(home.path))
    assert "nothing to change" in rowen("init", "--yes").out
    undone = rowen("init", "--undo", "--yes")
    assert file.path.read_bytes() == original.encode()
    for result in (done, undone):
        assert '"mcp",' in result.out
        assert KEY not in result.out + result.err


def test_undo_keeps_what_the_agents_wrote_since(rowen):
    claude, codex = servers_of("claude"), servers_of("codex")
    rowen("init", "--yes")
    assert claude.path.stat().st_mode & 0o077 == 0
    claude.path.write_text(json.dumps({"starts": 1, **json.loads(claude.read()), "seen": {}}))
    theirs = '# Trusted.\n[projects."/srv"]\ntrust_level = "trusted"\n'
    approved = '[mcp_servers.rowen.tools.record]\napproval_mode = "approve"\n'
    codex.path.write_text(f"{codex.read()}\n{approved}\n{theirs}")
    assert "nothing to change" in rowen("init", "--yes").out
    assert rowen("init", "--undo", "--yes").code == 0
    assert (claude.read(), codex.read()) == ('{"starts": 1, "seen": {}}', theirs)


def test_a_moved_home_is_followed_and_what_the_user_added_stays(rowen, tmp_path):
    claude, codex = servers_of("claude"), servers_of("codex")
    rowen("init", "--yes")
    codex.path.write_text(f'{codex.read()}env = {{A = "{KEY}"}}\n')
    moved = tmp_path / 'a "new" home'
    assert KEY not in rowen("init", "--yes", "--home", moved).out
    assert [one.own_server(one.read())["args"][-1] for one in (claude, codex)] == [str(moved)] * 2
    assert tomllib.loads(codex.read())["mcp_servers"]["rowen"]["env"] == {"A": KEY}


@pytest.mark.parametrize(("agent", "original"), [("claude", JSON), ("codex", TOML)])
def test_a_users_own_server_of_that_name_is_left(rowen, agent, original):
    file = servers_of(agent, original.replace("db", "rowen"))
    assert "a server of your own" in rowen("init", "--yes").err
    rowen("init", "--undo", "--yes")
    assert file.read() == original.replace("db", "rowen")


@pytest.mark.parametrize(
    ("agent", "content"),
    [("claude", '{"a": '), ("copilot", '{"mcpServers": []}'), ("codex", "mcp_servers = {}")],
)
def test_a_list_that_cannot_be_changed_is_named_and_the_hooks_go_in(rowen, agent, content):
    file = servers_of(agent, content)
    result = rowen("init", "--yes")
    assert (result.code, str(file.path) in result.err, file.read()) == (1, True, content)
    assert file.installer.hooks_path().exists()
    assert rowen("init", "--yes", "--no-mcp").code == 0


def test_it_goes_when_it_is_refused_or_the_plugin_has_it(rowen, user_home, home):
    path = user_home / ".claude.json"
    rowen("init", "--yes")
    assert path.exists()
    rowen("init", "--yes", "--no-mcp")
    rowen("init", "--yes", "--settings", "project.json")
    rowen("init", "--dry-run", "--mcp")
    rowen("init", "--yes")
    assert not path.exists()
    assert [level for level, _ in check_servers(home)] == ["ok"]
    rowen("init", "--yes", "--mcp")
    rowen("init", "--yes")
    assert path.exists()
    (user_home / ".claude/settings.json").write_text('{"enabledPlugins": {"rowen@rowen": true}}')
    rowen("init", "--yes")
    assert not path.exists()


def test_doctor_says_why_a_server_does_not_start(rowen, tmp_path):
    files = [servers_of(agent) for agent in ("claude", "codex", "copilot")]
    rowen("init", "--yes")
    broken = tmp_path / "python"
    broken.write_text("#!/bin/sh\necho No module named rowen >&2")
    broken.chmod(0o755)
    for file, program in zip(files, ("/gone/python", str(broken)), strict=False):
        file.path.write_text(file.read().replace(sys.executable, program))
    files[2].path.unlink()
    checks = [one for one in json.loads(rowen("doctor", "--json").out) if one["area"] == "mcp"]
    causes = ("/gone/python, which is gone", "No module named rowen", "has no MCP server")
    for check, cause in zip(checks, causes, strict=True):
        assert (check["level"], cause in check["message"]) == ("warning", True), check
