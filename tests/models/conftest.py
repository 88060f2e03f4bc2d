import threading

import pytest

from tests.support.anthropic import ScriptedAnthropic


@pytest.fixture
def anthropic(monkeypatch):
    with ScriptedAnthropic() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def never():
    """A script that does not answer until the test is over."""
    over = threading.Event()
    yield lambda asked: over.wait(300) and "Too late."
    over.set()
