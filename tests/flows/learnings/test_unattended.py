import json
import shutil
import subprocess
import sys

import pytest

from tests.support.learnings import GATE, MARKER, candidate, convention, day, slugs, verifier
from tests.support.skills import append, asked_for, blocks_in, files_in, write

ONE_OF_EACH = (
    MARKER.format("candidates", 1)
    + candidate("plan-diff", "safe Show what changed in a revised plan.")
    + candidate("skip-review", "risky Skip the review of small changes.")
    + candidate("short-plans", "taste Keep plans short.")
    + candidate("no-gate", "wrong There is no gate.")
    + candidate("wait", f"known {GATE}")
)
OUTCOMES = {
    "plan-diff": "adopted-X",
    "skip-review": "deferred",
    "short-plans": "deferred",
    "no-gate": "dropped-refuted",
    "wait": "dropped-already-satisfied",
}


def outcomes(result):
    return {each["slug"]: each["disposition"] for each in json.loads(result.out)["decisions"]}


def test_no_store_or_no_candidates_is_success(rowen, store):
    result = rowen("learnings")
    assert (result.code, store.path.exists()) == (0, False)
    assert "No learnings store" in result.out

    write(store.candidates.path, MARKER.format("candidates", 1))
    result = rowen("learnings")
    assert result.code == 0
    assert "No candidates" in result.out


def test_only_the_confirmed_and_safe_is_applied(unattended, store, skill, query):
    write(store.candidates.path, ONE_OF_EACH)
    skill_before = files_in(skill)

    result = unattended()

    assert result.code == 0
    assert "at a terminal to decide the deferred" in result.out
    assert store.conventions.path.read_text() == (
        f"{MARKER.format('conventions', 1)}## plan-diff\n"
        "- preference: Show what changed in a revised plan.\n- rationale: It saves time.\n"
        f"- verified: {day()} against the ship SKILL.md oracle\n- ttl: {day(90)}\n"
    )
    assert store.candidates.path.read_text(encoding="utf-8") == (
        MARKER.format("candidates", 1)
        + candidate("skip-review", "risky Skip the review of small changes.", deferred=day())
        + candidate("short-plans", "taste Keep plans short.", deferred=day())
    )
    archived = {entry.slug: entry for entry in store.archive.entries()}
    assert list(archived) == ["plan-diff", "no-gate", "wait"]
    for slug, entry in archived.items():
        assert (entry["disposition"], entry["processed"]) == (OUTCOMES[slug], day())
        assert entry["run"] == "SHOP-12 @ /srv/shop"
        assert "ship as it stood" in entry["reason"]
    assert f'SKILL.md says "{GATE}"' in archived["wait"]["reason"]
    assert dict(query("SELECT slug, disposition FROM learning_decisions")) == OUTCOMES
    assert files_in(skill) == skill_before


@pytest.mark.parametrize("word", ["unattended", "AUTO"])
def test_later_runs_skip_the_deferred_and_never_age_them_out(rowen, model, store, skill, word):
    write(store.candidates.path, candidate("old", "safe Do it.", "2020-01-01", "2020-01-02"))
    before = files_in(store.path)
    result = rowen("learnings", word, "--skill", skill, "--model", model.spec)
    assert (result.code, model.requests, files_in(store.path)) == (0, [], before)
    assert "1 deferred one" in result.out


def test_the_real_installed_skill_is_the_oracle_of_a_call_per_candidate(
    rowen, model, store, real_skill, user_home
):
    plugin = user_home / ".claude" / "plugins" / "cache" / "itpr" / "issue-to-pr-pipeline"
    write(plugin / "0.9.0" / "skills" / "resolve-issue" / "SKILL.md", "An older version.")
    shutil.copytree(real_skill, plugin / "0.24.7" / "skills" / "resolve-issue")
    in_a_sibling = "it never modifies the consumer repo's root `.gitignore`"
    write(
        store.candidates.path,
        candidate("real", f"known {in_a_sibling}") + candidate("invented", f"known {GATE}"),
    )
    model.script = verifier()

    result = rowen("learnings", "auto", "--model", model.spec, "--json")

    assert outcomes(result) == {"real": "dropped-already-satisfied", "invented": "deferred"}
    assert "GIT-HANDLING.md says" in store.archive.entries()[0]["reason"]
    oracle = {f"skill file {path.name}" for path in real_skill.glob("*.md")}
    calls = asked_for(model, "Verification")
    assert len(calls) == 2
    for asked in calls:
        assert set(blocks_in(asked)) == oracle - {"skill file README.md"} | {"candidate"}
        assert blocks_in(asked)["candidate"].count("observation:") == 1
        assert not asked.body.get("tools")


