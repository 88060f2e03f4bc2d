"""Proxies and certificates. The proxy is a second stand-in, which answers by itself."""

import asyncio
import os

import pytest
from websockets.exceptions import InvalidHandshake

from rowen.home.settings import Models
from rowen.models.call import Job, call_model
from rowen.models.network import certificate_problem, hiding_stale_certificates
from rowen.models.request import ModelUnavailable
from tests.support.asking import Verdict, ask, question
from tests.support.model import ScriptedModel

HOSTED = "openai:gpt-4o-mini"


def reply_of(spec):
    return call_model(Job(question("Is it so?"), Models(strong=spec), "run"))[1]


@pytest.fixture
def proxy(model):
    with ScriptedModel() as server:
        server.address = f"127.0.0.1:{server.server_port}"
        server.callers = []
        server.verify_request = lambda _, caller: not server.callers.append(caller)
        server.script = lambda asked: {"word": "proxied"}
        model.script = lambda asked: {"word": "direct"}
        yield server


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("http_proxy", "http"), ("ALL_PROXY", "socks5"), ("all_proxy", "socks")],
)
def test_a_flow_and_its_local_model_use_no_proxy(model, proxy, monkeypatch, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}://{proxy.address}")
    monkeypatch.setenv("SSL_CERT_FILE", "gone.pem")
    monkeypatch.setenv("SSL_CERT_DIR", "gone")
    assert ask(model.spec, "Is it so?") == [Verdict(word="direct")]
    assert proxy.callers == []


def test_prefects_events_use_no_proxy(model, proxy, monkeypatch):
    from prefect._internal.websockets import websocket_connect  # noqa: TID251

    async def connect():
        await websocket_connect(model.url.replace("http", "ws"))

    monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
    with pytest.raises(InvalidHandshake):
        asyncio.run(connect())
    assert proxy.callers == []


def test_a_hosted_model_is_called_through_the_proxy(proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
    assert "proxied" in reply_of(HOSTED)


def test_an_unusable_proxy_is_named_without_its_password(proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks://me:hunter2@{proxy.address}")
    error = reply_of(HOSTED)
    assert isinstance(error, ModelUnavailable)
    assert "ALL_PROXY" in str(error)
    assert "hunter2" not in str(error)


def test_a_stale_file_that_is_hidden_from_prefect_is_still_reported(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "gone.pem")
    with hiding_stale_certificates():
        assert "SSL_CERT_FILE" not in os.environ
        assert "gone.pem" in certificate_problem()
    assert os.environ["SSL_CERT_FILE"] == "gone.pem"


@pytest.mark.parametrize("name", ["gone.pem", "empty.pem"])
def test_a_stale_certificate_file_is_named(model, monkeypatch, user_home, name):
    (user_home / "empty.pem").touch()
    monkeypatch.setenv("SSL_CERT_FILE", name)
    error = reply_of(HOSTED)
    assert isinstance(error, ModelUnavailable)
    assert f"SSL_CERT_FILE names {name}" in str(error)
