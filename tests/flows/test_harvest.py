"""The harvest with no model, from the command line to the register."""

import json
import os
import shutil
import subprocess
import sys
import time
from datetime import datetime

import pytest

from tests.support.harvesting import dump, files_of, script
from tests.support.transcripts import Transcript

FINDING_COLUMNS = (
    "id, project, class, title, why, how_to_apply, status, tier, first_seen, last_seen, tally, "
    "sessions"
)


def two_sessions_without_pnpm(folder, cwd="/srv/shop", prefix="s"):
    return [
        Transcript(folder, f"{prefix}{day}", cwd, f"2026-03-0{day}T10:00")
        .prompt("Install the dependencies.")
        .missing_program("pnpm")
        .reply("I could not install them.")
        for day in (1, 2)
    ]


def test_a_cause_waits_in_one_session_and_opens_in_two(rowen, query, tmp_path, home):
    first = Transcript(tmp_path, "s1").prompt("Install.").missing_program("pnpm", is_fixed=False)
    first.missing_program("pnpm", is_fixed=False)
    result = rowen("harvest", tmp_path)
    assert result.code == 0
    assert "No model was used" in result.out
    assert query("SELECT DISTINCT outcome FROM candidates") == [("waiting",)]

    Transcript(tmp_path, "s2").prompt("Install.").missing_program("pnpm")
    assert "1 finding upserted" in rowen("harvest", tmp_path).out
    assert query("SELECT class, tier, tally, sessions FROM open") == [
        ("friction", "automatic", 3, 2)
    ]
    [issue] = json.loads(home.active_issues.read_text())["issues"]
    assert issue.keys() == {"title", "tier", "tally", "kind", "id", "project", "how_to_apply"}
    assert (issue["project"], issue["kind"], "pnpm" in issue["title"]) == (
        "/srv/shop",
        "issue",
        True,
    )


def test_every_public_sql_name_exists_with_its_columns(rowen, tmp_path):
    two_sessions_without_pnpm(tmp_path)
    rowen("harvest", tmp_path)
    names = dict.fromkeys(
        ("findings", "open", "wins", "closed", "misfiled", "active_issues"), FINDING_COLUMNS
    )
    names |= dict.fromkeys(("sessions", "history", "runs", "model_calls"), "*")
    names["candidates"] = "event_id, class, cause, origin, outcome, finding_id"
    names["occurrences"] = (
        "finding_id, event_id, session_id, occurred_at, quote, compact_event_id, goal_id, "
        "goal_prompt"
    )
    names["events"] = (
        "event_id, entry_id, session_id, subagent_id, project, agent, kind, occurred_at, tool, "
        "text, path, byte_offset"
    )
    for name, columns in names.items():
        assert rowen("sql", f"SELECT {columns} FROM {name}").code == 0, name


def test_a_second_run_imports_no_prefect_and_writes_only_a_lost_export(rowen, tmp_path, home):
    two_sessions_without_pnpm(tmp_path)
    rowen("harvest", tmp_path)
    before = files_of(home.path)
    command = [sys.executable, "-X", "importtime", "-m", "rowen", "harvest", str(tmp_path)]
    again = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "0 sessions" in again.stdout
    assert "rowen.flows.start" in again.stderr
    assert "prefect" not in again.stderr
    assert files_of(home.path) == before

    home.active_issues.unlink()
    assert "active issues refreshed" in rowen("harvest", tmp_path).out
    assert len(json.loads(home.active_issues.read_text())["issues"]) == 1


def test_with_no_transcripts_it_says_where_it_looked(rowen, user_home):
    result = rowen("harvest")
    assert result.code == 1
    assert str(user_home / ".claude" / "projects") in result.err
    assert "rowen demo" in result.err


def test_the_config_variable_replaces_the_usual_folders(rowen, query, user_home, monkeypatch):
    Transcript(user_home / ".claude", "usual").prompt("Hello.")
    Transcript(user_home / "work", "chosen").prompt("Hello.")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user_home / "work"))
    assert rowen("harvest").code == 0
    assert query("SELECT session_id FROM sessions") == [("chosen",)]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["missing"], 1, "does not exist"),
        (["--since", "last tuesday"], 2, "last tuesday"),
        (["--model", "gpt"], 2, "does not name a model"),
        (["--budget", "-1"], 2, "budget"),
        (["--project", "nowhere"], 1, "nowhere"),
    ],
)
def test_bad_arguments_name_their_cause(rowen, arguments, code, cause):
    result = rowen("harvest", *arguments)
    assert (result.code, cause in result.err) == (code, True)


