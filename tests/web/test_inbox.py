"""The Inbox, by keyboard in a real browser. Each decision must reach the register and the hook."""

import io
import json

import pytest

from rowen.debrief.agenda import load_agenda, needing_a_decision
from rowen.debrief.steps import GuardChange, take_back
from rowen.debrief.walk import Debrief
from rowen.findings import decisions
from rowen.findings.guards import add_guards, turn_off, turn_on
from rowen.findings.publishing import changing_findings
from rowen.findings.undoing import undo
from rowen.guards.language import Guard
from rowen.home.locks import hold
from rowen.web.sitting import ROUND_SIZE, Sitting, Step
from tests.support.feeding import add_finding
from tests.support.publishing import publishing
from tests.support.skills import Person

SHOP, BLOG = "/srv/shop", "/srv/blog"
RULES = {
    "a": "Update the changelog.",
    "b": "use branches pls",
    "c": "Try again.",
    "d": "Mention it in the changelog.",
    "e": "Answer in French.",
}
MARKUP = "</q><img src=x onerror=\"document.title='run'\"><script>alert(1)</script>"
PHONE = {"width": 360, "height": 740}


@pytest.fixture
def hook(rowen, monkeypatch):
    def answer(event="session-start", cwd=SHOP, **fields):
        message = {"session_id": "now", "cwd": cwd, "source": "startup"} | fields
        stdin = io.TextIOWrapper(io.BytesIO(json.dumps(message).encode()))
        monkeypatch.setattr("sys.stdin", stdin)
        return rowen("hook", event).out

    return answer


@pytest.fixture
def suggested(register):
    with publishing(register) as db:
        for at, (name, rule) in enumerate(RULES.items()):
            add_finding(db, name, 9 - at, title=rule, how_to_apply=rule, instructive=False)


def press(page, *keys):
    """The last key leads to another page."""
    for key in keys[:-1]:
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press(keys[-1])


def shown(page):
    return page.locator("#rule").inner_text()


def reword(page, text):
    page.keyboard.press("r")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)
    press(page, "Enter")


def test_suggestions_are_decided_to_an_end_and_undone(page, suggested, query, hook, accessible):
    page.goto("/")
    press(page, "j")
    assert (shown(page), page.url.endswith("/inbox?item=b")) == (RULES["b"], True)
    press(page, "k")
    assert "changelog" not in hook()
    press(page, "a")
    assert RULES["a"] in hook()
    assert RULES["a"] in page.get_by_role("status").inner_text()
    accessible(page)

    reword(page, "Ask, and use a branch.")
    assert "Ask, and use a branch." in hook()
    press(page, "d")
    assert query("SELECT id FROM misfiled") == [("c",)]
    press(page, "m", "Enter")
    assert query("SELECT tally FROM findings WHERE id IN ('a', 'd')") == [(9 + 6,)]
    press(page, "s")
    end = page.locator(".empty").inner_text()
    assert "1 accepted, 1 reworded, 1 dismissed, 1 merged, 1 skipped." in end
    assert query("SELECT finding_id FROM advice ORDER BY 1") == [("a",), ("b",)]

    for name in "edcba":
        press(page, "u")
        assert shown(page) == RULES[name]
    assert query("SELECT count(*) FROM suggestions") == [(5,)]
    assert (hook(), query("FROM decisions")) == ("", [])


def test_conflicts_returns_guards_and_shared_lessons(page, register, query, hook, accessible):
    kept = decisions.add(register, SHOP, "Use pnpm, not npm.")
    with publishing(register) as db:
        add_finding(db, "later", how_to_apply="Use npm, not pnpm.")
        db.execute(
            "UPDATE stored_occurrences SET occurred_at = ? + INTERVAL 1 MICROSECOND",
            [kept.created_at],
        )
        add_finding(db, "back", how_to_apply="Sort the imports.", tier="human-reviewed")
        add_finding(db, "push", how_to_apply="Do not push.")
        add_finding(db, "here", how_to_apply="Write short commit messages.")
        add_finding(db, "there", how_to_apply="Write short commit messages.", project=BLOG)
    with changing_findings(register, "harvest") as findings:
        findings.changed(findings.by_id["back"], "reopened", "it happened again")
    add_guards(register, SHOP, [Guard("push", "Do not push.", ("run ^git push",), then="block")])
    push = {"tool_name": "Bash", "tool_input": {"command": "git push"}}

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    page.goto("/inbox")
    groups = ["Conflicts", "Came back", "Guards to turn on", "Taught in several projects"]
    assert page.locator(".queue h2").all_inner_texts() == groups
    assert "Use npm" in hook()
    press(page, "a")
    assert "Use pnpm" in hook()

    press(page, "c")
    assert "Sort the imports." not in hook()
    press(page, "u")
    press(page, "a")
    assert "Sort the imports." in hook()

    accessible(page)
    press(page, "d")
    assert query("FROM guards") == []
    press(page, "u")
    assert hook("pre-tool", **push) == ""
    press(page, "a")
    assert query("SELECT finding_id, enabled FROM guards") == [("push", True)]
    assert "deny" in hook("pre-tool", **push)

    press(page, "d")
    with register.read() as db:
        assert needing_a_decision(db) == []
    assert "commit messages" in hook() and "commit messages" not in hook(cwd="/srv/new")
    press(page, "u")
    assert "commit messages" not in hook(cwd="/srv/new")
    press(page, "a")
    assert "commit messages" in hook(cwd="/srv/new")
    accessible(page)
    with register.read() as db:
        assert needing_a_decision(db) == []


