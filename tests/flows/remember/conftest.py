import json

import msgspec
import pytest

from rowen.privacy.leaks import LeakCheck
from rowen.tasks.remember.config import load_config
from rowen.tasks.remember.inputs import read_payloads
from rowen.tasks.remember.report import summarise
from rowen.tasks.remember.sources import Context
from rowen.tasks.remember.validate import validate
from rowen.tasks.remember.write import settle, write
from tests.support.mem0 import KEY, Mem0Platform


@pytest.fixture(autouse=True)
def user_id(monkeypatch):
    monkeypatch.setenv("V3_MEM0_USER_ID", "tester")


@pytest.fixture
def platform(monkeypatch):
    """The key is only ever set together with the stand-in's address."""
    with Mem0Platform() as server:
        monkeypatch.setenv("V3_MEM0_HOST", server.url)
        monkeypatch.setenv("V3_MEM0_API_KEY", KEY)
        monkeypatch.setattr("rowen.tasks.remember.hosted.POLL_INTERVAL_SECONDS", 0.01)
        yield server


@pytest.fixture
def remember(rowen):
    """Run `rowen remember --json`, and return the exit code and what it printed, parsed."""

    def run(*arguments):
        given = [json.dumps(each) if isinstance(each, dict | list) else each for each in arguments]
        result = rowen("remember", "--json", *given)
        assert result.out, result.err
        return result.code, json.loads(result.out)

    return run


@pytest.fixture
def send(home):
    """The flow's steps without Prefect or the register. With no payloads, it resolves."""

    def run(*payloads, again=None):
        config = load_config()
        batch = validate.fn(read_payloads.fn(None, list(payloads)), Context(), config, LeakCheck())
        written = write.fn(batch, home, config, again) if payloads else settle.fn(home, config)
        return msgspec.to_builtins(summarise.fn(batch, written, config))

    return run
