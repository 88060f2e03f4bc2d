"""The list of projects, and a project's page."""

import json
import re
from datetime import date, datetime, timedelta

import pytest

from rowen import clock
from rowen.findings import decisions
from rowen.findings.publishing import refresh_active
from rowen.register import projects
from rowen.register.rows import insert
from rowen.register.runs import record_calls
from rowen.schemas.calls import ModelCall
from tests.support.effects import History
from tests.support.feeding import add_finding, add_sessions

SHOP = "/project?name=/srv/shop"


@pytest.fixture
def briefing(rowen_process):
    """What the real hook tells a session that starts in a folder."""

    def ask(folder, session="new"):
        message = json.dumps({"session_id": session, "cwd": str(folder), "source": "startup"})
        answer = rowen_process("hook", "session-start", input=message).out
        return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""

    return ask


def heading(client, address=SHOP):
    return re.search("What agents (.+) told", client.get(address).text)[1]


def test_a_rule_is_added_edited_made_to_hold_everywhere_and_stopped(
    page, accessible, register, query, briefing
):
    with register.commit() as db:
        add_sessions(db, 2, day=0)
        add_sessions(db, 1, day=5, project="/srv/blog")
    page.goto("/projects")
    assert page.locator("tbody a").all_inner_texts() == ["blog", "shop"]
    accessible(page)
    page.get_by_role("link", name="shop").click()

    page.get_by_text("Add a rule", exact=False).first.click()
    page.get_by_label("What should the agent always know?").fill("Use <b>pnpm</b>.")
    page.get_by_role("button", name="Add the rule").click()
    assert page.locator(".briefing a").inner_text() == "Use <b>pnpm‹/b>."
    assert page.locator("#told pre").text_content() == briefing("/srv/shop")

    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.locator(".briefing summary").click()
    accessible(page)
    page.locator(".briefing textarea").fill("Use pnpm, never npm.")
    page.get_by_role("button", name="Save").click()
    assert briefing("/srv/shop").endswith("- Use pnpm, never npm.")
    assert briefing("/srv/blog") == ""

    page.locator(".briefing summary").click()
    page.locator(".briefing").get_by_label("In every project").check()
    page.get_by_role("button", name="Save").click()
    assert query("SELECT project, how_to_apply FROM open") == [("*", "Use pnpm, never npm.")]
    page.goto("/project?name=/srv/blog")
    assert page.locator("#told pre").text_content() == briefing("/srv/blog") != ""

    page.locator(".briefing summary").click()
    page.get_by_role("button", name="Stop telling it anywhere").click()
    assert (page.locator(".briefing").count(), briefing("/srv/shop")) == (0, "")


def test_wins_spend_and_holdouts_are_shown(page, accessible, register):
    with register.commit() as db:
        history = History(db)
        history.sessions("p/a", 1, 40, told=True, holdout=0.5)
        history.sessions("p/a", 25, 40, told=False, holdout=0.5)
        history.finding("p/win", status="win", title="Bisect first")
        history.session("p/win", hit=True)
        history.effects()
        now, long_ago = clock.now(), clock.now() - timedelta(days=60)
        calls = [("paid", now, 0.25), ("paid", long_ago, 1.0), ("local", now, None)]
        record_calls(
            db,
            [
                ModelCall(str(number), "run", "teach", model, moment, 1.0, 900, 100, cost)
                for number, (model, moment, cost) in enumerate(calls)
            ],
        )
    page.goto("/project?name=p")
    page.get_by_role("link", name="Wins 1").click()
    assert "status=wins" in page.url
    assert page.locator(".found a").all_inner_texts() == ["Bisect first"]
    assert page.locator(".stats dd").all_inner_texts() == ["81", "1"]
    assert page.locator("#holdout b").all_inner_texts() == ["1 of 40", "25 of 40"]
    assert "Verdict: fewer" in page.locator("#holdout").inner_text()
    assert page.locator("#spend b").all_inner_texts() == ["Price unknown", "$1.25"]
    accessible(page)
    page.get_by_role("link", name="30 days").click()
    assert "status=wins&period=30d" in page.url
    assert page.locator("#spend b").all_inner_texts() == ["Price unknown", "$0.25"]
    with register.commit() as db:
        db.execute("DELETE FROM deliveries WHERE session_id = 's1'")
    page.goto("/projects")
    assert page.locator("#holdout b").all_inner_texts() == ["0 of 39", "25 of 40"]


def test_it_would_be_told_until_hooks_are_installed_and_have_told(
    client, register, rowen, briefing, configure, tmp_path, no_agents_on_path
):
    folder, address = tmp_path / "shop", f"/project?name={tmp_path}/shop"
    folder.mkdir()
    with register.commit() as db:
        add_sessions(db, 1, day=0, project=str(folder))
    decisions.add(register, str(folder), "Use pnpm.")
    decisions.add(register, "/srv/shop", "Use uv.")
    assert briefing("/srv/shop")
    assert heading(client) == "would be"

    assert (
        rowen("init", "--yes", "--no-mcp", "--settings", folder / ".claude/settings.json")[0] == 0
    )
    assert "have told no session here yet" in client.get(address).text
    assert briefing(folder, "another")
    assert (heading(client, address), heading(client)) == ("are", "would be")
    refresh_active(register)  # The hook's logs are now in the register.
    assert heading(client, address) == "are"

    configure(f"[projects]\nexclude = ['{folder}']")
    assert briefing(folder) == ""
    assert "[rowen briefing]" not in client.get(address).text


