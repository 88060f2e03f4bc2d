"""`rowen forget`."""

import json

import pytest

from rowen import clock
from rowen.feed.setup import is_server_refused, note_server_wish
from rowen.register.forgetting import Target, delete_marked, mark_for_deletion
from rowen.register.rows import insert
from rowen.register.selection import add_opposites
from tests.support.feeding import add_sessions
from tests.support.harvesting import dump, files_of, noticing, script
from tests.support.publishing import publishing
from tests.support.transcripts import Transcript

PRIVATE = "Never mention the zanzibar merger"


@pytest.fixture
def harvest(rowen, model, tmp_path):
    model.script = script(noticing(PRIVATE))
    return lambda *more: rowen("harvest", tmp_path, "--model", model.spec, *more)


@pytest.fixture
def old(harvest, tmp_path):
    """A harvested session to forget, beside a later one of another project."""
    transcript = Transcript(tmp_path, "old-session", "/srv/shop", "2026-01-05T10:00")
    transcript.prompt("Write the notes.").reply("Done.").prompt(PRIVATE)
    transcript.compaction("Notes are written.").missing_program("zanzibar")
    Transcript(tmp_path, "new-session", "/srv/blog").prompt("Tidy up.")
    assert harvest().code == 0
    return transcript


@pytest.fixture
def stored(register):
    """Two sessions, put straight into the register."""
    with publishing(register) as db:
        add_sessions(db, 2, day=0)


def tables_with(word, query):
    names = query("SELECT table_name FROM duckdb_tables() WHERE NOT temporary")
    return [name for (name,) in names if word in str(query(f'FROM "{name}"'))]


@pytest.mark.parametrize(
    "what", [("--session", "old"), ("--project", "/srv/shop"), ("--before", "2026-02-01")]
)
def test_nothing_is_left_and_nothing_comes_back(rowen, harvest, query, old, home, tmp_path, what):
    home.backups.mkdir()
    (home.backups / "register-schema-1.duckdb").write_bytes(home.register.read_bytes())
    assert tables_with("zanzibar", query)
    result = rowen("forget", *what)
    assert (result.code, "1 session" in result.out) == (0, True)
    assert not home.backups.exists()

    fork = Transcript(tmp_path, "fork", "/srv/shop")
    fork.path.write_text(old.path.read_text().replace("old-session", "fork"))
    old.path.write_text("\n" + old.path.read_text())
    for more in ([], ["--since", "2025-01-01"]):
        assert tables_with("zanzibar", query) == []
        assert [path for path, data in files_of(home.path).items() if b"zanzibar" in data] == []
        assert harvest(*more).code == 0
    assert query("SELECT text FROM events") == [("Tidy up.",)]


def test_a_forgotten_session_that_grows_stays_forgotten(rowen, harvest, query, old):
    rowen("forget", "--session", "old-session")
    old.prompt("More on zanzibar.")
    assert harvest().code == 0
    assert tables_with("zanzibar", query) == []


def test_a_finding_with_other_evidence_stays(rowen, query, tmp_path):
    for name in ("s1", "s2", "s3"):
        Transcript(tmp_path, name).missing_program("pnpm")
    rowen("harvest", tmp_path)
    rowen("forget", "--session", "s1")
    assert query("SELECT tally, sessions FROM active_issues") == [(2, 2)]


def test_a_date_cuts_through_a_session(rowen, harvest, query, old):
    rowen("forget", "--before", "2026-01-05T10:00:35")
    old.prompt("Carry on.")
    assert harvest().code == 0
    assert query("SELECT text FROM events WHERE kind = 'prompt' ORDER BY occurred_at") == [
        ("Carry on.",),
        ("Tidy up.",),
    ]
    assert "0 sessions" in harvest().out


def test_a_dry_run_counts_and_keeps(rowen, stored, home):
    before = dump(home.path)
    assert (
        "Would forget 1 session" in rowen("forget", "--session", "/srv/shop/0/1", "--dry-run").out
    )
    assert dump(home.path) == before


