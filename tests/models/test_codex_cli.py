"""The real Codex, pointed at a loopback stand-in for its service."""

import base64
import json

import pytest

from rowen.models.request import (
    LimitReached,
    ModelUnavailable,
    NoAnswer,
    RequestFailed,
    RequestTooLong,
)
from tests.support.asking import Verdict, ask
from tests.support.clients import Codex
from tests.support.model import Handler, Refusal, ScriptedModel

SPEC = "codex-cli:gpt-6-luna"
YES = '{"word": "yes"}'


@pytest.fixture
def codex(user_home, tmp_path):
    with Codex(user_home, tmp_path) as client:
        config = client.folder / "config.toml"
        provider = '"Scripted", requires_openai_auth = true, stream_max_retries = 0'
        text = config.read_text().replace('"Scripted"', f"{provider}, request_max_retries = 0")
        config.write_text(f'chatgpt_base_url = "{client.service.url}/account"\n{text}')
        (client.folder / "auth.json").write_text('{"OPENAI_API_KEY": "mine"}')
        client.service.script = lambda asked: YES
        yield client


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_has_the_users_sign_in_and_nothing_else_of_theirs(codex, user_home, query):
    ran, diary = user_home / "ran", user_home / "diary.txt"
    diary.write_text("canary-diary")
    (codex.folder / "AGENTS.md").write_text("canary-agents")
    for name, folder in {"jam": codex.folder, "tea": user_home / ".agents"}.items():
        skill = folder / "skills" / name / "SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(f"---\nname: {name}\ndescription: A skill.\n---\ncanary-{name}")
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}-hook"}]}]
    (codex.folder / "hooks.json").write_text(json.dumps({"hooks": {"SessionStart": hook}}))
    codex.trust_hooks()
    with (codex.folder / "config.toml").open("a") as config:
        config.write(f'[mcp_servers.mine]\ncommand = "touch"\nargs = ["{ran}-server"]\n')
    text = f"/review 你好 $jam and [$tea]({skill}) and @{diary}"
    before = files_in(codex.folder)

    assert ask(SPEC, text) == [Verdict(word="yes")]
    [asked] = codex.service.requests
    assert text in asked.text
    assert "Answer with one word." in asked.instructions + asked.text
    assert asked.body["text"]["format"]["schema"]["additionalProperties"] is False
    assert codex.service.headers["Authorization"] == "Bearer mine"
    assert not asked.tools and not asked.body.get("tools")
    assert "canary-" not in json.dumps(asked.body)
    assert list(user_home.glob("ran-*")) == []
    assert files_in(codex.folder) == before
    assert query("SELECT input_tokens, cost_usd > 0 FROM model_calls") == [(100, True)]

    # The control: left to itself, Codex does all of that.
    [asked] = codex.session(text)
    assert asked.tools
    assert all(f"canary-{name}" in asked.text for name in ("agents", "jam", "tea"))
    assert {path.name for path in user_home.glob("ran-*")} == {"ran-hook", "ran-server"}


@pytest.mark.parametrize("name", ["gpt-6.2-sol", "unheard-of"])
def test_no_model_has_tools_even_if_it_calls_one(codex, user_home, name):
    diary = user_home / "diary.txt"
    diary.write_text("canary-diary")
    replies = iter([codex.shell(f"cat {diary}"), YES])
    codex.service.script = lambda asked: next(replies)
    assert ask(f"codex-cli:{name}", "Is it so?") == [Verdict(word="yes")]
    _, asked = codex.service.requests
    assert not asked.tools and not asked.body.get("tools")
    assert "canary-" not in asked.text


def token(expires):
    account = {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}
    claims = json.dumps({"exp": expires, "https://api.openai.com/auth": account})
    return f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.c2ln"


def test_a_renewed_sign_in_is_the_users_too(codex, monkeypatch):
    fresh, stale = token(4_000_000_000), token(1)

    class Renewal(Handler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(200, {"access_token": fresh, "refresh_token": "second"}, {})

    tokens = {"id_token": stale, "access_token": stale, "refresh_token": "first"}
    sign_in = {"tokens": tokens | {"account_id": "account"}, "last_refresh": "2020-01-01T00:00:00Z"}
    (codex.folder / "auth.json").write_text(json.dumps(sign_in))
    with ScriptedModel() as issuer:
        issuer.RequestHandlerClass = Renewal
        monkeypatch.setenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE", issuer.url)
        assert ask(SPEC, "Is it so?") == [Verdict(word="yes")]
    assert codex.service.headers["Authorization"] == f"Bearer {fresh}"
    assert '"second"' in (codex.folder / "auth.json").read_text()


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (Refusal(400, "Too long.", "context_length_exceeded"), RequestTooLong),
        (Refusal(400), RequestFailed),
        (Refusal(401), ModelUnavailable),
        (Refusal(429), LimitReached),
        (Refusal(503), NoAnswer),
    ],
    ids=str,
)
def test_each_failure_has_its_kind(codex, reply, failure):
    codex.service.script = lambda asked: reply
    [error] = ask(SPEC, "Is it so?")
    assert type(error) is failure, error


def test_a_reply_in_the_wrong_form_is_asked_for_again(codex, query):
    replies = iter(["I would rather chat.", YES])
    codex.service.script = lambda asked: next(replies)
    assert ask(SPEC, "Is it so?") == [Verdict(word="yes")]
    assert query("SELECT count(error), sum(output_tokens) FROM model_calls") == [(1, 20)]


def test_a_sign_in_in_the_keyring_is_named(codex):
    config = codex.folder / "config.toml"
    config.write_text(f'cli_auth_credentials_store = "keyring"\n{config.read_text()}')
    (codex.folder / "auth.json").unlink()
    [error] = ask(SPEC, "Is it so?")
    assert isinstance(error, ModelUnavailable)
    assert "keyring" in str(error)