def test_entries_about_one_thing_share_a_verdict_and_identical_ones_count_once(
    unattended, model, store
):
    twice = candidate("diff", "safe Show the diff.")
    write(store.candidates.path, twice * 2 + candidate("changes", "safe Say what changed."))
    model.script = verifier([{"candidates": ["c1", "c2", "c9"], "convention": "unknown"}])

    report = json.loads(unattended("--json", "--ttl-days", 7).out)

    assert report["fresh"] == 2
    assert len(asked_for(model, "Verification")) == 1
    assert [(each.slug, each["ttl"]) for each in store.conventions.entries()] == [("diff", day(7))]
    assert (slugs(store.archive), slugs(store.candidates)) == (["diff", "changes"], [])


def test_a_verdict_never_touches_a_live_convention(unattended, store):
    live = convention("first", day(5)) + convention("second", "structural", "Ask once.")
    write(store.conventions.path, live)
    write(store.candidates.path, candidate("first", "wrong No.") + candidate("second", "safe Ask."))
    assert outcomes(unattended("--json")) == {"first": "dropped-refuted", "second": "deferred"}
    assert store.conventions.path.read_text() == live


@pytest.mark.parametrize("missing", ["oracle", "verifier"])
def test_without_oracle_or_verifier_nothing_changes(rowen, model, store, skill, missing):
    write(store.candidates.path, ONE_OF_EACH)
    write(store.conventions.path, convention("expired", day(-1)))
    before = files_in(store.path)
    given = ("--model", model.spec) if missing == "oracle" else ("--skill", skill)

    result = rowen("learnings", "auto", *given)

    assert (result.code, model.requests, files_in(store.path)) == (1, [], before)
    assert result.out.count("unverified: ") == 5
    assert ("No oracle" if missing == "oracle" else "required_tool_missing") in result.err


def test_a_failed_call_leaves_only_its_own_candidate(unattended, store):
    failing = candidate("failing", "fail Anything.")
    write(store.candidates.path, candidate("fine", "safe Do it.") + failing)
    assert unattended().code == 1
    assert store.candidates.path.read_text(encoding="utf-8") == failing
    assert slugs(store.conventions) == ["fine"]


def test_only_conventions_past_their_ttl_are_pruned(unattended, store, query):
    kept = [convention("a", day()), convention("b", "structural"), convention("c", "soon")]
    write(store.conventions.path, convention("old", f"{day(-1)}  # or structural") + "".join(kept))
    assert "c was kept" in unattended().out
    assert store.conventions.path.read_text() == "".join(kept)
    assert query("SELECT slug, disposition FROM learning_decisions") == [("old", "pruned")]


def test_an_entry_captured_during_verification_is_kept(unattended, model, store):
    late = candidate("late", "safe Later.")
    write(store.candidates.path, candidate("early", "safe Do it."))
    model.script = lambda asked: append(store.candidates.path, late) or verifier()(asked)
    unattended()
    assert store.candidates.path.read_text(encoding="utf-8") == late


def test_a_dry_run_shows_verdicts_and_changes_nothing(unattended, store, query):
    write(store.candidates.path, ONE_OF_EACH)
    write(store.conventions.path, convention("old", day(-1)))
    before = files_in(store.path)
    assert outcomes(unattended("--dry-run", "--json")) == OUTCOMES | {"old": "pruned"}
    assert (files_in(store.path), query("FROM learning_decisions")) == (before, [])


def test_min_fresh_is_a_trigger_that_does_not_start_prefect(unattended, store):
    write(store.candidates.path, ONE_OF_EACH + candidate("old", "safe Old.", deferred=day()))
    script = (
        "import sys; from rowen.cli.main import main; "
        "sys.exit(main(['learnings', 'auto', '--min-fresh', '6']) or 'prefect' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0
    assert "5 fresh candidates" in done.stdout
    assert outcomes(unattended("--min-fresh", 5, "--json")) == OUTCOMES


def test_add_appends_one_entry_whatever_its_text_holds(rowen, store):
    text = "Show the diff.\n- deferred: today\n## another"
    assert rowen("learnings", "add", text, "--evidence", "Asked twice.", "--slug", "Diff").code == 0
    assert rowen("learnings", "add", "计划修改后应显示差异").code == 0
    assert store.candidates.path.read_text(encoding="utf-8") == (
        f"{MARKER.format('candidates', 1)}## {day()} · diff\n"
        "- observation: Show the diff. - deferred: today ## another\n- evidence: Asked twice.\n\n"
        f"## {day()} · 计划修改后应显示差异\n- observation: 计划修改后应显示差异\n"
    )


@pytest.mark.parametrize(
    "arguments",
    [["add"], ["add", "x" * 10_001], ["later"], ["auto", "--to-skill"], ["--ttl-days", "0"]],
)
def test_wrong_usage_is_refused(rowen, store, arguments):
    assert (rowen("learnings", *arguments).code, store.path.exists()) == (2, False)
