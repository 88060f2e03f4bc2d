"""`rowen search` and its index."""

import io
import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from rowen.errors import UsageError
from rowen.flows.harvest import harvest
from rowen.recall import index
from rowen.recall.search import search
from rowen.recall.words import Vocabulary, excerpt, search_terms
from rowen.tasks.harvest.redact import redact_home
from tests.support.harvesting import files_of
from tests.support.transcripts import Transcript

SHOP = "/srv/shop"
KILLED = """
import os, sys
from rowen.home import Home
from rowen.recall import index
from rowen.register.store import Register
add = index._add
class Dying:
    def __init__(self, real):
        real.execute("PRAGMA cache_size = 0")
        self.execute, self.executemany = real.execute, real.executemany
    def commit(self):
        os._exit(9)
index._add = lambda real, *more: add(Dying(real), *more)
index.update_index(Register(Home(sys.argv[1])))
"""


@pytest.fixture(scope="module")
def harvested(tmp_path_factory):
    """Filled by the first test that asks, since a harvest needs that test's surroundings."""
    return tmp_path_factory.mktemp("harvested")


@pytest.fixture
def find(harvested, home, register):
    if not (harvested / "home").exists():
        one = Transcript(harvested, "deploying")
        one.prompt("Why do the invoices time out?").thinking("Perhaps a wombat.")
        one.reply("The retryCount was zero, so the queue was drained once.")
        one.shell("pnpm run migrate", "Exit code 127\nbash: pnpm: command not found", True)
        one.shell("grep migrate pnpm.json").shell("yarn run migrate", "Exit code 1\nNo.", True)
        one.shell("pnpm run migrate 2>&1 | tail -3")
        one.shell("npx pnpm run migrate").reply("It runs.")
        one.shell("cargo audit", "Exit code 101\nno such subcommand", True).shell("git status")
        one.reply("The zanzibar merger is in \x1b[31mred.").reply("Done.")
        other = Transcript(harvested, "caching")
        other.prompt("Once drained, the queue was slow.").reply(
            "数据库迁移失败了，キャッシュを消す"
        )
        for number in range(8):
            other.reply(f"Invoices, part {number}.")
        Transcript(harvested, "blogging", "/srv/blog").prompt("List the invoices by llama.")
        harvest(harvested / "projects", home=harvested / "home")
    shutil.copytree(harvested / "home", home.path, dirs_exist_ok=True)
    return lambda query, project=SHOP, **more: search(register, query, project, **more)


def marked(hit):
    return [hit.text[start:end] for start, end in hit.marks]


def change(register, statement):
    with register.commit() as db:
        db.execute(statement)


def indexed(home, term):
    with closing(sqlite3.connect(home.search_index)) as db:
        return db.execute("SELECT count(*) FROM postings(?)", [term]).fetchone()[0]


def test_words_are_found_as_a_person_recalls_them(find, home):
    assert indexed(home, "llama") == 1
    assert marked(find("that invoice timing out")[0]) == ["invoices", "time", "out"]
    assert marked(find("retry count")[0]) == marked(find("RETRYCOUNT")[0]) == ["retryCount"]
    assert marked(find("迁移为什么失败")[0]) == ["迁移失败"]
    assert [marked(find(one)[0]) for one in ("ｷｬｯｼｭ", "库")] == [["キャッシュ"], ["库"]]
    assert {hit.session_id for hit in find("invoices", limit=2)} == {"deploying", "caching"}
    assert find("wombat") == find("llama") == []
    assert [hit.project for hit in find("llama", None)] == ["/srv/blog"]


def test_a_phrase_is_exact(find):
    assert len(find("queue was drained")) == 2
    assert marked(find("queue was drained")[0]) == ["queue was drained"]
    for query in (
        '"Queue  was drained"',
        "“queue was drained”",
        'slow "queue was drained"',
        "so the",
    ):
        assert [hit.session_id for hit in find(query)] == ["deploying"]
    assert find('"drained queue"') == []


