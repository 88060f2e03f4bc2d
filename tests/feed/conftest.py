import io
import json

import pytest

from tests.support.feeding import add_finding
from tests.support.publishing import publishing


@pytest.fixture
def hook(rowen, monkeypatch):
    """Run a hook in this process, with these fields, or these bytes, on stdin."""

    def run(event="session-start", message=None, **fields):
        fields = {"session_id": "now", "cwd": "/srv/shop", "source": "startup"} | fields
        data = json.dumps(fields).encode() if message is None else message
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return rowen("hook", event)

    return run


@pytest.fixture
def told(hook):
    """What the session-start hook tells a session."""

    def run(**fields):
        result = hook(**fields)
        assert (result.code, result.err) == (0, "")
        return result.out and json.loads(result.out)["hookSpecificOutput"]["additionalContext"]

    return run


@pytest.fixture
def publish(register):
    """Store findings, each given as `add_finding`'s arguments, and export the active ones."""

    def run(*findings):
        with publishing(register) as db:
            for finding in findings:
                add_finding(db, **finding)

    return run
