"""A harvest on a real Dask scheduler with two workers."""

import subprocess
import sys
import threading

import pytest

from rowen.home import Home
from rowen.register.store import Register
from tests.support.asking import wait_until
from tests.support.harvesting import dump, noticing, script
from tests.support.transcripts import Transcript

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")

LESSONS = ["Indent with tabs here", "Run the linter before saying done"]


@pytest.fixture
def cluster(model, tmp_path):
    """The scheduler's address. Each part is a process of its own, started as the manual says."""
    found = ("--scheduler-file", tmp_path / "scheduler.json")
    loopback = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
    worker = ("worker", "--nthreads", "1", "--no-nanny", "--preload", "rowen.engine")
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *part, *found, *loopback])
        for part in (("scheduler", "--port", "0"), worker, worker)
    ]
    try:
        wait_until(found[1].exists)
        with distributed.Client(scheduler_file=found[1], set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client.scheduler.address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_two_workers_give_the_same_register_as_threads(rowen, model, cluster, tmp_path):
    logs = tmp_path / "logs"
    for day in range(1, 7):
        transcript = Transcript(logs, f"s{day}", start=f"2026-03-0{day}T10:00")
        transcript.prompt(f"Tidy up, {day}.").reply("Done.").prompt(LESSONS[day % 2]).reply("Yes.")
    answer, two_at_once = script(noticing(*LESSONS)), threading.Event()

    def once_both_workers_ask(asked):
        if len(model.requests) > 2:
            two_at_once.set()
        # A project's turns are read alone, before its chunks.
        assert asked.reply_type == "Teachings" or two_at_once.wait(120)
        return answer(asked)

    model.script = once_both_workers_ask
    harvest = ("harvest", logs, "--model", model.spec, "--home")
    with distributed.Client(cluster, set_as_default=False) as client:
        client.get_task_stream()
        result = rowen(*harvest, tmp_path / "dask", "--dask", cluster)
        on_cluster = {task["key"].partition("-")[0] for task in client.get_task_stream()}
    assert (result.code, result.err) == (0, "")
    assert on_cluster >= {"read_batch", "run_detectors", "ask_model"}
    calls = len(model.requests)
    assert rowen(*harvest, tmp_path / "threads").code == 0

    assert dump(tmp_path / "dask") == dump(tmp_path / "threads")
    with Register(Home(tmp_path / "dask")).read() as db:
        assert db.execute("SELECT count(*) FROM model_calls").fetchall() == [(calls,)]
        assert db.execute("SELECT tally FROM findings").fetchall() == [(3,), (3,)]
    assert len(list(Home(tmp_path / "dask").model_cache.iterdir())) == calls


def test_an_address_that_is_none_is_a_clear_error(rowen, model, tmp_path):
    Transcript(tmp_path).prompt("Tidy up.").reply("Done.")
    result = rowen("harvest", tmp_path, "--model", model.spec, "--dask", "nonsense://127.0.0.1")
    assert (result.code, model.requests) == (1, [])
    assert "Cannot use Dask at nonsense://127.0.0.1" in result.err
