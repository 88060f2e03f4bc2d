"""Each page of the app, and decisions, over HTTP, against a bare DuckDB query.

Run from the project's folder: python -m benchmarks.ui [--runs N] [HOME...]
It measures a copy of each home, or with none a register of 20,000 sessions that is built by SQL.
Times are the server's processor time, which other work on the machine disturbs less than the clock.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import httpx
import psutil

from benchmarks.scale import SIZES, build, measure
from rowen.findings.publishing import refresh_active
from rowen.home import Home
from rowen.recall.index import update_index
from rowen.register.queries import list_findings
from rowen.register.store import Register
from rowen.web.pieces import session_url
from rowen.web.rendering import stamp, url

LONGEST_SESSION = "SELECT session_id FROM events GROUP BY ALL ORDER BY count(*) DESC, 1 LIMIT 1"
BARE = "import duckdb, sys; duckdb.connect(sys.argv[1], True).sql('SELECT * FROM open').fetchall()"


@contextmanager
def signed_in(home):
    """A server that has finished starting, and a client of it."""
    command = [sys.executable, "-m", "rowen", "ui", "--no-open", "--home", home]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            origin = f"http://{urlsplit(address).netloc}"
            options = {"headers": {"Origin": origin}, "trust_env": False, "timeout": 120}
            with httpx.Client(base_url=origin, **options) as client:
                client.get(address)
                while server.cpu_percent(0.5) > 5:
                    time.sleep(0.1)
                yield server, client
        finally:
            server.terminate()


def one_round(client, finding, session_id):
    """Makes each request, and then gives its name. The register is left as it was."""
    page = f"/findings/{finding.id}"
    for name, address in {
        "inbox": "/inbox",
        "projects": "/projects",
        "project": url("/project", name=finding.project),
        "finding": page,
        "session": session_url(session_id),
        "search": url("/search", q="run the build script"),
        "harvest": "/harvest",
    }.items():
        client.get(address).raise_for_status()
        yield name
    for action, fields in {"accept": {}, "edit": {"text": "Say it anew."}, "dismiss": {}}.items():
        client.post(f"{page}/{action}", data={"seen": stamp(finding), "next": "/harvest", **fields})
        yield action
        [step] = re.findall(r'name="step" value="(\d+)"', client.get("/harvest").text)
        yield None
        client.post("/undo", data={"step": step})
        yield "undo"
        assert "Undone" in client.get("/harvest").text
        yield None


def compare(home, runs):
    """On the finding with most evidence, its project, and the longest session."""
    register = Register(Home(home))
    # As a harvest leaves it.
    refresh_active(register)
    update_index(register)
    with register.read() as db:
        undecided = (one for one in list_findings(db, "open", None) if one.tier != "human-reviewed")
        finding = max(undecided, key=lambda one: one.tally)
        [(session_id,)] = db.execute(LONGEST_SESSION).fetchall()
    seconds, bare = defaultdict(list), []
    with signed_in(home) as (server, client):
        for _ in range(runs):
            bare.append(measure(["-c", BARE, register.path], home)[1])
            used = sum(server.cpu_times()[:2])
            for name in one_round(client, finding, session_id):
                before, used = used, sum(server.cpu_times()[:2])
                seconds[name].append(used - before)
    del seconds[None]
    print(f"a bare query: {median(bare):.2f} s. Each request's median, and its slowest:")
    for name, times in seconds.items():
        both = (f"{one:.2f} s ({one / median(bare):.1f}x)" for one in (median(times), max(times)))
        print(f"{name:<9}", *both, sep="   ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", nargs="*", metavar="HOME", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for source in arguments.homes or [None]:
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder, "home")
            if source:
                shutil.copytree(source, home)
            else:
                build(home, max(SIZES))
            print(source or f"{max(SIZES):,} sessions")
            compare(home, arguments.runs)


if __name__ == "__main__":
    main()
