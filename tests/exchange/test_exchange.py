"""Findings out of one register and into another, and the goal harness's Markdown."""

import csv
import io
import json
import os
import shutil

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.exchange import harness_register, markdown
from rowen.exchange.baselines import load_baseline, save_baseline
from rowen.exchange.source import HARNESS_REGISTER, archive_path, read_source
from rowen.findings import decisions
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.findings import QUOTE_LEAD
from tests.support.demo import played
from tests.support.feeding import add_finding
from tests.support.harness import Workspace
from tests.support.publishing import publishing
from tests.support.skills import SAVED_AS, write

FINDINGS = "SELECT * EXCLUDE (created_at) FROM findings ORDER BY id"
CACHE = {
    "id": "harness-gap-cache-not-warmed",
    "class": "harness-gap",
    "title": "Cache not warmed",
    "why": "The first build takes an hour.",
    "how_to_apply": "Fetch the cache first.",
    "tier": "human-reviewed",
    "status": "open",
    "evidence": "Seen twice.",
    "owner": {"team": "构建"},
    "first_seen": "2026-01-05T09:00:00Z",
    "last_seen": "2026-01-07",
    "occurrences": [
        {"date": "2026-01-05", "session_id": "a", "goal_id": "20260105T090000"},
        {"date": "2026-01-07", "session_id": "b", "compact_event_id": "b:4096"},
    ],
}
DRIFT = {"id": "drift-old-pin", "class": "drift", "body": "A pin aged.", "status": "closed"}


def block(record):
    return f"### {record['id']}\n\n```json\n{json.dumps(record, indent=2)}\n```\n\n"


ONE_FILE = f"# Register\n\n## Open\n\n{block(CACHE)}## Closed\n\n{block(DRIFT)}"


@pytest.fixture
def exported(rowen):
    return lambda *more: json.loads(rowen("export", "--format", "json", *more).out)


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    return played(tmp_path_factory)


@pytest.fixture
def sync(register, tmp_path):
    """Exchange findings with the repo at `tmp_path`, as a managed harvest does at its end."""
    return lambda *marked: harness_register.sync(
        register, tmp_path, "/srv/shop", LeakCheck(), set(marked)
    )


@pytest.mark.parametrize("ending", ["md", "json"])
def test_export_then_import_gives_the_same_findings(rowen, demo_home, tmp_path, ending):
    first, second, file = tmp_path / "first", tmp_path / "second", tmp_path / f"out.{ending}"
    shutil.copytree(demo_home, first)
    rowen("import", write(tmp_path / "old.md", ONE_FILE), "--project", "other", "--home", first)
    assert rowen("export", "--out", file, "--home", first).code == 0
    assert rowen("import", file, "--home", second).code == 0
    before, after = (rowen("sql", FINDINGS, "--json", "--home", h).out for h in (first, second))
    assert json.loads(after) == json.loads(before)
    assert len(json.loads(before)) > 10
    assert "0 new findings, 0 updated" in rowen("import", file, "--home", first).out


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_register_as_people_save_it_reads_the_same(tmp_path, saved):
    file = tmp_path / "REGISTER.md"
    file.write_bytes(saved(ONE_FILE))
    source = read_source(file)
    assert [entry.payload for entry in source.entries] == [CACHE, DRIFT]
    assert source.unreadable == []


def test_a_register_is_kept_whole_and_a_second_import_changes_nothing(
    rowen, exported, home, tmp_path
):
    file = write(tmp_path / "REGISTER.md", ONE_FILE)
    assert rowen("import", file).code == 0
    found = {one["id"]: one for one in exported()}
    assert {key: found[CACHE["id"]][key] for key in CACHE} == CACHE
    assert [found[DRIFT["id"]][key] for key in ("title", "why", "status", "tier")] == [
        "Old pin",
        "A pin aged.",
        "closed",
        "automatic",
    ]
    before = home.register.read_bytes()
    assert rowen("import", file).code == 0
    assert home.register.read_bytes() == before


def test_two_files_are_read_and_the_register_wins_a_duplicate(rowen, query, tmp_path):
    path = write(tmp_path / HARNESS_REGISTER, f"## Index\n\n## Open\n\n{block(CACHE)}")
    write(archive_path(path), block(DRIFT) + block(CACHE | {"status": "misfiled"}))
    assert rowen("import", tmp_path).code == 0
    assert query("SELECT status, tally, project FROM findings ORDER BY id") == [
        ("closed", 0, str(tmp_path)),
        ("open", 2, str(tmp_path)),
    ]