def test_a_debrief_and_a_harvest_run_beside_a_page_that_goes_stale(
    page, suggested, register, home, query
):
    page.goto("/inbox")
    with register.read() as db:
        agenda = load_agenda(db)
    Debrief(register, Person("d", "q"), agenda).run()
    reword(page, "My own words.")
    assert "nothing was saved" in page.get_by_role("alert").inner_text()
    assert "My own words." in page.get_by_role("alert").inner_text()
    assert query("SELECT status, title FROM findings WHERE id = 'a'") == [("misfiled", RULES["a"])]

    # A decision waits for a harvest's commit, and new evidence does not make its page stale.
    with hold(home, "harvest", 0), page.expect_navigation(), publishing(register) as db:
        db.execute("UPDATE stored_occurrences SET finding_id = 'b' WHERE finding_id = 'e'")
        with page.expect_request("**/accept"):
            page.evaluate("setTimeout(() => document.querySelector('[data-key=a]').click())")
    assert query("SELECT tier, tally FROM findings WHERE id = 'b'") == [("human-reviewed", 8 + 5)]

    # The next decision gets the number of the undone one, and must not be undone in its place.
    undo(register)
    decisions.promote(register, "c")
    press(page, "u")
    assert "undone elsewhere" in page.get_by_role("alert").inner_text()
    assert query("SELECT finding_id FROM advice") == [("c",)]


def test_markup_in_a_transcript_stays_text(page, register):
    with publishing(register) as db:
        for name in "ab":
            words = dict.fromkeys(("title", "how_to_apply"), f"</textarea>`{MARKUP}`")
            add_finding(db, name, project=f'/srv/"><i>{name}', instructive=False, **words)
        db.execute("UPDATE stored_occurrences SET quote = ?", [MARKUP])
    page.goto("/inbox")
    assert MARKUP in page.locator(".scene").first.inner_text()
    press(page, "d")
    assert MARKUP in shown(page)
    assert (page.locator("main :is(img, script, i)").count(), page.title()) == (0, "Inbox · Rowen")


def test_forms_need_no_script_and_a_project_has_its_own_address(
    browser, server, suggested, register, query
):
    with publishing(register) as db:
        add_finding(db, "other", 20, project=BLOG, instructive=False)
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(server.access.sign_in_address)
        assert (page.url, shown(page)) == (f"{server.access.origin}/inbox", "Advice of other.")
        page.get_by_text("All projects ▾").click()
        page.get_by_role("link", name="shop 5", exact=True).click()
        page.get_by_role("button", name="Accept", exact=True).click()
        page.wait_for_url("**/inbox?project=%2Fsrv%2Fshop&item=b")
    assert query("SELECT finding_id FROM advice") == [("a",)]


def test_a_round_ends_though_others_wait_and_what_was_skipped_goes_last():
    sitting, waiting = Sitting(), [str(number) for number in range(2 * ROUND_SIZE)]
    first = sitting.round_of(None, waiting)
    assert first == waiting[:ROUND_SIZE]
    sitting.note(Step("skipped", "/inbox", "0"))
    for item in first[1:]:
        sitting.note(Step("accepted", "/inbox", item))
        waiting.remove(item)
        assert sitting.round_of(None, waiting[::-1]) == first
    sitting.end_round(None)
    assert sitting.round_of(None, waiting) == waiting[1:]


def test_a_finding_that_waits_again_after_a_decision_is_counted_and_can_be_reviewed(page, register):
    with publishing(register) as db:
        add_finding(db, "push", how_to_apply="Do not push.", instructive=False)
    page.goto("/inbox")
    press(page, "a")
    assert "more can wait" not in page.locator(".empty").inner_text()
    add_guards(register, SHOP, [Guard("push", "Do not push.", ("run ^git push",))])
    page.reload()
    assert "1 more can wait" in page.locator(".empty").inner_text()
    press(page, "n")
    assert page.locator(".queue h2").all_inner_texts() == ["Guards to turn on"]
    press(page, "s")
    assert "more can wait" not in page.locator(".empty").inner_text()


def test_each_empty_inbox_says_what_to_do(client, register):
    assert "Go to Harvest" in client.get("/inbox").text
    decisions.add(register, SHOP, RULES["a"])
    quiet = client.get("/inbox").text
    assert all(said in quiet for said in ("Nothing needs you", "would be told", "rowen init"))
    assert "No project has that name" in client.get("/inbox?project=shoop").text


def test_hooks_that_once_ran_do_not_count_as_installed(client, register, home):
    decisions.add(register, SHOP, "Use pnpm.")
    home.hooks_ran.mkdir(parents=True, exist_ok=True)
    (home.hooks_ran / "claude").touch()
    assert "rowen init" in client.get("/inbox").text


def test_a_rule_that_is_told_in_vain_waits_until_it_is_kept(page, demo, register):
    def ignored():
        with register.read() as db:
            return [one.id for need, one in needing_a_decision(db) if need == "ignored"]

    page.goto(f"/inbox?item={ignored()[0]}")
    assert "sessions that were told" in page.locator(".detail").inner_text()
    press(page, "a")
    assert ignored() == []


def test_a_guard_that_was_turned_off_is_not_offered_again_unless_that_is_undone(register, query):
    def needs():
        with register.read() as db:
            return [need for need, _ in needing_a_decision(db)]

    with publishing(register) as db:
        add_finding(db, "push", how_to_apply="Do not push.")
    [added] = add_guards(register, SHOP, [Guard("push", "Do not push.", ("run ^git push",))])
    on = turn_on(register, "push", SHOP)
    off = turn_off(register, "push", SHOP)
    assert needs() == []
    take_back(register, GuardChange(on, off))
    assert query("SELECT turned_on_at FROM guards") == [(on.turned_on_at,)]
    take_back(register, GuardChange(added.guard, on))
    assert needs() == ["guard"]