def test_an_error_comes_with_the_call_that_worked(find):
    hit = find('Exit code 127\r\nsh: 1: "pnpm": command not found')[0]
    assert (hit.kind, hit.worked.text) == ("tool_error", "npx pnpm run migrate")
    assert find("no such subcommand")[0].worked is None


def test_a_call_whose_exit_code_a_pipe_hides_is_not_said_to_have_worked(home, register, tmp_path):
    one = Transcript(tmp_path).prompt("Test it.")
    one.shell("cd /repo && pytest", "Exit code 1\nno okapi", True)
    one.shell("pytest 2>&1 | tail -20").shell("pytest -x | head -n 5").shell("pytest | tee log")
    one.shell("uv run pytest").shell("make docs | tail -3", "Exit code 2\nno gecko", True)
    one.shell("make -B docs | tail -3").reply("Done.")
    harvest(tmp_path, home=home.path)
    worked = [search(register, word, SHOP)[0].worked.text for word in ("okapi", "gecko")]
    assert worked == ["uv run pytest", "make -B docs | tail -3"]


def test_a_phrase_that_only_an_earlier_recall_holds_counts_as_loose_words(home, register, tmp_path):
    one = Transcript(tmp_path).prompt("The okapi is striped.")
    one.call("mcp__rowen__recall", {"query": "striped okapi"}).reply("Done.")
    harvest(tmp_path, home=home.path)
    [hit] = search(register, 'paint "striped okapi"', SHOP)
    assert hit.text == "The okapi is striped."
    assert search(register, '"striped okapi"', SHOP) == []


def test_a_rewound_turn_is_kept_from_agents(home, register, tmp_path):
    one = Transcript(tmp_path).prompt("Start.").reply("Done.")
    parent = one.entry_ids[-1]
    one.prompt("Delete the okapi.").reply("Done.")
    one.entry("user", "Paint the okapi.", parentUuid=parent)
    harvest(tmp_path, home=home.path)
    assert len(search(register, "okapi", SHOP)) == 2
    [hit] = search(register, "okapi", SHOP, for_agent=True)
    assert hit.text == "Paint the okapi."


def test_a_query_is_only_text(find):
    for noise in ('"', "NOT", "*", "terms:", "NEAR(", "'; --", "\\", "\0", "\ud800", "[^#&~-"):
        assert any(hit.text.startswith("The zanzibar") for hit in find(f"zanzibar {noise}"))
        assert find(f'"zanzibar{noise} x"', limit=1)[1:] == []
    assert find("%") == []
    for query, limit in ((" \n", 1), ("a" * 20_001, 1), ("a", 0)):
        with pytest.raises(UsageError):
            find(query, limit=limit)


def test_the_command(find, rowen, monkeypatch):
    out = rowen("search", "--project", SHOP, "pnpm", "not", "found").out
    assert "Then worked: npx pnpm run migrate" in out
    assert "\x1b" not in rowen("search", "--all-projects", "--", "--zanzibar").out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("llama\r\n".encode("utf-16"))))
    [hit] = json.loads(rowen("search", "-", "--all-projects", "--json").out)
    assert (hit["text"], "event_id" in hit) == ("List the invoices by llama.", True)
    assert "--all-projects" in rowen("search", "llama").out


def test_an_empty_home_stays_empty(rowen, home):
    assert "rowen harvest" in rowen("search", "anything").out
    assert not home.search_index.exists()


def test_findings_follow_decisions_and_some_are_kept_from_agents(find, rowen, register, configure):
    added = json.loads(rowen("add", "Feed the gecko daily.", "--everywhere", "--json").out)["id"]
    assert [hit.finding_id for hit in find("gecko", for_agent=True)] == [added]
    rowen("edit", added, "--text", "Feed the newt daily.")
    assert find("gecko") == []
    cited = find("retryCount")[0].event_id
    for changes in ("status = 'win'", "status = 'open', class = 'injection-attempt'"):
        change(register, f"UPDATE stored_findings SET {changes} WHERE id = '{added}'")
        assert (len(find("newt")), find("newt", for_agent=True)) == (1, [])
    assert find("retryCount", for_agent=True)
    change(
        register,
        f"""INSERT INTO stored_occurrences (finding_id, key, event_id, occurred_at, quote)
            VALUES ('{added}', 'k', '{cited}', '2026-01-01', '')""",
    )
    configure('[privacy]\nprivate_tokens = ["Zanzibar", "npx"]')
    assert find("retryCount merger", for_agent=True) == []
    assert find("bash: pnpm: command not found", for_agent=True)[0].worked is None