def test_bad_blocks_are_reported_and_private_ones_dropped(rowen, query, configure, tmp_path):
    configure('[privacy]\nprivate_tokens = ["moon-shot"]')
    private = block({"id": "x", "title": "Copied from Moon_Shot"})
    text = f'```json\n{{"id": "cut",\n```\n{block(DRIFT | {"status": "?"})}{private}{block(CACHE)}'
    result = rowen("import", write(tmp_path / "r.md", text))
    assert (result.code, result.err.count("cannot read this block")) == (1, 2)
    assert ("r.md:1:" in result.err, "1 leak drop" in result.out) == (True, True)
    assert query("SELECT id FROM findings") == [(CACHE["id"],)]


@pytest.mark.parametrize(
    ("name", "cause"), [("notes.md", "not a register"), ("t.csv", "is a table"), ("x.json", "JSON")]
)
def test_another_kind_of_file_is_refused(rowen, home, tmp_path, name, cause):
    result = rowen("import", write(tmp_path / name, "Some notes."))
    assert (result.code, cause in result.err, home.register.exists()) == (1, True, False)


@given(st.text(st.sampled_from('`~#\n\r\u2028\x1b|{}"\\json é')))
def test_any_text_survives_in_a_block(text):
    payload = CACHE | {"id": f"x{text}", "title": text, "why": text}
    [found] = markdown.read_blocks(markdown.render("Title", [payload], with_index=True))
    assert json.loads(found.text) == payload


def test_reviewed_has_only_promoted_findings_and_no_quotes_or_homes(rowen, register, exported):
    with publishing(register) as db:
        add_finding(db, "promoted", tier="human-reviewed", how_to_apply="Run /home/someone/check.")
        add_finding(db, "unreviewed")
    [only] = exported("--reviewed")
    assert (only["id"], only["how_to_apply"]) == ("promoted", "Run ~/check.")
    assert "Raw quote" not in json.dumps(only)


def test_formulas_and_escape_codes_stay_text(rowen, register, tmp_path):
    with publishing(register) as db:
        add_finding(db, "it", title="=SUM(A1:A9)", why="@cmd \x1b]0;owned\x07")
    for command in (("export",), ("sql", "FROM findings")):
        [row] = csv.DictReader(io.StringIO(rowen(*command, "--format", "csv").out))
        assert (row["title"], row["why"][:5]) == ("'=SUM(A1:A9)", "'@cmd")
    for command in (("show", "it"), ("sql", "FROM findings"), ("export",), ("export", "--json")):
        output = rowen(*command).out
        assert ("owned" in output, "\x1b" in output) == (True, False)
    rowen("export", "--out", tmp_path / "out.parquet")
    [row] = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert (row["title"], row["tally"]) == ("=SUM(A1:A9)", 2)


def test_a_managed_harvest_imports_writes_back_and_keeps_edits(rowen, query, user_home):
    def harvest():
        result = rowen("harvest", "--managed", "--project", workspace.repo)
        assert result.code == 0, result.err

    workspace = Workspace(user_home)
    path = write(workspace.repo / HARNESS_REGISTER, f"{ONE_FILE}```json\n{{broken\n```\n")
    for name in ("s1", "s2"):
        workspace.session(name).missing_program("pnpm")
    harvest()
    assert len(query("FROM findings")) == 3
    assert all(words in path.read_text() for words in ("pnpm", "构建", "{broken"))
    assert not archive_path(path).exists()

    write(path, path.read_text().replace("Fetch the cache first.", "Fetch it twice."))
    rowen("reopen", DRIFT["id"])
    workspace.session("s3").missing_program("pnpm")
    harvest()
    assert query("SELECT how_to_apply FROM open WHERE id = ?", CACHE["id"]) == [
        ("Fetch it twice.",)
    ]
    assert "Fetch it twice." in path.read_text()
    assert '"status": "closed"' not in path.read_text()
    assert query("SELECT tally FROM open ORDER BY 1") == [(0,), (2,), (3,)]
    settled = path.read_bytes()
    harvest()
    assert path.read_bytes() == settled


def test_findings_grouped_by_the_harness_are_merged_here(rowen, query, tmp_path):
    cold = {"id": "cold", "title": "Cold cache", "occurrences": [{"session_id": "c"}]}
    file = write(tmp_path / "r.md", block(CACHE) + block(cold))
    rowen("import", file)
    write(file, block(CACHE | {"occurrences": CACHE["occurrences"] + cold["occurrences"]}))
    assert "1 merged" in rowen("import", file).out
    assert query("SELECT id, tally FROM findings") == [(CACHE["id"], 3)]


