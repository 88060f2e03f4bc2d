"""One Chromium and one server for the run. Each test has its own home, and its own cookies."""

import os
import shutil
import threading
from pathlib import Path

import httpx
import pytest

from rowen.home import Home
from rowen.web.app import Server, open_home
from tests.support.demo import copy_demo

AXE = Path(__file__).parents[2] / ".tools/axe/node_modules/axe-core/axe.min.js"


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium on PATH: run .ci/install system")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet, env=dict(os.environ))


@pytest.fixture(scope="package")
def running_server(tmp_path_factory):
    server = Server(Home(tmp_path_factory.mktemp("unused")), 0, float("inf"))
    thread = threading.Thread(target=server.run_until_idle)
    thread.start()
    yield server
    server.should_exit = True
    thread.join()


@pytest.fixture
def server(running_server, home):
    """The app, on the test's home."""
    open_home(running_server.app, home)
    return running_server


@pytest.fixture
def demo(home, tmp_path_factory):
    """Fill the test's home with the demo's."""
    copy_demo(tmp_path_factory, home.path)
    return home


@pytest.fixture
def client(server):
    """Signed in, with no browser. It follows redirects."""
    origin = server.access.origin
    options = {"headers": {"Origin": origin}, "trust_env": False, "timeout": 60}
    with httpx.Client(base_url=origin, follow_redirects=True, **options) as client:
        client.get(server.access.sign_in_address, follow_redirects=False)
        yield client


@pytest.fixture
def page(browser, server):
    """Signed in, so that `page.goto("/inbox")` works. It may load nothing from elsewhere, and
    break neither a script nor the content security policy."""
    origin, requests, errors = server.access.origin, [], []
    context = browser.new_context(base_url=origin)
    context.request.get(server.access.sign_in_address, max_redirects=0)
    page = context.new_page()
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
    page.on("pageerror", errors.append)
    yield page
    context.close()
    assert ([one for one in requests if not one.startswith(f"{origin}/")], errors) == ([], [])


@pytest.fixture
def accessible():
    """`accessible(page)`: axe-core finds nothing serious, and nothing is wider than the window."""
    if not AXE.exists():
        pytest.skip("needs axe-core: run .ci/install axe")

    def check(page):
        page.evaluate(AXE.read_text(encoding="utf-8"))
        found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")
        assert [
            (one["id"], node["html"], node["failureSummary"])
            for one in found["violations"]
            for node in one["nodes"]
            if one["impact"] in ("serious", "critical")
        ] == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return check
