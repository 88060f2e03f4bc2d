"""Rowen's harvest beside agentsview's sync, with no model, as whole processes.

Run from the project's folder, with 6 GB free in the temporary folder:
python -m benchmarks.harvest ../shared --peer PATH/TO/agentsview [CASE...]
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from functools import partial
from pathlib import Path

from benchmarks.processes import peak_megabytes, seconds_of

ROWEN = str(Path(sys.executable).with_name("rowen"))
ENTRY_ID = re.compile(rb'((?:[uU]uid":\s*"|"toolu_))\w{8}')
# The same harvest in a process where Prefect has started already, for the time without start-up.
WARM = """import sys, tempfile, time
from rowen.flows.harvest import harvest
with tempfile.TemporaryDirectory() as home:
    harvest(sys.argv[2], home=home)
started = time.perf_counter()
harvest(sys.argv[1])
print(time.perf_counter() - started)"""


class Bench:
    def __init__(self, shared, peer, folder):
        self.peer, self.folder = peer, folder
        self.corpus = shared / "corpus/claude"
        self.small, self.large = folder / "x1", folder / "x10"
        for copies, out in ((1, self.small), (10, self.large)):
            scale = [sys.executable, shared / "tools/scale_corpus.py", str(copies), out]
            subprocess.run(scale, check=True)
        # The first run on a machine compiles the secret scanner's rules.
        first = seconds_of([ROWEN, "demo"], self.environment(self.small))
        print(f"First start on this machine, `rowen demo`: {first:.1f} s")

    def environment(self, corpus):
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder / "user"),
            "ROWEN_HOME": str(self.home(corpus)),
            "AGENTSVIEW_DATA_DIR": str(self.home(corpus, "peer")),
            "CLAUDE_PROJECTS_DIR": str(corpus / "projects"),
            "AGENTSVIEW_NO_DAEMON": "1",
            "AGENTSVIEW_TELEMETRY_ENABLED": "0",
            "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        }

    def home(self, corpus, tool="rowen"):
        return self.folder / f"{tool}-{corpus.name}"

    def clear(self, corpus, tool="rowen"):
        shutil.rmtree(self.home(corpus, tool), ignore_errors=True)

    def harvest(self, corpus, **options):
        return seconds_of([ROWEN, "harvest", corpus], self.environment(corpus), **options)

    def first(self):
        sync = partial(seconds_of, [self.peer, "sync"], self.environment(self.large))
        ours = self.harvest(self.large, runs=3, prepare=partial(self.clear, self.large))
        theirs = sync(runs=3, prepare=partial(self.clear, self.large, "peer"))
        compare("First harvest", ours, theirs, "agentsview")
        compare("Nothing new", self.harvest(self.large, runs=7), sync(runs=7), "agentsview")

    def grown(self):
        whole, warm = {}, {}
        other = max((self.corpus / "projects/fixtures").iterdir(), key=os.path.getsize)
        for corpus in (self.large, self.small):
            self.harvest(corpus)
            grow = partial(append_copies, usual_session(corpus), 10**6)
            whole[corpus] = self.harvest(corpus, runs=5, prepare=grow)
            command, times = [sys.executable, "-c", WARM, corpus, other], []
            for _ in range(5):
                grow()
                times.append(float(subprocess.check_output(command, env=self.environment(corpus))))
            warm[corpus] = sorted(times)[2]
        compare("A session grew by 1 MB", *whole.values(), "111 MB history")
        compare("The same, without start-up", *warm.values(), "111 MB history")

    def memory(self):
        giant = self.folder / "giant"
        giant.mkdir()
        append_copies(shutil.copy(usual_session(self.small), giant), 3 * 10**9)
        for name, corpus in (("1.1 GB", self.large), ("one 3 GB transcript", giant)):
            self.clear(corpus)
            peak = peak_megabytes([ROWEN, "harvest", corpus], self.environment(corpus))
            print(f"Peak memory, {name}: {peak:.0f} MB")
        shutil.rmtree(giant)

    def index(self):
        whole = self.harvest(self.large, prepare=partial(self.clear, self.large))
        remove = (self.home(self.large) / "search.sqlite").unlink
        command = [ROWEN, "search", "--all-projects", "tests"]
        timed = partial(seconds_of, command, self.environment(self.large), runs=3)
        building = timed(prepare=remove) - timed()
        compare("Building the index alone", building, whole - building, "the rest of a harvest")

    def size(self):
        for corpus in (self.large, self.corpus):
            self.harvest(corpus)
            print(f"Home, {corpus.name}: {bytes_in(self.home(corpus)) / bytes_in(corpus):.1%}")

    def queries(self):
        self.harvest(self.large)
        timed = partial(seconds_of, environment=self.environment(self.large), runs=21)
        query, register = "SELECT * FROM open", self.home(self.large) / "register.duckdb"
        bare = f"import duckdb; duckdb.connect({str(register)!r}, True).sql({query!r}).fetchall()"
        theirs = timed([sys.executable, "-c", bare])
        search = ["search", "--all-projects", "the command that fixed the failing tests"]
        for command in (["list"], ["sql", query], search, ["--help"]):
            compare(f"rowen {command[0]}", timed([ROWEN, *command]), theirs, "bare DuckDB")

    def hook(self):
        self.harvest(self.large)
        timed = partial(seconds_of, environment=self.environment(self.large), runs=41)
        project = subprocess.check_output(
            [ROWEN, "sql", "SELECT max(project) FROM active_issues", "--format", "csv"],
            env=self.environment(self.large),
        ).split()[1]
        call = b'{"session_id": "s", "source": "startup", "cwd": "%s"}' % project
        command = [ROWEN, "hook", "session-start"]
        assert subprocess.check_output(command, input=call, env=self.environment(self.large))
        bare = timed([sys.executable, "-c", "pass"])
        compare("The session-start hook", timed(command, input=call), bare, "python -c pass")


def usual_session(corpus):
    """The transcript whose size is nearest to 1 MB."""
    return min(corpus.glob("projects/*/*.jsonl"), key=lambda path: abs(path.stat().st_size - 1e6))


def append_copies(path, wanted_bytes):
    """Repeat a transcript's first megabyte at its end, with new ids each time."""
    with open(path, "rb+") as file:
        start = b"".join(file.readlines(10**6 - 1))
        end = file.seek(0, os.SEEK_END) + wanted_bytes
        while True:
            salt = uuid.uuid4().int
            file.write(ENTRY_ID.sub(partial(salted, salt), start))
            if file.tell() > end - len(start) / 2:
                return


def salted(salt, match):
    return match[1] + b"%08x" % (hash((salt, match[0][-8:])) % 16**8)


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def compare(case, ours, theirs, other):
    print(f"{case}: {ours:.3f} s; {other}: {theirs:.3f} s; ratio {ours / theirs:.2f}", flush=True)


def main():
    cases = ["first", "index", "size", "queries", "hook", "memory", "grown"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/ and tools/")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(cases)}")
    parser.add_argument("--peer", default="agentsview")
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.shared.resolve(), arguments.peer, Path(folder))
        for case in arguments.cases or cases:
            getattr(bench, case)()


if __name__ == "__main__":
    main()
