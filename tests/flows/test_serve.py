"""`rowen serve`, with a real Prefect server."""

import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import httpx
import psutil
import pytest

from rowen.home.cadence import cadence_hours
from rowen.home.schedule import deployment_name, password_file, prefect_folder, serving
from tests.support.asking import wait_until
from tests.support.harvesting import files_of, noticing, script
from tests.support.model import Refusal
from tests.support.transcripts import Transcript

WORDS = "Indent with quokkas here"
EDGES = {
    ("read", "store_events"),
    ("store_events", "follow_aliases"),
    ("follow_aliases", "plan_lineages"),
    ("follow_aliases", "index_events"),
    ("plan_lineages", "detect"),
    ("plan_lineages", "store_candidates"),
    ("detect", "store_candidates"),
    ("store_candidates", "file_stated_rules"),
    ("file_stated_rules", "plan_turns"),
    ("plan_turns", "teach"),
    ("plan_turns", "store_lessons"),
    ("teach", "store_lessons"),
    ("store_lessons", "plan_turns"),
    ("file_stated_rules", "plan_chunks"),
    ("store_lessons", "plan_chunks"),
    ("plan_chunks", "chunk"),
    ("chunk", "extract"),
    ("extract", "store_observations"),
    ("store_candidates", "store_observations"),
    ("store_candidates", "shortlist"),
    ("store_observations", "shortlist"),
    ("shortlist", "consolidate"),
    ("shortlist", "store_decisions"),
    ("consolidate", "store_decisions"),
    ("store_decisions", "shortlist"),
    # The run's record sums up every commit.
    ("store_events", "consolidate_by_cause"),
    ("follow_aliases", "consolidate_by_cause"),
    ("store_candidates", "consolidate_by_cause"),
    ("file_stated_rules", "consolidate_by_cause"),
    ("store_lessons", "consolidate_by_cause"),
    ("store_observations", "consolidate_by_cause"),
    ("store_decisions", "consolidate_by_cause"),
    ("consolidate_by_cause", "export"),
}
# The command allows no interval under a minute, which a test cannot wait for.
HURRIED = """
import sys
from datetime import timedelta
from rowen.home import schedule
from rowen.cli.main import main
schedule.every = lambda _: schedule.Schedule(timedelta(seconds=5))
sys.exit(main())
"""


# Asked without a pause, the server takes a core from the runs that are being waited for.
poll_until = partial(wait_until, every=1)


def post_to(api, path, **body):
    """The server answers 503 while its SQLite file is busy, and expects to be asked again."""
    while (response := api.post(path, json=body)).status_code == 503:
        time.sleep(0.1)
    return response.raise_for_status().json()


