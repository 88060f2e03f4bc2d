"""A register that is regrouped or typed by hand loses no finding."""

import json

import pytest

from rowen.exchange import harness_register
from rowen.exchange.heirs import named_heirs
from rowen.exchange.records import as_record
from rowen.exchange.source import HARNESS_REGISTER, read_source
from rowen.findings.publishing import changing_findings
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.findings import Finding, Wording
from tests.support.skills import write

HEIRS = "SELECT id, merged_into FROM stored_findings WHERE merged_into IS NOT NULL ORDER BY id"


def record(name, session="s1", date="2026-03-02", **more):
    words = {"title": f"The build and {name}", "why": "The build script failed its tests."}
    seen = [{"date": date, "session_id": session}]
    told = {"how_to_apply": f"Mind {name}.", "tier": "agent-reviewed"}
    return {"id": name, **words, **told, "occurrences": seen, **more}


def blocks(*records, fence="json"):
    return "".join(f"### {one['id']}\n\n```{fence}\n{json.dumps(one)}\n```\n\n" for one in records)


WIN = record("small-steps", status="win")
GROUP = record("shell", status="closed", evidence="Absorbed: bare-glob.")


@pytest.fixture
def sync(register, tmp_path):
    def run(text):
        write(tmp_path / HARNESS_REGISTER, text)
        return " ".join(harness_register.sync(register, tmp_path, "/srv/shop", LeakCheck(), set()))

    return run


def test_only_what_is_listed_merges_and_its_recurrence_is_told(sync, query, tmp_path):
    sync(blocks(record("bare-glob"), record("old-pin"), record("small-steps")))
    assert "old-pin is gone" in sync(blocks(WIN, GROUP))
    assert query(HEIRS) == [("bare-glob", "shell")]
    sync(blocks(record("bare-glob", "s2", "2026-03-09"), WIN, GROUP))
    assert query(HEIRS) == []
    assert ("bare-glob",) in query("SELECT finding_id FROM stored_advice")
    assert "### bare-glob" in (tmp_path / HARNESS_REGISTER).read_text()


def test_guessed_merges_are_repaired(sync, register, query):
    names = ("bare-glob", "old-pin", "slow-start")
    again = record("slow-start", "s2")
    sync(blocks(*map(record, names), WIN))
    with changing_findings(register, "import") as findings:
        win = findings.by_id[WIN["id"]]
        for name in names:
            findings.merge(findings.by_id[name], win, "grouped in SYSTEM2_REGISTER.md")
        row = {"key": "k", "session_id": "s2", "imported": json.dumps(again["occurrences"][0])}
        findings.add_imported(win, row, "from the file")
    said = sync(blocks(again, WIN, GROUP))
    assert "now part of shell" in said and "old-pin had been merged into small-steps" in said
    assert query(HEIRS) == [("bare-glob", "shell")]
    holders = query("SELECT finding_id FROM stored_occurrences WHERE session_id = 's2'")
    assert holders == [("slow-start",)]


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ({"evidence": "Absorbed 2 old items: `Bare Glob`, slow start."}, ["gap-bare-glob-in-ci"]),
        ({"why": "One cause. Merged from gap-pin-aged and x."}, ["gap-pin-aged"]),
        ({"absorbed": ["gap-pin-aged"]}, ["gap-pin-aged"]),
        ({"evidence": "Absorbed: gap-pin, glob."}, []),
        ({"evidence": "Unlike gap-pin-aged. Merged into gap-pin-lost."}, []),
    ],
)
def test_a_list_names_a_finding_only_if_it_fits_no_other(said, meant):
    rest = {"project": "p", "class_": "c", "cause": "", "status": "open", "tier": "automatic"}
    gone = {
        name: Finding(id=name, wording=Wording("", "", ""), created_at=None, **rest)
        for name in ("gap-bare-glob-in-ci", "gap-pin-aged", "gap-pin-lost")
    }
    assert list(named_heirs([as_record({"id": "group", **said})], gone)) == meant


def test_typed_entries_are_read_or_named_and_stay_in_the_file(sync, query, tmp_path):
    def typed(date):
        return (
            f"## Open\n\n- Pin the compiler.\n\n{blocks(record('a', date=date), fence='jsonc')}"
            "### quote-paths\n\nQuote every path.\n\n"
            f"## CLOSED (2)\n\n{blocks(record('b'), record('c', status='open'), fence='js x=1')}"
        )

    said = sync(typed("02/03/2026"))
    assert said.count("no fenced json block") == 2
    assert "'02/03/2026' is not used" in said and "under Closed" in said
    kept = [one.block.text for one in read_source(tmp_path / HARNESS_REGISTER).unreadable]
    assert kept == ["- Pin the compiler.", "Quote every path."]
    sync(typed("2026-03-02"))
    assert query("SELECT id, status, tally, day(last_seen) FROM findings ORDER BY id") == [
        ("a", "open", 1, 2),
        ("b", "closed", 1, 2),
        ("c", "open", 1, 2),
    ]
