"""Every test runs with a scratch HOME and none of the user's keys or settings."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rowen.home import Home
from rowen.register.store import Register
from tests.support.model import ScriptedModel

SHARED = Path(__file__).resolve().parents[2] / "shared"
KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR", "SYSTEMROOT", "CI")
KEPT_PREFIXES = ("PYTEST_", "ROWEN_TEST_")
SLOW_FIXTURES = {"rowen", "server", "rowen_process", "model_server", "shared"}
SLOW_FILES = re.compile(
    r"tests/(flows/|engine/|debrief/|test_packaging|models/test_(api|\w+_cli|network|ollama)"
    r"|feed/test_(claude_code|clients|init)|register/test_(effects|views))"
)
# These start first, so that no worker is left with one of them when the others have ended.
LONGEST_FILES = re.compile(
    r"tests/(flows/test_(serve|harvest_(faults|model|versions)|harvest)"
    r"|feed/test_(clients|claude_code)|engine/test_cluster|models/test_ollama)\.py"
)
Result = namedtuple("Result", "code out err")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Runs before the tests are imported, since importing a flow makes Prefect's home."""
    scratch = tempfile.TemporaryDirectory(prefix="rowen-tests-")
    config.add_cleanup(scratch.cleanup)
    for name in list(os.environ):
        if name not in KEPT_VARIABLES and not name.startswith(KEPT_PREFIXES):
            del os.environ[name]
    # One cache for the whole run, so that the secret scanner's rules are compiled once.
    cache = os.environ.setdefault("ROWEN_TEST_CACHE", str(Path(scratch.name, "cache")))
    os.environ.update(HOME=scratch.name, USERPROFILE=scratch.name, XDG_CACHE_HOME=cache)
    # A shell's background job ignores Ctrl-C, and so would each process that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or SLOW_FILES.match(item.nodeid):
            item.add_marker("slow")
    items.sort(key=lambda item: not LONGEST_FILES.match(item.nodeid))


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """The scratch HOME, which is also the working directory."""
    folder = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("ROWEN_HOME", str(folder / "rowen-home"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def home(user_home):
    return Home()


@pytest.fixture
def no_agents_on_path(tmp_path_factory, monkeypatch):
    """A PATH with git alone, so that an agent is found only where a test has made its folder."""
    folder = tmp_path_factory.mktemp("bin")
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def register(home):
    return Register(home)


@pytest.fixture
def configure(home):
    """Write the home's `config.toml`."""

    def write(text):
        home.create()
        home.config.write_text(text, encoding="utf-8")

    return write


@pytest.fixture
def query(register):
    """Run SQL on the register, and return its rows as tuples."""

    def run(sql, *parameters):
        with register.read() as db:
            return db.execute(sql, list(parameters)).fetchall()

    return run


@pytest.fixture
def rowen(capsys):
    """Run a command in this process, where Prefect has to start only once."""
    from rowen.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def rowen_process():
    """Run a command as a process of its own. One that runs a flow takes seconds to start."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "rowen", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def model_server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(model_server, monkeypatch):
    """A scripted model on loopback. Pass `--model`, `model.spec` to use it."""
    model_server.reset()
    monkeypatch.setenv("OPENAI_BASE_URL", model_server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    # Its price is unknown, so the usual cap would stop a run after 80,000 tokens.
    monkeypatch.setenv("ROWEN_BUDGET", "50")
    return model_server


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the project."""
    if not (SHARED / "corpus").is_dir():
        pytest.skip("the public corpus (../shared) is not beside this checkout")
    return SHARED