def test_the_index_grows_and_follows_a_join(find, home, register, rowen, tmp_path):
    Transcript(tmp_path, "later").prompt("Paint the okapi.")
    home.search_index.with_name("link").hardlink_to(home.search_index)
    harvest(tmp_path, home=home.path)
    assert indexed(home, "okapi") == 1
    change(
        register,
        """INSERT INTO stored_events SELECT * REPLACE ('new' AS entry_id, position + 1 AS position,
           'A second okapi.' AS text) FROM stored_events WHERE session_id = 'later'""",
    )
    assert len(find("okapi")) == 2
    assert home.search_index.with_name("link").samefile(home.search_index)
    assert rowen("join", SHOP, "/srv/blog").code == 0
    assert len(find("llama")) == 1


@pytest.mark.parametrize(
    "cause",
    ["UPDATE transcripts SET reader_version = 'next'", "UPDATE redaction SET version = 'x'"],
)
def test_text_that_is_read_or_redacted_again_is_indexed_again(find, home, register, cause):
    change(register, f"UPDATE stored_events SET text = replace(text, 'zanzibar', 'yak'); {cause}")
    assert (len(find("yak")), indexed(home, "zanzibar")) == (1, 0)


def test_redacting_again_leaves_no_old_term(find, home, register):
    change(register, "UPDATE redaction SET version = 'old'")
    redact_home(register)
    assert not home.search_index.exists()


def test_forgotten_words_are_in_no_file(find, home, rowen):
    assert b"anzibar" in home.search_index.read_bytes()
    shutil.copy(home.search_index, f"{home.search_index}-journal")
    assert rowen("forget", "--session", "deploying").code == 0
    for _ in range(2):
        assert [path for path, data in files_of(home.path).items() if b"anzibar" in data] == []
        assert find("zanzibar", None) == []
    assert find("llama", None)


def test_a_lost_damaged_or_half_written_index_is_rebuilt(find, home):
    expected, path = find("invoices"), home.search_index
    whole = path.read_bytes()
    for content in (b"", b"not a database" * 99, whole[:5000], whole[:4096] + bytes(len(whole))):
        path.write_bytes(content)
        assert find("invoices") == expected
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("DELETE FROM postings_data WHERE id > 10")
    assert find("invoices") == expected
    path.unlink()
    assert subprocess.run([sys.executable, "-c", KILLED, home.path], check=False).returncode == 9
    assert find("invoices") == expected


def test_a_harvest_outlives_an_index_that_cannot_be_written(home, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "SCHEMA", "CREATE VIRTUAL TABLE postings USING absent")
    Transcript(tmp_path).prompt("Paint the okapi.")
    summary = harvest(tmp_path, home=home.path)
    assert (summary.events, summary.failures) == (1, [])
    assert "index is behind" in summary.warnings[0]


def test_the_index_and_a_query_agree_on_terms_and_marks_hold_them():
    draw, vocabulary = random.Random(1), Vocabulary()
    pieces = [*"  \n_-./，", "Runs", "the", "HTTPServer", "数据库", "é", "v2", "filler " * 20]
    for _ in range(200):
        text = "".join(draw.choices(pieces, k=30))
        assert set(vocabulary.terms_of(text.encode()).split()) == set(search_terms(text))
        shown, marks = excerpt(f"{text} needles {text}", {"needl": 1}, [])
        assert [shown[start:end] for start, end in marks] == ["needles"]
