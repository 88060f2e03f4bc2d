"""The reaper, on processes that these tests start."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from rowen.harness import reaper
from rowen.projects.workspaces import STATE

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the harness runs on POSIX systems")

IDLE = "import sys; print(flush=True); sys.stdin.read()"
BUSY = "print(flush=True)\nwhile True: pass"
FIRING = """import subprocess, sys
reap = '''import pathlib, rowen.harness.reaper as reaper
reaper.OLD_ENOUGH_SECONDS = 0
print(reaper.reap(pathlib.Path(), False), flush=True)'''
for _ in range(2):
    subprocess.run([sys.executable, "-c", reap])
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def repo(user_home, monkeypatch):
    monkeypatch.setattr(reaper, "OLD_ENOUGH_SECONDS", 0)
    monkeypatch.setattr(reaper, "CPU_SAMPLE_SECONDS", 0.2)
    (user_home / STATE).mkdir(parents=True)
    return user_home


@pytest.fixture
def start(repo):
    started = []

    def run(name, code):
        (repo / name).write_text(code)
        command = [sys.executable, name]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        started[-1].first_line = started[-1].stdout.readline()
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def log(repo, process, start_offset=0.0):
    (repo / STATE / "harvest_pids.log").write_text(f"\ufeff{process.pid}\r\n\r\njunk\r\n")
    if start_offset is not None:
        starts = {process.pid: psutil.Process(process.pid).create_time() + start_offset}
        (repo / STATE / "harvest_pids.starts.json").write_text(json.dumps(starts))


def wait_until_asleep(process):
    while psutil.Process(process.pid).status() == psutil.STATUS_RUNNING:
        time.sleep(0.01)


def logged(repo):
    return list(map(int, (repo / STATE / "harvest_pids.log").read_text().split()))


def test_a_firing_spares_its_launcher_and_a_later_one_ends_it(repo, start):
    launcher = start("claude", FIRING)
    assert [launcher.first_line, launcher.stdout.readline()] == [b"[]\n", b"[]\n"]
    assert logged(repo) == [launcher.pid]
    launcher.stdout.readline()
    wait_until_asleep(launcher)
    assert reaper.reap(repo, dry_run=False) == [launcher.pid]
    assert launcher.wait(30) == -signal.SIGTERM
    assert launcher.pid not in logged(repo)


@pytest.mark.parametrize(
    ("name", "code", "start_offset"),
    [
        pytest.param("claude", BUSY, 0, id="busy"),
        pytest.param("editor", IDLE, 0, id="not claude"),
        pytest.param("claude-tools.py", IDLE, 0, id="named after claude"),
        pytest.param("claude", IDLE, -600, id="id used again"),
        pytest.param("claude", IDLE, None, id="start unknown"),
    ],
)
def test_what_may_not_be_a_leak_is_spared(repo, start, name, code, start_offset):
    process = start(name, code)
    log(repo, process, start_offset)
    assert (reaper.reap(repo, dry_run=False), process.poll()) == ([], None)


def test_a_young_firing_stays_in_the_log(repo, start, monkeypatch):
    monkeypatch.setattr(reaper, "OLD_ENOUGH_SECONDS", 1800)
    process = start("claude", IDLE)
    log(repo, process)
    assert reaper.reap(repo, dry_run=False) == []
    assert process.pid in logged(repo)


def test_a_process_that_did_not_log_itself_is_spared(repo, start):
    process = start("claude", IDLE)
    assert (reaper.reap(repo, dry_run=False), process.poll()) == ([], None)


def test_a_dry_run_names_the_leak_and_leaves_it(repo, start):
    process = start("claude", IDLE)
    log(repo, process)
    before = (repo / STATE / "harvest_pids.log").read_bytes()
    wait_until_asleep(process)
    assert (reaper.reap(repo, dry_run=True), process.poll()) == ([process.pid], None)
    assert (repo / STATE / "harvest_pids.log").read_bytes() == before