def test_only_what_fits_the_budget_is_shown_and_long_lists_have_pages(client, register, configure):
    with register.commit() as db:
        for number in range(60):
            add_finding(db, f"f{number:02}", sessions=2 + (number == 7))
    refresh_active(register)
    configure("[feed]\ntokens = 26")
    first, last = client.get(SHOP).text, client.get(f"{SHOP}&offset=900").text
    assert re.findall(r"\n- Advice of (\w+)", first) == ["f07", "f00"]
    assert (first.count("Would be told"), "25 of 26 tokens" in first) == (2, True)
    titles = [re.findall(r">Title of (\w+)<", text) for text in (first, last)]
    assert (titles[0][:2], len(titles[0]), len({*titles[0], *titles[1]})) == (
        ["f07", "f00"],
        50,
        60,
    )


def test_figures_follow_the_filter_and_leave_out_what_was_dismissed(register):
    with register.commit() as db:
        for day in (1, 8, 22):
            add_sessions(db, 1, day)
        add_sessions(db, 1, 23, lineage="/srv/shop/22/0")
        add_sessions(db, 1, 9, project="/srv/blog")
        for name, columns, days in [
            ("rule", {}, (1, 8, 22, 23)),
            ("done", {"status": "closed"}, (1, 8)),
            ("noise", {"status": "misfiled"}, (1, 8, 22)),
            ("error", {"kind": "friction"}, (1, 8)),
            ("shared", {"project": "*"}, (1,)),
        ]:
            add_finding(db, name, sessions=0, **columns)
            insert(db, "stored_occurrences", [seen(name, "shop", day) for day in days])
        insert(db, "stored_occurrences", [seen("shared", "blog", 9)])

        def figures(status, since=None):
            found = projects.load_figures(db, projects.Scope("/srv/shop", status, since))
            return found.sessions, found.sessions_hit, [count for _, count in found.weeks]

        assert figures("all") == (3, 3, [0, 2, 0, 1])
        assert figures("closed") == (3, 2, [0, 1, 0, 0])
        assert figures("dismissed") == (3, 0, [0, 0, 0, 0])
        assert figures("open", datetime(2026, 3, 17)) == (1, 1, [0, 1])
        recent = projects.Scope("/srv/shop", "all", datetime(2026, 3, 17))
        assert projects.load_figures(db, recent).weeks[0][0] == date(2026, 3, 16)
        assert list(projects.count_by_status(db, recent).values()) == [1, 1, 0, 0, 0, 1]
        activity = projects.project_activity(db, None)
        assert [(one.project, one.sessions, one.repeats) for one in activity] == [
            ("/srv/shop", 3, 3),
            ("/srv/blog", 1, 1),
        ]


def seen(finding_id, project, day):
    session, moment = f"/srv/{project}/{day}/0", datetime(2026, 3, 1 + day)
    return {"finding_id": finding_id, "key": session, "session_id": session, "occurred_at": moment}


def test_an_empty_home_and_a_bad_address_say_what_to_do(client):
    assert "No projects yet" in client.get("/projects").text
    assert "Add a rule" in client.get("/project?name=*").text
    for address, code, words in [
        ("/project?name=it's", 404, "knows no project"),
        ("/project?name=*&status=odd", 400, "one of all, open, suggested"),
        ("/projects?period=soon", 400, "one of 7d"),
        ("/projects?offset=two", 400, "must be a number"),
    ]:
        answer = client.get(address)
        assert (answer.status_code, words in answer.text) == (code, True)


def test_a_damaged_export_is_explained_and_a_decision_mends_it(client, register, home):
    decisions.add(register, "/srv/shop", "Use uv.")
    home.advice.write_text("{oops")
    assert "is damaged" in client.get(SHOP).text
    added = client.post("/rules", data={"project": "/srv/shop", "text": "Be brief.", "next": SHOP})
    assert (added.status_code, "Use uv." in added.text) == (200, True)


def test_the_teams_rules_are_shown_and_one_that_it_retracted_is_not(
    client, register, rowen, tmp_path
):
    folder = tmp_path.resolve() / "shop"
    rules = folder / ".rowen/rules.toml"
    rules.parent.mkdir(parents=True)
    with register.commit() as db:
        add_sessions(db, 1, day=0, project=str(folder))
    assert rowen("add", "Never use npm.", "--project", folder).code == 0
    rules.write_text(
        "[[rule]]\ntext = 'Sign each tag.'\n[[rule]]\ntext = 'Never use npm.'\nretracted = true\n"
    )

    def told():
        page = client.get("/project", params={"name": str(folder)}).text
        return page[page.index('id="told"') : page.index('id="findings"')]

    assert "Sign each tag." in told() and "npm" not in told() and "/findings/" not in told()
    rules.write_text("[[rule")
    assert "not valid TOML" in told() and "Never use npm." in told()