def test_bad_lines_are_reported_with_file_and_offset(rowen, tmp_path):
    transcript = Transcript(tmp_path).prompt("One.")
    offset = transcript.path.stat().st_size
    with transcript.path.open("a") as file:
        file.write('{"type":"user","mess\n')
    transcript.prompt("Two.")
    result = rowen("harvest", tmp_path)
    assert f"{transcript.path} at byte {offset}" in result.err
    assert (result.code, "1 skipped line" in result.out) == (0, True)


def test_a_replaced_file_is_read_again_and_nothing_is_stored_twice(rowen, query, tmp_path):
    old = Transcript(tmp_path, "s1").prompt("One.").prompt("Two.")
    rowen("harvest", tmp_path)
    other = Transcript(tmp_path / "elsewhere", "s2").prompt("Three, and longer than the others.")
    old.path.write_bytes(other.path.read_bytes() + old.path.read_bytes())
    other.path.unlink()
    rowen("harvest", tmp_path)
    assert len(query("SELECT text FROM events")) == 3
    old.path.unlink()
    assert rowen("harvest", tmp_path).code == 0
    assert len(query("SELECT text FROM events")) == 3


def test_a_fork_is_one_lineage_with_its_original(rowen, query, tmp_path):
    original = Transcript(tmp_path, "s1").prompt("Install.").missing_program("pnpm", is_fixed=False)
    original.compaction("We were installing.")
    fork = Transcript(tmp_path, "s2", start="2026-03-03T10:00")
    fork.path.write_text(original.path.read_text().replace('"s1"', '"s2"'))
    fork.missing_program("pnpm", is_fixed=False)
    rowen("harvest", tmp_path)
    assert query("SELECT DISTINCT lineage_id FROM sessions") == [("s1",)]
    assert query("SELECT session_id FROM events WHERE kind = 'prompt'") == [("s1",)]
    assert query("SELECT * FROM findings") == []
    boundary = original.path.read_text().rindex(
        "\n", 0, original.path.read_text().index("compact_b")
    )
    assert query("SELECT compact_event_id FROM candidates WHERE session_id = 's2'") == [
        (f"s1:{boundary + 1}",)
    ]


def test_projects_stay_apart_until_an_alias_joins_them(rowen, query, configure, tmp_path):
    two_sessions_without_pnpm(tmp_path, "/srv/shop", "a")
    two_sessions_without_pnpm(tmp_path, "/opt/shop", "b")
    Transcript(tmp_path, "c1", "/srv/shop/.claude/worktrees/x").missing_program(
        "jq", is_fixed=False
    )
    Transcript(tmp_path, "c2", "/opt/shop").missing_program("jq", is_fixed=False)
    rowen("harvest", tmp_path)
    assert query("SELECT project FROM findings ORDER BY 1") == [("/opt/shop",), ("/srv/shop",)]

    configure('[projects.aliases]\nShop = ["/srv/shop", "/opt/shop"]\n')
    rowen("harvest", tmp_path)
    assert query("SELECT project, sessions FROM findings ORDER BY 2") == [("Shop", 2), ("Shop", 4)]
    assert query("SELECT DISTINCT project FROM events") == [("Shop",)]


def test_excluded_projects_are_not_stored_until_they_are_let_in(rowen, query, configure, tmp_path):
    Transcript(tmp_path, "a", "/srv/shop").prompt("Public.")
    Transcript(tmp_path, "b", "/srv/clients/acme").prompt("Private.")
    configure('[projects]\nexclude = ["/srv/clients"]\n')
    rowen("harvest", tmp_path)
    assert query("SELECT text FROM events") == [("Public.",)]
    configure("")
    rowen("harvest", tmp_path)
    assert len(query("SELECT text FROM events")) == 2


