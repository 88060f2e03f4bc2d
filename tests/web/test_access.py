"""The app is private: only its own pages, signed in, on this machine."""

import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from rowen.web.access import MAX_FORM_BYTES

RULE = {"project": "/srv/shop", "text": "Update the changelog.", "next": "/inbox"}


@pytest.fixture
def stranger(server):
    origin = server.access.origin
    with httpx.Client(base_url=origin, headers={"Origin": origin}, trust_env=False) as client:
        yield client


def test_nothing_is_served_without_the_token(stranger, home):
    for address in ("/", "/inbox", "/static/app.js", "/nowhere", "/?token=", "/?token=é"):
        assert stranger.get(address).status_code == 403, address
    refused = stranger.post("/rules", data=RULE)
    assert (refused.status_code, "rowen ui" in refused.text) == (403, True)
    assert not home.register.exists()


def test_the_token_is_traded_for_a_cookie_of_this_port(stranger, server):
    address = urlsplit(server.access.sign_in_address)
    answer = stranger.get(f"/search?q=docs&{address.query}")
    cookie = answer.headers["set-cookie"]
    assert answer.headers["location"] == "/search?q=docs"
    assert cookie.startswith(f"rowen-{address.port}=") and "HttpOnly" in cookie
    assert address.query.removeprefix("token=") not in cookie
    headers = stranger.get("/inbox").raise_for_status().headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert (headers["referrer-policy"], headers["cache-control"]) == ("same-origin", "no-store")


def test_the_address_for_the_browsers_command_line_works_once(stranger, server):
    address = server.access.single_use_address()
    assert stranger.get(address).status_code == 303
    stranger.cookies.clear()
    assert stranger.get(address).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
    ],
    ids=str,
)
def test_a_cookie_is_not_enough_from_elsewhere(client, home, headers):
    assert client.get("/inbox", headers=headers).status_code == 403
    assert client.post("/rules", data=RULE, headers=headers).status_code == 403
    assert not home.register.exists()


def test_a_browser_is_refused_a_form_from_another_origin_and_a_page_signed_out(page, server, home):
    action = f"{server.access.origin}/rules"
    fields = "".join(f'<input name="{name}" value="{value}">' for name, value in RULE.items())
    page.set_content(f'<form method="post" action="{action}">{fields}<button>Go</button></form>')
    with page.expect_navigation() as sent:
        page.get_by_role("button").click()
    assert (sent.value.status, home.register.exists()) == (403, False)
    page.context.clear_cookies()
    assert page.goto("/inbox").status == 403


def test_bad_forms_are_refused_with_their_cause(client, query):
    assert client.post("/rules", data=RULE | {"text": "x" * MAX_FORM_BYTES}).status_code == 413
    assert "up to 400 characters" in client.post("/rules", data=RULE | {"text": "a " * 300}).text
    assert "undone already" in client.post("/undo", data={"step": "one"}).text
    assert "nothing was saved" in client.post("/findings/gone/accept").text
    assert "no page at this address" in client.get("/nowhere").text
    assert query("FROM findings") == []
    for address in ("//elsewhere.example", "/\\elsewhere.example", "https://elsewhere.example"):
        answer = client.post("/inbox/skip", data={"next": address}, follow_redirects=False)
        assert answer.headers["location"] == "/inbox"
    del client.headers["Origin"]
    assert client.post("/rules", data=RULE).status_code == 403


def test_the_command_listens_on_loopback_and_exits_when_idle():
    command = [sys.executable, "-m", "rowen", "ui", "--no-open", "--idle", "0.05"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        address = process.stdout.readline().strip()
        listening = {one.laddr for one in psutil.Process(process.pid).net_connections()}
        assert listening == {("127.0.0.1", urlsplit(address).port)}
        assert "Inbox" in httpx.get(address, follow_redirects=True, trust_env=False).text
        _, said = process.communicate(timeout=60)
    assert (process.returncode, "without use" in said, "token=" in said) == (0, True, False)


def test_a_port_that_cannot_be_used_is_named(rowen, server):
    port = urlsplit(server.access.origin).port
    taken = rowen("ui", "--no-open", "--port", port)
    assert (taken.code, f"Cannot listen on port {port}" in taken.err) == (1, True)
    assert rowen("ui", "--port", 70_000).code == 2