def test_an_older_checkout_undoes_no_decision(rowen, query, register, sync, tmp_path):
    with publishing(register) as db:
        add_finding(db, "noise")
        add_finding(db, "real")
    sync("seen-0")
    older = {path: path.read_text() for path in tmp_path.rglob("*.md")}
    rowen("misfile", "noise", "--reason", "Noise.")
    decisions.edit(register, "real", "My title", "My cause", "My rule")
    sync("seen-0")
    decided = query(FINDINGS)
    for path, text in older.items():
        write(path, text)
    assert "and stands" in " ".join(sync("seen-0"))
    assert query(FINDINGS) == decided


def test_an_old_copy_does_not_close_what_has_happened_since(rowen, query, tmp_path):
    rowen("import", write(tmp_path / "new.md", block(CACHE)))
    old = write(tmp_path / "old.md", block(CACHE | {"status": "closed"}))
    os.utime(old, (1, 1))
    rowen("import", old)
    assert query("SELECT status FROM findings") == [("open",)]


def test_a_persons_own_session_reaches_the_repo_only_when_promoted(
    rowen, query, register, sync, tmp_path
):
    path = write(tmp_path / HARNESS_REGISTER, ONE_FILE)
    why = f"A person objected{QUOTE_LEAD}No! Never push to main.”"
    with publishing(register) as db:
        add_finding(db, "own", title="Never push to main", why=why)
    sync()
    assert "push" not in path.read_text()
    rowen("promote", "own")
    assert (sync(), sync()) == ([], [])
    assert "push" in path.read_text()
    assert "and said:" not in path.read_text()
    assert query("SELECT why FROM findings WHERE id = 'own'") == [(why,)]


def test_a_reviewed_export_comes_back_to_a_project_under_a_home(rowen, query, tmp_path):
    rowen("import", write(tmp_path / "r.md", block(CACHE)), "--project", "/Users/someone/shop")
    rowen("export", "--reviewed", "--out", tmp_path / "out.md")
    assert "someone" not in (tmp_path / "out.md").read_text()
    rowen("import", tmp_path / "out.md")
    assert query("SELECT project FROM findings") == [("/Users/someone/shop",)]


def test_an_undone_promotion_stays_undone_when_the_file_changes(rowen, query, sync, tmp_path):
    path = write(tmp_path / HARNESS_REGISTER, block(CACHE | {"tier": "automatic"}))
    sync()
    rowen("promote", CACHE["id"])
    sync()
    assert rowen("undo").code == 0
    write(path, path.read_text().replace("Seen twice.", "Seen often."))
    sync()
    assert query("SELECT tier FROM findings") == [("automatic",)]
    write(path, path.read_text().replace('"automatic"', '"human-reviewed"'))
    sync()
    assert query("SELECT tier FROM findings") == [("human-reviewed",)]


def test_a_baseline_without_a_tier_lets_the_file_promote(rowen, query, register, tmp_path):
    file = write(tmp_path / "r.md", block(CACHE | {"tier": "automatic"}))
    rowen("import", file, "--project", "shop")
    with publishing(register) as db:
        baseline = load_baseline(db, "shop", file)
        for record in baseline.records.values():
            del record.fields["tier"]
        save_baseline(db, "shop", file, baseline)
    assert rowen("import", write(file, block(CACHE)), "--project", "shop").code == 0
    assert query("SELECT tier FROM findings") == [("human-reviewed",)]


@pytest.mark.parametrize("projects", [["shop"], ["blog", "shop"]])
@pytest.mark.parametrize("place", ["*", "depot"])
def test_a_moved_finding_is_not_imported_again(rowen, query, register, tmp_path, projects, place):
    file, export = write(tmp_path / "r.md", block(CACHE)), tmp_path / "out.md"
    for project in projects:
        rowen("import", file, "--project", project)
    rowen("export", "--out", export)
    [(finding_id,)] = query("SELECT id FROM findings WHERE project = 'shop'")
    decisions.edit(register, finding_id, project=place)
    moved = query(FINDINGS)
    assert "moved" not in rowen("import", file, "--project", "shop").err
    assert rowen("import", export).code == 0
    write(file, block(CACHE | {"how_to_apply": "Fetch it twice."}))
    assert "moved" in rowen("import", file, "--project", "shop").err
    assert query(FINDINGS) == moved
    assert "1 new finding" in rowen("import", file, "--project", "third").out
