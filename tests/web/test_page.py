"""The report, in a real browser."""

import os
import shutil

import pytest

from rowen.web.page import render_report
from tests.support.demo import copy_demo
from tests.support.feeding import add_finding
from tests.support.harvesting import script
from tests.support.publishing import publishing
from tests.support.transcripts import Transcript

MARKUP = "</blockquote><img src=x onerror=\"document.title='run'\"><script>alert(1)</script>"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium on PATH: run .ci/install system")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet, env=dict(os.environ))


@pytest.fixture
def opened(browser, rowen, tmp_path):
    """Open the report. It must load nothing but itself, and log no error."""
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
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


def titles(page, section="#register"):
    return page.locator(f"{section} .finding:visible strong").all_inner_texts()


def test_the_demo_shows_its_story_and_can_be_searched(opened, home, query, tmp_path_factory):
    copy_demo(tmp_path_factory, home.path)
    page = opened()
    everything = titles(page)
    [(own,)] = query("SELECT count(*) FROM findings WHERE project = 'storefront'")
    assert (len(titles(page, "#closed")), len(titles(page, "#misfiled"))) == (1, 1)
    assert page.locator("#open .tag", has_text="re-opened").count() == 1
    assert "python" in page.locator("#effects tr", has_text="stopped").first.inner_text()
    assert "applied migration" in page.locator(".timeline blockquote").first.inner_text()
    assert page.locator("#friction figure:visible rect").count() > 20

    page.get_by_label("Search").fill("NOT FOUND  python")
    assert titles(page) == ["python is run but is not on the PATH"]
    page.locator(".finding:visible summary").click()
    assert "command not found" in page.locator(".finding blockquote:visible").first.inner_text()
    page.get_by_label("Search").fill("")
    page.get_by_label("Project").select_option(label="storefront")
    assert (len(titles(page)), page.locator("#friction figure:visible").count()) == (own, 1)
    page.get_by_label("Told to the agent").check()
    assert len(titles(page)) == 1
    page.get_by_label("Class").select_option("friction")
    assert titles(page) == []
    assert page.locator("#open output").inner_text().startswith("0 of ")

    assert len(titles(opened("--project", "storefront"))) == own < len(everything)
    assert "bookshop" not in page.content()


def test_markup_stays_text_and_private_names_stay_out(opened, rowen, configure, tmp_path):
    for name in ("a", "b"):
        session = Transcript(tmp_path, name, f"/home/someone/{MARKUP[13:20]}").prompt("Go.")
        session.reply("Done.").prompt(f"Never write `{MARKUP}` again.").compaction("Work.")
        session.prompt("From now on, do not mention moon-shot.")
    rowen("harvest", tmp_path)
    configure('[privacy]\nprivate_tokens = ["moon-shot"]')
    page = opened()
    assert MARKUP in page.locator(".finding blockquote", has_text="Never").first.text_content()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.title() == "Rowen report"
    assert [word for word in ("someone", "moon-shot") if word in page.content()] == []


def test_findings_with_no_sessions_and_wins_are_shown(opened, register):
    with publishing(register) as db:
        add_finding(db, "bare", sessions=0)
        add_finding(db, "won", status="win", kind="process-win")
    page = opened()
    assert (titles(page, "#open"), titles(page, "#win")) == (["Title of bare"], ["Title of won"])


def test_the_public_corpus_in_light_dark_and_narrow(opened, rowen, query, shared, model):
    model.script = script()
    rowen("harvest", shared / "corpus/claude")
    rowen("harvest", shared / "corpus/gemini", "--model", model.spec)
    page = opened()
    assert [(len(titles(page)),)] == query("SELECT count(*) FROM findings")
    assert page.locator(".timeline line.compaction").count() > 5
    assert "unknown" in page.locator("#spend tr", has_text=model.spec).first.inner_text()
    assert page.locator("#coverage tr", has_text="gemini").inner_text().count("100%") == 2

    def background(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert background("light") != background("dark")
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
    monkeypatch.setattr("rowen.web.page.MAX_CARDS", 2)
    home.create()
    with publishing(register) as db:
        for cause in "abc":
            add_finding(db, id=cause, cause=cause)
    html = render_report(home)
    assert "shows 2 of 3 findings" in html
    assert "<dt>open findings</dt><dd>3</dd>" in html
