"""The reading commands on registers of 2,000 and 20,000 sessions, which are built by SQL.

Run from the project's folder: python -m benchmarks.scale [--runs N] [CASE...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (2_000, 20_000)
# For each session: 20 events, an occurrence, a quarter of a finding and, after the first fifth of
# the sessions, a delivery of each of its project's 8 active issues. There are 5 projects.
FILL = """
CREATE TEMP TABLE numbered AS
SELECT i, md5(i::VARCHAR)::UUID::VARCHAR AS id, '/work/project-' || i % 5 AS project,
       TIMESTAMP '2025-01-01' + to_minutes(i * 500000 // {sessions}) AS moment,
       'friction-' || if(i % 4 = 0, i % 40, i % ({sessions} // 4)) AS finding_id
FROM range({sessions}) t (i);
INSERT INTO sessions BY NAME
SELECT id AS session_id, if(i % 11 = 10, md5((i - 5)::VARCHAR)::UUID::VARCHAR, id) AS lineage_id,
       project, 'claude' AS agent, project AS directory, project AS identity,
       moment AS started_at, moment + INTERVAL 20 MINUTE AS ended_at FROM numbered;
INSERT INTO transcripts BY NAME
SELECT i AS transcript_id, '/logs/' || id || '.jsonl' AS path, 'claude' AS agent, id AS session_id,
       20000 AS size_bytes, 0 AS modified_ns, 20000 AS read_bytes, md5(id) AS fingerprint,
       '{{}}' AS reader_state, 20 AS event_count FROM numbered;
INSERT INTO stored_events BY NAME
SELECT i AS transcript_id, n AS position, md5(id || n) AS entry_id, 0 AS block, id AS session_id,
       ['prompt', 'tool_call', 'tool_result'][n % 3 + 1] AS kind, n * 1000 AS byte_offset,
       moment + to_minutes(n) AS occurred_at, 'Step ' || n || ' of task ' || i AS text
FROM numbered, range(20) t (n) ORDER BY i, n;
INSERT INTO progress
SELECT i, extractor, 0, 20, 'done' FROM numbered, (VALUES ('detector'), ('model')) t (extractor);
INSERT INTO stored_findings BY NAME
SELECT 'friction-' || i AS id, project, 'friction' AS class, 'cause ' || i AS cause,
       'The build step ' || i || ' fails in a new checkout' AS title,
       'It needs a file that only the set-up script writes.' AS why,
       'Run the set-up script before step ' || i || '.' AS how_to_apply, 'open' AS status,
       'automatic' AS tier, 'project' AS scope, true AS instructive, moment AS created_at
FROM numbered WHERE i < {sessions} // 4;
INSERT INTO history SELECT created_at, id, 'detector', 'opened', 'seen twice' FROM stored_findings;
INSERT INTO stored_occurrences BY NAME
SELECT finding_id, md5(id || 5) || ':0' AS key, key AS event_id, id AS session_id,
       moment + INTERVAL 5 MINUTE AS occurred_at, 'No such file: out/' || i AS quote FROM numbered;
INSERT INTO stored_candidates BY NAME
SELECT event_id, class, cause, 'detector' AS origin, session_id, occurred_at, quote, title, why,
       how_to_apply, scope, instructive, false AS standing, 1 AS confidence,
       [] AS related_event_ids, 'stacked' AS outcome, finding_id
FROM stored_occurrences JOIN stored_findings ON id = finding_id;
INSERT INTO selection (finding_id, rank, reason, written_in)
SELECT 'friction-' || i, if(i < 40, i // 5 + 1, NULL), 'a note can prevent it', NULL
FROM range({sessions} // 4) t (i);
INSERT INTO deliveries
SELECT id, 'friction-' || (i % 5 + 5 * n), moment, 'startup', i % 7 > 0, 0.15
FROM numbered, range(8) t (n) WHERE i >= {sessions} // 5 ORDER BY i;
"""
BUILD = """import sys
from rowen.home import Home
from rowen.register.store import Register
with Register(Home(sys.argv[1])).commit(rebuild=True) as db:
    db.execute(sys.argv[2])"""
AGENDA = """from rowen.debrief.agenda import load_agenda
from rowen.home import Home
from rowen.register.store import Register
with Register(Home(None)).read() as db:
    load_agenda(db)"""
ROWEN = ["-m", "rowen"]
CASES = {
    "list": [*ROWEN, "list"],
    "active": [*ROWEN, "active", "--project", "/work/project-0"],
    "show": [*ROWEN, "show", "friction-41"],
    "findings": [*ROWEN, "sql", "FROM findings ORDER BY sessions DESC LIMIT 20"],
    "effects": [*ROWEN, "sql", "FROM effects ORDER BY told DESC LIMIT 20"],
    "overall": [*ROWEN, "sql", "FROM overall_effects"],
    "export": [*ROWEN, "export"],
    "report": [*ROWEN, "report"],
    "agenda": ["-c", AGENDA],
}


def build(home, sessions):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, "-c", BUILD, home, FILL.format(sessions=sessions)], check=True)


def measure(arguments, home):
    """Seconds, processor seconds and peak megabytes (as Linux counts them) of one process."""
    started = time.perf_counter()
    environment = os.environ | {"ROWEN_HOME": str(home)}
    child = subprocess.Popen(
        [sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL
    )
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0, arguments
    seconds = time.perf_counter() - started
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def compare(case, homes, runs):
    """Prints the best of some runs, taken in turns so that both sizes meet the same load."""
    rounds = [[measure(CASES[case], home) for home in homes] for _ in range(runs)]
    small, large = ([*map(min, zip(*size, strict=True))] for size in zip(*rounds, strict=True))
    figures = (
        f"{name} {one:.2f} -> {other:.2f} ({other / one:.1f}x)"
        for name, one, other in zip(("s", "cpu s", "MB"), small, large, strict=True)
    )
    print(f"{case:<9}", *figures, sep="   ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        homes = [Path(folder, str(sessions)) for sessions in SIZES]
        for home, sessions in zip(homes, SIZES, strict=True):
            build(home, sessions)
        for case in arguments.cases or CASES:
            compare(case, homes, arguments.runs)


if __name__ == "__main__":
    main()