def test_project_limits_the_run_to_one_folder(rowen, query, tmp_path, user_home):
    Transcript(tmp_path, "a", str(user_home)).prompt("Here.")
    Transcript(tmp_path, "b", "/srv/shop").prompt("There.")
    rowen("harvest", tmp_path, "--project", user_home)
    assert query("SELECT text FROM events") == [("Here.",)]


def test_a_candidate_that_names_a_private_token_leaves_no_text(rowen, query, configure, tmp_path):
    configure('[privacy]\nprivate_tokens = ["moon-shot"]\n')
    for name in ("s1", "s2"):
        Transcript(tmp_path, name).missing_program("moonshot")
    assert "2 leak drops" in rowen("harvest", tmp_path).out
    assert query(
        "SELECT DISTINCT outcome, cause, quote, title, failed_program FROM candidates"
    ) == [("leak", "", "", "", None)]
    assert query("SELECT * FROM findings") == []


def test_a_backfill_marks_nothing_older_as_done(rowen, query, tmp_path):
    two_sessions_without_pnpm(tmp_path)
    rowen("harvest", tmp_path, "--since", "2026-03-02")
    assert query("SELECT session_id FROM candidates") == [("s2",)]
    rowen("harvest", tmp_path)
    assert query("SELECT tally FROM findings") == [(2,)]
    rowen("harvest", tmp_path, "--since", "2026-01-01")
    assert query("SELECT tally FROM findings") == [(2,)]


def test_a_dry_run_changes_nothing_and_calls_no_model(rowen, model, tmp_path, home):
    two_sessions_without_pnpm(tmp_path)
    result = rowen("harvest", tmp_path, "--dry-run", "--model", model.spec)
    assert "2 chunks" in result.out
    assert "price unknown" in result.out
    assert (model.requests, home.path.exists()) == ([], False)


def test_the_flow_runs_from_python(query, tmp_path):
    from rowen.flows.harvest import harvest

    two_sessions_without_pnpm(tmp_path)
    assert harvest(tmp_path).findings_upserted == 1
    assert harvest([tmp_path]).sessions == 0
    assert query("SELECT last_seen FROM open") == [(datetime(2026, 3, 2, 10, 0, 30),)]


def test_the_users_prefect_settings_do_not_redirect_a_run(
    rowen_process, model, tmp_path, user_home
):
    elsewhere = model.url.replace("/v1", "/api")
    (user_home / ".env").write_text(f"PREFECT_API_URL={elsewhere}\n")
    (user_home / "prefect.toml").write_text(f'[api]\nurl = "{elsewhere}"\n')
    two_sessions_without_pnpm(tmp_path)
    result = rowen_process("harvest", tmp_path, env={**os.environ, "PREFECT_API_URL": elsewhere})
    assert (result.code, result.err) == (0, "")
    assert not (user_home / ".prefect").exists()


def test_a_session_harvested_as_it_grew_equals_one_harvested_whole(rowen, shared, tmp_path):
    live = tmp_path / "live"
    for size in ("t0", "t1", "t2"):
        shutil.copytree(
            shared / "corpus/growth" / size, live, dirs_exist_ok=True, copy_function=shutil.copyfile
        )
        assert rowen("harvest", live, "--home", tmp_path / "grown").code == 0
    rowen("harvest", live, "--home", tmp_path / "whole")
    compared = ("events", "occurrences", "candidates")
    grown = dump(tmp_path / "grown", compared)
    assert grown == dump(tmp_path / "whole", compared)
    assert grown["candidates"]


def test_the_public_corpus(rowen, query, shared, model):
    corpus = shared / "corpus/claude"
    model.script = script()
    assert rowen("harvest", corpus, "--model", model.spec).code == 0
    quotes = query(
        "SELECT contains(text, quote) AND quote != '' FROM occurrences JOIN events USING (event_id)"
    )
    assert set(quotes) == {(True,)}

    sent = dict.fromkeys(("Teachings", "Observations"), 0)
    for asked in model.requests:
        schema = json.dumps(asked.body["response_format"]["json_schema"]["schema"])
        sent[asked.reply_type] += len(f"{asked.instructions}{schema}{asked.text}".encode())
    [(turns, read)] = query("SELECT count(*), (SELECT count(*) FROM read_turns) FROM typed_turns")
    assert read == turns
    assert sum(sent.values()) <= 0.02 * sum(path.stat().st_size for path in corpus.rglob("*.jsonl"))


