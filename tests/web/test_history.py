"""The pages of a finding, a session and a search."""

import io
import json
import shutil
from datetime import timedelta

import pytest

from rowen.findings import decisions
from rowen.findings.guards import add_guards
from rowen.guards.language import Guard
from rowen.home import Home
from rowen.register.effects import Delivery, record_deliveries
from rowen.register.store import Register
from rowen.web.pieces import Part, marked
from tests.support.feeding import add_finding
from tests.support.history import START, add_session
from tests.support.publishing import publishing

SHOP = "/srv/shop"
RULE = "Never push to main."
MARKUP = '</pre></textarea>"><img src=x onerror=alert(1)><h1>zebra</h1>{{7*7}}'
ODD_ID = "odd/session?#1"
PUSHED = [
    ("prompt", "Fix the till.", {}),
    ("thinking", "PRIVATE THOUGHT", {}),
    ("tool_call", "pytest -q", {"tool": "Bash"}),
    ("tool_error", "pytest: command not found", {"tool": "Bash", "call_id": "a02:0"}),
    ("tool_call", "git push origin main", {"tool": "Bash", "action": "shell"}),
    ("prompt", f"No! {RULE} Undo that.", {}),
    ("compaction", "THE SUMMARY", {"compact_event_id": "taught:6"}),
    ("reply", "A subagent speaks.", {"subagent_id": "scout"}),
    *[("tool_call", f"/srv/shop/{n}.py", {"tool": "Read"}) for n in range(300)],
]
HOSTILE = [(kind, MARKUP, {"tool": MARKUP}) for kind in ("reply", "tool_call", "prompt")]
HOSTILE += [(kind, MARKUP, {"call_id": "c01:0"}) for kind in ("tool_error", "compaction")]


def cite(db, finding_id, event_id, session_id, quote, minutes):
    db.execute(
        """INSERT INTO stored_occurrences (finding_id, key, event_id, session_id, occurred_at,
           quote) VALUES ($1, $2, $2, $3, $4, $5)""",
        [finding_id, event_id, session_id, START + timedelta(minutes=minutes), quote],
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    register = Register(Home(tmp_path_factory.mktemp("history")))
    with publishing(register) as db:
        add_session(db, 1, "taught", SHOP, "a", PUSHED)
        add_session(db, 2, "told", SHOP, "b", [("prompt", RULE, {})])
        add_session(db, 3, ODD_ID, "/srv/other", "c", HOSTILE)
        add_finding(db, "push", 0, title=RULE, how_to_apply=RULE)
        add_finding(db, "often", 12, how_to_apply="Write the changelog.")
        words = dict.fromkeys(("title", "why", "how_to_apply"), MARKUP)
        add_finding(db, "markup", 0, project="/srv/other", **words)
        cite(db, "push", "a05:0", "taught", RULE, 5)
        cite(db, "push", "b00:0", "told", RULE, 60)
        cite(db, "markup", "c02:0", ODD_ID, MARKUP, 2)
        record_deliveries(db, [Delivery("told", "push", START + timedelta(minutes=30))])
        db.execute(
            """INSERT INTO stored_candidates VALUES ('a05:0', 'compact-delta', 'lost', 'detector',
               'taught', $1, $2, '', '', '', 'project', true, true, 1, 'taught:6', [], 'waiting',
               NULL, NULL, [], '')""",
            [START, RULE],
        )
    add_guards(register, SHOP, [Guard("no-push", "Ask.", ("run ^git push",), then="block")], "push")
    return register.home.path


@pytest.fixture(autouse=True)
def history(built, home):
    shutil.copytree(built, home.path, dirs_exist_ok=True)


@pytest.fixture
def hook(rowen, monkeypatch):
    def ask(event, **fields):
        message = json.dumps({"session_id": "new", "cwd": SHOP, "source": "startup", **fields})
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(message.encode())))
        return rowen("hook", event).out

    return ask


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).last.click()


def test_a_quote_leads_into_its_session(page, accessible):
    page.goto("/findings/push")
    tags = page.locator(".scene .tag").all_inner_texts()
    assert tags == ["Would have blocked", "Broken once told", "Taught"]
    taught = page.locator(".scene").last
    assert "git push origin main" in taught.inner_text()
    assert taught.locator("mark").inner_text() == RULE
    accessible(page)

    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    follow(page, "Open the session")
    assert f"Undo that.\n\nEvidence for {RULE}" in page.locator("#at").inner_text()
    assert "pytest -q\npytest: command not found" in page.locator(".is-tool_error").inner_text()
    assert f"It dropped: {RULE}" in page.locator(".is-compaction").inner_text()
    assert "PRIVATE THOUGHT" not in page.content()
    accessible(page)


def test_a_guards_switch_shows_in_the_hooks_next_answer(page, hook):
    push = {"tool_name": "Bash", "tool_input": {"command": "git push"}}
    page.goto("/findings/push")
    assert "Would have fired in 1 of 2 sessions" in page.locator(".backtest").inner_text()
    assert hook("pre-tool", **push) == ""
    press(page, "Turn the guard on")
    assert '"deny"' in hook("pre-tool", **push)
    press(page, "Turn the guard off")
    assert hook("pre-tool", session_id="newer", **push) == ""


