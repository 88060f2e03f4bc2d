"""The real embedded mem0."""

import json
import sys

import pytest

from tests.support.mem0 import TEXT, ledger_lines, payload

pytest.importorskip("qdrant_client", reason="the mem0 extra is not installed")

PORT = "The staging database listens on port 5433, as compose.yaml says."
BATCH = [payload(), payload(PORT, {"type": "procedural"}, run_id="2026-03-01 with spaces")]


def test_a_batch_is_found_by_a_new_process_and_not_written_twice(
    rowen, rowen_process, remember, home, user_home
):
    written = rowen("remember", "--batch", json.dumps(BATCH))
    assert (written.code, written.err) == (0, "")
    for shown in ("manual-harvest", "docs/ci.md", "embedded", TEXT[:80], "high", "Total latency"):
        assert shown in written.out
    ids = [line["memoryId"] for line in ledger_lines(home)]
    assert all(memory_id[:8] in written.out for memory_id in ids)

    code, report = remember("--batch", BATCH)
    assert (code, report["succeeded"], report["duplicates"]) == (0, 0, 2)

    found = rowen_process("remember", "--search", "which port does postgres use", "--json")
    assert (found.code, found.err) == (0, "")
    assert json.loads(found.out)[0]["text"] == PORT
    assert sorted(memory["id"] for memory in remember("--search", "yaml")[1]) == sorted(ids)
    assert remember("--search", "yaml", "--app-id", "another")[1] == []
    assert not (user_home / ".mem0").exists()
    assert sys.modules["mem0.memory.telemetry"].MEM0_TELEMETRY is False


def test_resolve_tells_a_stored_write_from_a_lost_one(remember, home):
    remember("--payload", payload())
    [line] = ledger_lines(home)
    stored = {**line, "ok": False, "status": "UNKNOWN", "inDoubt": True, "memoryId": None}
    lost = {**stored, "payload": {**line["payload"], "text": PORT}, "factKeys": ["another"]}
    [day] = home.path.glob("ledgers/harvest-runs/*.jsonl")
    day.write_text(f"{json.dumps(stored)}\n{json.dumps(lost)}\n")

    remember("--resolve")
    assert [(each["status"], each.get("memoryId")) for each in ledger_lines(home)] == [
        ("SUCCEEDED", line["memoryId"]),
        ("ERROR", None),
    ]


def test_searching_an_empty_home_makes_nothing(rowen, home):
    assert rowen("remember", "--search", "anything") == (0, "No memory found.\n", "")
    assert not home.path.exists()