def test_an_idle_run_opens_no_database_until_any_input_changes(
    rowen, query, configure, model, home, tmp_path, user_home
):
    def imports_duckdb():
        probe = "import sys, rowen.cli.main as cli; cli.main(); print('duckdb' in sys.modules)"
        output = subprocess.check_output([sys.executable, "-c", probe, "harvest", tmp_path])
        return output.split()[-1] == b"True"

    for name in ("a", "b"):
        session = Transcript(tmp_path, name, str(user_home)).prompt("Go.").missing_program("bun")
    rowen("harvest", tmp_path)
    assert not imports_duckdb()
    [(advice,)] = query("SELECT how_to_apply FROM active_issues")
    (user_home / "AGENTS.md").write_text(advice)
    os.utime(user_home / "AGENTS.md", (1, 1))
    assert (imports_duckdb(), query("FROM active_issues"), imports_duckdb()) == (True, [], False)

    session.compaction("Work.")
    configure(f'[models]\nfast = "{model.spec}"')
    model.script = script()
    rowen("harvest", tmp_path)
    calls = len(model.requests)
    with pytest.MonkeyPatch.context() as later:
        later.setattr("time.time", lambda now=time.time: now() + 2 * 3600)
        rowen("harvest", tmp_path)
    assert len(model.requests) == calls + 1


def test_removing_an_alias_splits_its_findings(rowen, query, configure, tmp_path):
    two_sessions_without_pnpm(tmp_path, "/srv/shop", "a")
    two_sessions_without_pnpm(tmp_path, "/opt/shop", "b")
    Transcript(tmp_path, "a3", "/srv/shop").missing_program("pnpm")
    configure('[projects.aliases]\nShop = ["/srv/shop", "/opt/shop"]\n')
    rowen("harvest", tmp_path)
    [(finding_id,)] = query("SELECT id FROM findings")
    rowen("promote", finding_id)
    configure("")
    rowen("harvest", tmp_path)
    assert query("SELECT project, tier, tally FROM active_issues") == [
        ("/opt/shop", "automatic", 2),
        ("/srv/shop", "human-reviewed", 3),
    ]


def test_a_subagent_is_excluded_with_its_session(rowen, query, configure, tmp_path):
    Transcript(tmp_path, "b", "/srv/shop").prompt("Public.")
    session = Transcript(tmp_path, "a", "/srv/clients/acme").prompt("Private.")
    session.path, session.cwd = session.path.with_name("agent-x.jsonl"), "/srv/build"
    session.shell("ls").entry("assistant", "Private too.", isSidechain=True, agentId="x")
    configure('[projects]\nexclude = ["/srv/clients"]\n')
    rowen("harvest", tmp_path)
    assert query("SELECT text FROM events") == [("Public.",)]


def test_a_repo_with_a_latin_1_configuration_is_a_project(rowen, query, tmp_path, user_home):
    subprocess.run(["git", "init", "--quiet", user_home], check=True)
    with (user_home / ".git/config").open("a", encoding="latin-1") as config:
        config.write("[user]\n\tname = é\n")
    Transcript(tmp_path, "a", str(user_home)).prompt("Go.")
    assert rowen("harvest", tmp_path).code == 0
    assert query("SELECT project FROM sessions") == [(str(user_home),)]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_name_that_is_not_utf_8_is_reported_and_the_rest_is_read(rowen, query, tmp_path):
    odd, _ = two_sessions_without_pnpm(tmp_path)
    odd.path.rename(odd.path.with_name(os.fsdecode(b"caf\xe9.jsonl")))
    result = rowen("harvest", tmp_path)
    assert (result.code, "not UTF-8" in result.err) == (1, True)
    assert query("SELECT session_id FROM sessions") == [("s2",)]


def test_a_project_is_found_by_a_folder_that_is_gone(rowen, configure, tmp_path):
    two_sessions_without_pnpm(tmp_path)
    configure('[projects.aliases]\nShop = ["/srv/shop"]\n')
    rowen("harvest", tmp_path)
    assert "pnpm" in rowen("active", "--project", "/srv/shop").out
    assert "projects include: Shop" in rowen("list", "--project", "shop").err