def test_each_decision_can_be_made_from_a_findings_page(page, hook, query):
    def decide(key, typed=""):
        with page.expect_navigation():
            page.keyboard.press(key)
            if key not in "ao":
                page.keyboard.insert_text(typed)
                page.keyboard.press("Enter")
        return query("SELECT status, tier, project FROM findings WHERE id = 'often'")

    page.goto("/findings/often")
    assert decide("a") == [("open", "human-reviewed", SHOP)]
    decide("r", " Every time.")
    assert "Write the changelog. Every time." in hook("session-start")
    assert decide("c", "Mended.")[0][0] == "closed"
    assert "Closed: Mended." in page.locator(".changes").inner_text()
    assert decide("o")[0][0] == "open"
    assert decide("e")[0][2] == "*"
    page.keyboard.press("e")
    page.get_by_role("combobox", name="Project").select_option(SHOP)
    press(page, "Move it")
    page.keyboard.press("m")
    page.get_by_role("combobox", name="Into").select_option("push")
    press(page, "Merge it")
    assert query("FROM findings WHERE id = 'often'") == []
    assert page.url.endswith("/findings/push")
    assert page.get_by_role("button", name="Undo").is_visible()
    assert RULE in hook("session-start", session_id="newer")
    decide("d")
    assert query("SELECT status FROM findings WHERE id = 'push'") == [("misfiled",)]
    assert RULE not in hook("session-start", session_id="newest")


def test_markup_in_a_transcript_stays_text(page, accessible):
    def check():
        assert MARKUP in page.locator("main").inner_text()
        assert (page.locator("main img").count(), page.locator("h1").count()) == (0, 1)

    page.goto("/findings/markup")
    check()
    follow(page, "Open the session")
    check()
    page.goto("/search")
    page.get_by_role("searchbox").fill(MARKUP)
    press(page, "Search")
    check()
    assert "zebra" in "".join(page.locator("mark").all_inner_texts())
    accessible(page)
    with page.expect_navigation():
        page.locator(".hits .is-prompt > a").click()
    assert MARKUP in page.locator("#at").inner_text()


def test_long_lists_come_in_pages(client):
    first, last = (client.get(f"/findings/often?offset={n}").text for n in (0, 10))
    assert (first.count("Raw quote."), last.count("Raw quote.")) == (10, 2)
    assert "/findings/often?offset=10#quotes" in first
    assert client.get("/findings/push?show=broken").text.count("is-prompt quoted") == 1
    start, far = (client.get(f"/sessions/taught{end}").text for end in ("", "?at=a290:0"))
    assert "./282.py" not in start and "/sessions/taught?offset=200" in start
    assert "./282.py" in far and 'id="at"' in far and "Fix the till." not in far
    assert "A subagent speaks." not in start
    assert "A subagent speaks." in client.get("/sessions/taught?at=a07:0").text
    assert "What the agent was told" in client.get("/sessions/told").text


def test_a_long_history_is_replayed_only_when_asked(client, monkeypatch):
    monkeypatch.setattr("rowen.web.finding.MAX_UNASKED_EVENTS", 10)
    waiting = client.get("/findings/push").text
    assert "Would have fired" not in waiting and "/findings/push?test=no-push" in waiting
    assert "Would have fired" in client.get("/findings/push?test=no-push").text


def test_a_merged_findings_address_leads_to_its_heir(client, register):
    decisions.merge(register, ["push"], "often")
    heir = client.get("/findings/push")
    assert heir.url.path == "/findings/often"
    assert "was merged into this finding" in heir.text and "Broken once told" in heir.text


def test_a_search_keeps_to_its_project(client):
    assert "Nothing matches" in client.get("/search", params={"q": "zebra", "project": SHOP}).text
    assert "<mark>till</mark>" in client.get("/search", params={"q": "till", "project": SHOP}).text


def test_a_bad_address_says_what_is_wrong(client):
    for address, status, why in [
        ("/findings/nope", 404, "id starts with"),
        ("/findings/%00", 404, "id starts with"),
        ("/findings/push?offset=-1", 400, "must be a number"),
        ("/findings/push?offset=99", 200, "Past the last of 2 quotes"),
        ("/sessions/nope", 404, "No session has the id"),
        ("/sessions/%00", 404, "no page at this address"),
        ("/sessions/told?subagent=%00", 404, "has no subagent"),
        ("/sessions/told?at=a05:0", 200, "not part of the conversation"),
        ("/search?q=a&limit=999", 400, "between 1 and 200"),
        ("/search?q=a&project=nope", 400, "no project called nope"),
        ("/search?q=%00", 200, "Nothing matches"),
    ]:
        answer = client.get(address)
        assert (address, answer.status_code, why in answer.text) == (address, status, True)


def test_marks_that_overlap_repeat_no_text():
    parts = marked("abcdef", [(2, 5), (1, 3), (3, 4)])
    assert parts == [Part("a"), Part("bc", True), Part("de", True), Part("f")]


def test_a_finding_is_told_only_while_hooks_are_installed(client, rowen, no_agents_on_path):
    assert "Why it is told" not in client.get("/findings/push").text
    assert rowen("init", "--yes", "--no-mcp", "--agent", "claude")[0] == 0
    assert "Why it is told" in client.get("/findings/push").text
