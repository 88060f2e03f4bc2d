import json

import pytest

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