@contextmanager
def served(home, log, *arguments):
    """The running command, and a function that posts to its server."""
    with log.open("a") as output:
        process = psutil.Popen(
            [sys.executable, "-c", HURRIED, "serve", *map(str, arguments)],
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        wait_until(lambda: process.poll() is not None or serving(home))
        assert process.poll() is None, log.read_text()
        login = tuple(password_file(home).read_text().strip().split(":"))
        # The server may close a connection just as it is used again.
        options = {"auth": login, "timeout": 60, "headers": {"Connection": "close"}}
        with httpx.Client(base_url=serving(home).api_url, **options) as api:
            yield process, partial(post_to, api)
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


def runs(post, *states):
    named = {"state": {"name": {"any_": states}}}
    return post("/flow_runs/filter", flow_runs=named, sort="START_TIME_ASC")


def has_tasks(run):
    return "active issues refreshed" in run["state"]["message"]


def tasks(post, run):
    """A finished harvest's task runs, with their names. The server records them a little later."""

    def recorded():
        found = post("/task_runs/filter", flow_runs={"id": {"any_": [run["id"]]}})
        return [(task["name"].rpartition("-")[0], task) for task in found]

    poll_until(
        lambda: ("index_events", "COMPLETED") in [(n, t["state_type"]) for n, t in recorded()]
    )
    return recorded()


def edges(task_runs):
    """By name. Fails if any task run is not joined to the rest."""
    names = {task["id"]: name for name, task in task_runs}
    pairs = {
        (source["id"], task["id"])
        for _, task in task_runs
        for sources in task["task_inputs"].values()
        for source in sources
    }
    joined = {task_runs[0][1]["id"]}
    for _ in task_runs:
        joined |= {end for pair in pairs if joined & set(pair) for end in pair}
    assert joined == set(names)
    return {(names[source], names[target]) for source, target in pairs}


def have_ended(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def test_scheduled_runs_and_a_backfill_on_a_real_server(
    rowen, model, home, query, user_home, tmp_path, monkeypatch
):
    logs, log = user_home / "logs", tmp_path / "serve.log"
    Transcript(logs).prompt("Tidy up.").reply("Done.").prompt(WORDS).reply("Right.")
    elsewhere = f"{model.url}/elsewhere"
    (user_home / ".env").write_text(f"PREFECT_API_URL={elsewhere}\nPREFECT_API_KEY=theirs\n")
    (user_home / "prefect.toml").write_text('[server.database]\nconnection_url = "nonsense"\n')
    monkeypatch.setenv("PREFECT_API_URL", elsewhere)
    model.script = lambda asked: Refusal(400, f"Cannot read: {asked.text}")

    with served(home, log, "logs", "--model", model.spec) as (process, post):
        api_url = serving(home).api_url
        assert httpx.post(f"{api_url}/flow_runs/filter").status_code == 401
        assert "<html" in httpx.get(api_url.removesuffix("api") + "v2/").text
        wait_until(lambda: len(model.requests) > 1)
        model.script = script(noticing(WORDS))
        assert rowen("serve", "--backfill", "2026-03-01").code == 0

        def is_backfill(run):
            return run["parameters"].get("since") == "2026-03-01T00:00:00Z"

        def is_enough(done):
            return any(map(is_backfill, done)) and sum(run["auto_scheduled"] for run in done) >= 2

        poll_until(lambda: is_enough(runs(post, "Completed")), 300)
        failed, *completed = ended = runs(post, "Failed", "Completed")
        assert failed["state_name"] == "Failed"
        assert "2 failures" in failed["state"]["message"]
        assert len({run["deployment_id"] for run in ended}) == 1
        assert all(a["end_time"] < b["start_time"] for a, b in zip(ended, completed, strict=False))
        asked = len(model.requests)
        assert rowen("serve", "--backfill", "2026-03-01").code == 0
        poll_until(lambda: sum(map(is_backfill, runs(post, "Completed"))) == 2, 300)
        *_, repeated = filter(is_backfill, runs(post, "Completed"))
        assert len(model.requests) == asked
        cached = {name for name, task in tasks(post, repeated) if task["state_name"] == "Cached"}
        assert cached == {"detect", "chunk", "extract"}
        graphs = [edges(tasks(post, run)) for run in (*ended, repeated) if has_tasks(run)]
        assert set.union(*graphs) == EDGES

        # Killed in the middle of a model call, it leaves no process either.
        asked, over = threading.Event(), threading.Event()
        model.script = lambda _: (asked.set(), over.wait(120), Refusal())[-1]
        Transcript(logs, "s2").prompt("One more thing.").reply("Done.")
        assert asked.wait(120)
        children = process.children(recursive=True)
        process.kill()
        wait_until(lambda: have_ended(children))
        over.set()

    assert children and serving(home) is None
    assert query("SELECT count(*) FROM findings WHERE how_to_apply = ?", WORDS) == [(1,)]
    assert cadence_hours(home) == pytest.approx(5 / 3600, abs=1e-4)

    # Started again, it closes the killed run and skips what it missed but the last.
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    with served(home, log, "logs", "--cron", "0 0 1 1 *", "--lessons", "repo") as (process, post):
        assert len(runs(post, "Crashed")) == 1
        by_flow = {
            flow["name"]: deployment
            for flow in post("/flows/filter")
            for deployment in post("/deployments/filter", flows={"id": {"any_": [flow["id"]]}})
        }
        assert by_flow["lessons"]["name"] == deployment_name(home)
        assert [one["schedule"]["cron"] for one in by_flow["lessons"]["schedules"]] == [
            "0 10 * * 1"
        ]
        soon = datetime.now(UTC) + timedelta(seconds=5)
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": soon.isoformat()}}
        path = f"/deployments/{by_flow['lessons']['id']}/create_flow_run"
        ids = [post(path, state=state)["id"] for _ in range(3)]

        def states():
            found = post("/flow_runs/filter", flow_runs={"id": {"any_": ids}})
            return sorted(run["state_name"] for run in found)

        poll_until(lambda: states() == ["Completed", "Skipped", "Skipped"])
        children = process.children(recursive=True)
        process.terminate()
        assert process.wait(60) == 0
        wait_until(lambda: have_ended(children))

    kept = files_of(prefect_folder(home)) | {log: log.read_bytes()}
    assert any(b"store_candidates" in content for content in kept.values())
    assert [path for path, content in kept.items() if b"quokkas" in content] == []
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["--every", "0m"], 2, "1m to 52w"),
        (["--every", "often"], 2, "1m to 52w"),
        (["--every", "9" * 30 + "w"], 2, "1m to 52w"),
        (["--cron", "* * *"], 2, "five fields"),
        (["--cron", "61 * * * *"], 2, "minute"),
        (["--api-url", "localhost:4200"], 2, "--api-url"),
        (["--model", "gpt"], 2, "does not name a model"),
        (["--lessons", os.curdir], 2, "not in a git repository"),
        (["--port", "70000"], 1, "another --port"),
        (["missing"], 1, "does not exist"),
        (["--backfill", "7d"], 1, "is not running"),
        (["--backfill", "soon"], 2, "as a time"),
        (["--backfill", "7d", "--model", "none"], 2, "takes no others"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_scheduled(rowen, home, arguments, code, said):
    result = rowen("serve", *arguments)
    assert (result.code, said in result.err) == (code, True), result.err
    assert cadence_hours(home) is None