@pytest.mark.parametrize(
    ("what", "cause"),
    [
        (("--session", "none"), "No session"),
        (("--session", ""), "name one"),
        (("--project", "nowhere"), "nowhere"),
        (("--before", "someday"), "someday"),
    ],
)
def test_a_bad_selection_is_refused(rowen, what, cause):
    result = rowen("forget", *what)
    assert (result.code != 0, cause in result.err) == (True, True)


def test_a_date_in_the_future_does_not_keep_out_later_work(rowen, harvest, query, old, tmp_path):
    rowen("forget", "--before", "2999-01-01")
    Transcript(tmp_path, "later", start=clock.now().isoformat()).prompt("New work.")
    harvest()
    assert query("SELECT text FROM events") == [("New work.",)]


def test_forgotten_events_do_not_wait_for_a_model(rowen, harvest, tmp_path):
    transcript = Transcript(tmp_path).prompt("In March.")
    transcript.moment = transcript.moment.replace(month=6)
    transcript.prompt("In June.")
    rowen("harvest", tmp_path)
    rowen("forget", "--before", "2026-05-01")
    assert json.loads(harvest("--json").out)["events_left"] == 0


def test_an_age_that_could_be_months_is_refused(rowen, query, stored):
    assert rowen("forget", "--before", "6m").code == 2
    assert query("SELECT count(*) FROM sessions") == [(2,)]


def test_a_refusal_of_the_mcp_server_stays(rowen, stored, home):
    note_server_wish(home, "codex", is_wanted=False)
    assert rowen("forget", "--session", "/srv/shop/0/1").code == 0
    assert is_server_refused(home, "codex")


def test_neither_half_of_a_pair_of_opposites_stays(rowen, stored, register, query):
    with register.commit() as db:
        db.execute("INSERT INTO withdrawn_findings VALUES ('gone', '/srv/shop')")
        add_opposites(db, "gone", "kept")
    assert rowen("forget", "--project", "/srv/shop").code == 0
    assert query("FROM opposites") == []


def test_a_rule_that_stays_no_longer_quotes_its_forgotten_rival(register, stored):
    with register.commit() as db:
        db.execute(
            """INSERT INTO history BY NAME SELECT 'rule' AS finding_id, now() AS changed_at,
               'person' AS actor, 'kept' AS change, unnest(?) AS reason""",
            [["gone came later, and says: “zanzibar”", "other says the opposite: “tabs”"]],
        )
        target = Target(project="/srv/shop")
        mark_for_deletion(db, target)
        delete_marked(db, target, {"gone"}, clock.now())
        reasons = str(db.execute("SELECT reason FROM history").fetchall())
    assert ("zanzibar" in reasons, "tabs" in reasons) == (False, True)


def test_evolves_decisions_go_with_a_project_that_is_named_after_its_remote(
    rowen, stored, register, query
):
    with register.commit() as db:
        db.execute("UPDATE sessions SET project = 'example.org/shop', directory = '/srv/shop'")
        proposal = dict.fromkeys(("run_id", "pattern", "operation", "target", "text"), "")
        proposal |= {"decided_at": clock.now(), "evidence": [""], "risk": "", "confidence": 1}
        proposal |= {"decision": "rejected", "reason": "", "effect": ""}
        insert(db, "evolve_decisions", (proposal | {"project": p} for p in ("/srv/shop", "/srv/b")))
    assert rowen("forget", "--project", "example.org/shop").code == 0
    assert query("SELECT project FROM evolve_decisions") == [("/srv/b",)]


def test_an_imported_session_has_no_quote_and_can_be_forgotten(rowen, query, tmp_path):
    seen = [{"session_id": "theirs", "quote": PRIVATE}, {"session_id": "other"}]
    file = tmp_path / "findings.json"
    file.write_text(json.dumps([{"id": "notes", "title": "Notes", "occurrences": seen}]))
    assert rowen("import", file).code == 0
    assert tables_with("zanzibar", query) == []
    assert rowen("forget", "--session", "theirs").code == 0
    assert query("SELECT session_id FROM stored_occurrences") == [("other",)]
