"""A harvest that is killed, stopped, starved or crowded loses nothing."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from functools import cache
from itertools import count

import pytest

from rowen.engine.embedded import embedded_api
from rowen.home.locks import hold
from tests.support import doomed
from tests.support.harvesting import dump, noticing, script
from tests.support.transcripts import Transcript

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")

RANDOM_KILLS = int(os.environ.get("ROWEN_TEST_KILLS", 3))
KILLS_OF_A_HOME = 5
TABS = "Indent with tabs here"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transcripts")
    for day in (1, 2):
        transcript = Transcript(folder, f"s{day}", start=f"2026-03-0{day}T10:00")
        transcript.prompt(f"Install, day {day}.").missing_program("pnpm").reply("No.").prompt(TABS)
    return folder


@pytest.fixture
def command(model, folder, tmp_path):
    """A harvest with work for the detectors and both models, into the home that is named."""
    model.script = script(noticing(TABS))
    return lambda name: ["harvest", folder, "--model", model.spec, "--home", tmp_path / name]


@pytest.fixture(scope="module")
def expected():
    return {}


@pytest.fixture
def undisturbed(rowen, command, expected, tmp_path):
    """The register that a harvest makes when left alone. The first test to ask runs it."""
    if not expected:
        assert rowen(*command("undisturbed")).code == 0
        expected.update(dump(tmp_path / "undisturbed"))
    assert len(expected["active"]) == 2
    return expected


@pytest.fixture
def assert_recovers(rowen, command, undisturbed, tmp_path):
    def check(name, process):
        process.join(120)
        assert doomed.survivors(process) == []
        assert rowen(*command(name)).code == 0
        assert dump(tmp_path / name) == undisturbed
        assert TABS in (tmp_path / name / "active_issues.json").read_text()

    return check


def test_a_kill_at_every_write_boundary(command, assert_recovers, tmp_path):
    home = tmp_path / "killed"
    process = doomed.start(command(home.name), doomed.freeze_before_writes, home)
    remains = doomed.copies_while_frozen(process, home)
    assert (process.exitcode, len(remains) > 15) == (0, True)
    for left in [*remains, home]:
        assert_recovers(left.name, process)


def test_kills_at_random_moments(command, assert_recovers):
    """Set ROWEN_TEST_KILLS for a longer run. Each home's harvest is killed again as it recovers."""

    def start(name, with_workers):
        if with_workers:
            return doomed.start(command(name), doomed.read_with_workers)
        return doomed.start(command(name), doomed.share_prefect, embedded_api())

    @cache
    def seconds(with_workers):
        whole, began = start(f"whole-{with_workers}", with_workers), time.monotonic()
        whole.join(120)
        return time.monotonic() - began

    moments, kills = random.Random(os.environ.get("ROWEN_TEST_SEED", "4")), 0
    for number in count():
        # Starting workers and Prefect takes most of a short life, so few homes pay for it.
        name, with_workers = f"killed-{number}", number % 20 == 0
        left = seconds(with_workers)
        for _ in range(min(KILLS_OF_A_HOME, RANDOM_KILLS - kills)):
            process = start(name, with_workers)
            process.join(moment := moments.uniform(0, left))
            process.kill()
            process.join()
            if process.exitcode != -signal.SIGKILL:
                assert process.exitcode == 0
                break
            kills, left = kills + 1, left - moment / 2
        assert_recovers(name, process)
        if kills == RANDOM_KILLS:
            break


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_a_signal_stops_it_cleanly(command, assert_recovers, model, tmp_path, stop):
    answer, asked, released = model.script, threading.Event(), threading.Event()
    model.script = lambda request: (asked.set(), released.wait(120), answer(request))[-1]
    arguments = [sys.executable, "-m", "rowen", *map(str, command("stopped"))]
    process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True)
    try:
        assert asked.wait(120)
        process.send_signal(stop)
        _, errors = process.communicate(timeout=60)
    finally:
        # Left running, it would go on asking the model of later tests.
        process.kill()
        released.set()
    assert (process.returncode, errors.strip()) == (
        130,
        "rowen: stopped. What was finished is saved.",
    )
    process.join = process.wait
    assert_recovers("stopped", process)


def test_a_huge_harvest_finishes_without_its_workers(rowen, folder, tmp_path):
    huge, usual = tmp_path / "huge", tmp_path / "usual"
    process = doomed.start(["harvest", folder, "--home", huge], doomed.treat_as_huge)
    assert rowen("harvest", folder, "--home", usual).code == 0
    process.join(120)
    assert (process.exitcode, doomed.survivors(process)) == (0, [])
    assert (huge / "search.sqlite").exists()
    assert dump(huge) == dump(usual)


def test_two_at_once_leave_one_correct_register(command, assert_recovers, model):
    model.requests.clear()
    processes = [doomed.start(command("crowded")) for _ in range(2)]
    for process in processes:
        process.join(120)
    assert 0 in [process.exitcode for process in processes]
    assert_recovers("crowded", processes[0])
    assert len(model.requests) == 4


def test_a_second_harvest_says_who_holds_the_lock(rowen, home, tmp_path, monkeypatch):
    monkeypatch.setattr("rowen.tasks.harvest.setup.RUN_LOCK_WAIT_SECONDS", 0.1)
    with hold(home, "harvest", 0):
        result = rowen("harvest", tmp_path)
    assert (result.code, f"held by process {os.getpid()}" in result.err) == (1, True)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_harvest_succeeds_while_a_client_holds_the_register(
    rowen, query, home, tmp_path, read_only
):
    Transcript(tmp_path, "s1").missing_program("pnpm")
    rowen("harvest", tmp_path)
    client = f"""import duckdb
db = duckdb.connect({str(home.register)!r}, read_only={read_only})
print(flush=True)
input()
print(db.sql("FROM sessions").shape[0])"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", client], **pipes) as process:
        process.stdout.readline()
        Transcript(tmp_path, "s2").missing_program("pnpm")
        assert rowen("harvest", tmp_path).code == 0
        assert process.communicate("\n")[0] == "1\n"
    assert query("SELECT sessions FROM findings") == [(2,)]


def test_a_write_that_finds_no_room_loses_nothing(rowen, command, assert_recovers, tmp_path):
    first = command("full")
    first[1] = next(first[1].rglob("s1.jsonl"))
    rowen(*first[:2], *first[4:])
    before = (tmp_path / "full/register.duckdb").read_bytes()
    process = doomed.start(command("full"), doomed.limit_file_size, len(before) + 1000)
    process.join(120)
    assert process.exitcode == 1
    assert (tmp_path / "full/register.duckdb").read_bytes() == before
    assert not list(tmp_path.glob("full/draft*"))
    assert_recovers("full", process)


def test_an_unreadable_file_is_named_and_the_rest_are_read(rowen, query, tmp_path):
    Transcript(tmp_path).prompt("Hello.")
    (tmp_path / "loop.jsonl").symlink_to("loop.jsonl")
    result = rowen("harvest", tmp_path)
    assert (result.code, f"Cannot read {tmp_path / 'loop.jsonl'}" in result.err) == (1, True)
    assert len(query("FROM events")) == 1
