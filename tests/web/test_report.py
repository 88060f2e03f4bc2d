"""The report, in a real browser."""

import re
import shlex

import pytest

from rowen.cli.main import command_parser
from rowen.clock import NAIVE_EPOCH
from rowen.findings.decisions import misfile
from rowen.register.reports import session_summaries
from rowen.web.report import render_report
from tests.support.feeding import START, add_finding, add_sessions
from tests.support.harvesting import script
from tests.support.publishing import publishing
from tests.support.transcripts import Transcript

MARKUP = "</blockquote><img src=x onerror=\"document.title='run'\"><script>alert(1)</script>"


@pytest.fixture
def opened(browser, rowen, tmp_path):
    """Open the report. It must load nothing but itself, and log no error."""
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url.partition("?")[0]))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    out = tmp_path / "report.html"

    def open_report(*arguments):
        result = rowen("report", "--out", out, *arguments)
        assert result.code == 0, result.err
        page.goto(out.as_uri())
        return page

    yield open_report
    page.close()
    assert (set(requests), errors) == ({out.as_uri()}, [])


def titles(page, section="main"):
    return page.locator(f"{section} .finding:visible strong").all_inner_texts()


def test_the_demo_shows_its_story_and_keeps_filters_in_the_address(opened, demo, query, accessible):
    page = opened()
    everything = titles(page)
    [(own,)] = query("SELECT count(*) FROM findings WHERE project = 'storefront'")
    assert (len(titles(page, "#closed")), len(titles(page, "#dismissed"))) == (1, 1)
    assert page.locator(".finding .tag", has_text="Came back").count() == 1
    assert "python" in page.locator("#effects tr", has_text="Stopped").first.inner_text()
    assert "applied migration" in page.locator(".timeline blockquote").first.inner_text()
    assert page.locator(".overview:visible rect").count() > 20
    assert "Told to the agent" in page.locator(".overview:visible").inner_text()

    page.get_by_label("Search").fill("NOT FOUND  python PATH")
    assert titles(page) == ["python is run but is not on the PATH"]
    page.locator(".finding:visible summary").click()
    scene = page.locator(".scene:visible").first
    assert "command not found" in scene.locator(".quoted").inner_text()
    assert "python" in scene.locator(".is-tool_call:has(+ .quoted)").inner_text()
    accessible(page)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 380, "height": 700})
    accessible(page)

    page.get_by_label("Search").fill("")
    page.get_by_label("Project").select_option(label="storefront")
    assert (len(titles(page)), page.locator(".overview:visible").count()) == (own, 1)
    page.get_by_label("State").select_option("told")
    assert page.url.endswith("?project=storefront&state=told")
    page.goto(page.url)
    assert len(titles(page)) == 1 == int(page.locator(".overview:visible dd").nth(1).inner_text())
    page.get_by_label("Kind").select_option("friction")
    assert (titles(page), page.get_by_text("No finding matches").is_visible()) == ([], True)
    assert page.locator("#told h2 .number").inner_text().startswith("0 of ")

    assert len(titles(opened("--project", "storefront"))) == own < len(everything)
    assert "bookshop" not in page.content()


def test_it_ranks_as_rowen_does_and_its_commands_work(opened, register, rowen):
    with publishing(register) as db:
        add_finding(db, "often", sessions=5)
        add_finding(db, "seldom", sessions=2)
        add_finding(db, "bare", sessions=0)
        add_finding(db, "won", status="win", kind="process-win")
    page = opened()
    assert titles(page) == [f"Title of {name}" for name in ("often", "seldom", "bare", "won")]
    assert (titles(page, "#suggested"), titles(page, "#win")) == (
        ["Title of bare"],
        ["Title of won"],
    )
    assert page.locator("#told h2").inner_text() == "Would be told 2"
    assert "Told to the agent" not in page.content()

    page.goto(f"{page.url}#finding-seldom")
    page.locator("#finding-seldom[open]").wait_for()
    commands = page.locator(".commands code:visible").all_inner_texts()
    for verb in ("promote", "show"):
        [command] = [one for one in commands if verb in one]
        assert rowen(*shlex.split(command)[1:]).code == 0
    for _, name, *arguments in map(shlex.split, commands):
        command_parser(name).parse_args(arguments)
    assert titles(opened(), "#told") == ["Title of seldom", "Title of often"]


def test_markup_stays_text_and_private_names_stay_out(opened, rowen, configure, tmp_path):
    for name in ("a", "b"):
        session = Transcript(tmp_path, name, f"/home/someone/{MARKUP[13:20]}").prompt("Go.")
        session.reply("It is in .claude/projects/-home-someone-shop.")
        # A scene cuts so long a reply in the middle of the token.
        session.reply("moon-shot " * 60 + "x").prompt(f"Never write `{MARKUP}` again.").compaction(
            "Work."
        )
        session.prompt("From now on, do not mention moon-shot.")
    rowen("harvest", tmp_path)
    configure('[privacy]\nprivate_tokens = ["moon-shot"]')
    page = opened()
    assert MARKUP in page.locator(".finding .quoted", has_text="Never").first.text_content()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.title() == "Rowen report"
    assert [word for word in ("someone", "moon", "-shot") if word in page.content()] == []


def test_the_public_corpus_fits_a_phone(opened, rowen, query, shared, model):
    model.script = script()
    rowen("harvest", shared / "corpus/claude")
    rowen("harvest", shared / "corpus/gemini", "--model", model.spec)
    page = opened()
    assert [(len(titles(page)),)] == query("SELECT count(*) FROM findings")
    assert page.locator(".timeline line.compaction").count() > 5
    assert "unknown" in page.locator("#spend tr", has_text=model.spec).first.inner_text()
    assert page.locator("#coverage tr", has_text="gemini").inner_text().count("100%") == 2
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_nothing_to_report_is_a_clear_error(rowen, register):
    assert "register is empty" in rowen("report").err
    with publishing(register) as db:
        add_finding(db, "it")
    assert "nothing of a project called blog" in rowen("report", "--project", "blog").err
    assert rowen("report").code == 0
    assert "Title of it" in register.home.report.read_text()


def test_past_the_cap_the_page_says_what_it_leaves_out(register, home, monkeypatch):
    monkeypatch.setattr("rowen.web.report.MAX_CARDS", 2)
    home.create()
    with publishing(register) as db:
        for cause in "abc":
            add_finding(db, id=cause, cause=cause)
    html = render_report(home)
    assert "shows 2 of 3 findings" in html
    assert "<dt>Would be told</dt><dd>3</dd>" in html


def test_an_undated_session_does_not_stretch_the_trends(register, home):
    home.create()
    with publishing(register) as db:
        add_finding(db, "dated")
        add_finding(db, "undated", day=-(START - NAIVE_EPOCH).days)
        add_sessions(db, 1, day=-(START - NAIVE_EPOCH).days)
    assert re.findall(r"Times seen each (\w+)", render_report(home)) == ["day"]


def test_a_dismissed_finding_leaves_the_figures(demo, register, query):
    def failed_steps():
        with register.read() as db:
            return sum(one.friction for one in session_summaries(db, None))

    [(noise, tally)] = query(
        "SELECT id, tally FROM findings WHERE title LIKE '%python%not on the PATH'"
    )
    before = failed_steps()
    misfile(register, noise, "noise")
    assert failed_steps() == before - tally
