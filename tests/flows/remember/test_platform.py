"""mem0's own client against the stand-in. Whatever happens, nothing is written twice."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.mem0 import KEY, TEXT, Reply, ledger_lines, payload

OTHER = payload("The staging database listens on port 5433, as compose.yaml says.")


def statuses(report):
    return [result["status"] for result in report["results"]]


def test_pending_then_succeeded(remember, platform, home, query):
    platform.statuses = ["PENDING", Reply(503, {}), "RUNNING", "SUCCEEDED"]
    given = payload(metadata={"expires_at": "2099-01-01T00:00:00Z"})
    code, report = remember("--payload", given)

    [event_id], [sent], [line] = platform.events, platform.adds, ledger_lines(home)
    assert (code, report["store"], report["succeeded"]) == (0, "platform", 1)
    assert sent == {
        "messages": [{"role": "user", "content": TEXT}],
        "user_id": "tester",
        "agent_id": "executive",
        "app_id": "shop",
        "run_id": "2026-03-01-manual-ci",
        "metadata": {**line["payload"]["metadata"], "immutable": False},
        "expiration_date": "2099-01-01",
        "infer": False,
    }
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z", line["ts"])
    assert (line["ok"], line["eventId"], line["body"]["status"]) == (True, event_id, "SUCCEEDED")
    assert line["memoryId"] == line["memory_id"] == f"memory-of-{event_id}"
    assert line["ms"] == line["latency_ms"]
    assert None not in line.values()
    assert query("SELECT event_id, type, text FROM memories") == [(event_id, "semantic", TEXT)]
    assert not any("search" in path for path in platform.paths)

    assert statuses(remember("--payload", given)[1]) == ["DUPLICATE"]
    assert len(platform.adds) == len(ledger_lines(home)) == 1


@pytest.mark.parametrize(
    "body",
    [
        {"results": [{"id": "m1", "data": {"memory": TEXT}, "event": "ADD"}]},
        {"status": "SUCCEEDED", "event_id": "e1", "results": [{"id": "m1"}]},
        [{"id": "m1", "data": {"memory": TEXT}, "event": "ADD"}],
    ],
)
def test_a_synchronous_reply_counts(send, platform, body):
    platform.on_add = lambda _: Reply(200, body)
    report = send(payload())
    assert (report["ok"], report["results"][0]["memoryId"]) == (True, "m1")


@pytest.mark.parametrize(
    ("status", "shown"),
    [("FAILED", "Embedding backend gave up <after 3 tries>."), ("CANCELLED", '"CANCELLED"')],
)
def test_an_event_that_ends_badly_is_shown_and_not_retried(rowen, platform, home, status, shown):
    platform.statuses = ["PENDING", status]
    result = rowen("remember", "--batch", json.dumps([payload(), payload(), OTHER]))

    assert result.code == 1
    assert shown in result.out
    assert all(f"{status} event {event_id}" in result.out for event_id in platform.events)
    assert [line["status"] for line in ledger_lines(home)] == [status, status]
    assert len(platform.adds) == 2


def test_a_timeout_is_never_sent_again_and_resolve_settles_it(
    remember, platform, home, query, monkeypatch
):
    monkeypatch.setenv("V3_MEM0_POLL_SECONDS", "0.05")
    platform.statuses = ["RUNNING"]
    assert remember("--payload", payload())[0] == 1
    [event_id], [line] = platform.events, ledger_lines(home)
    assert (line["status"], line["eventId"], "body" in line) == ("TIMEOUT", event_id, False)

    for arguments in (["--payload", payload(), "--again", "impatient"], ["--resolve"]):
        code, report = remember(*arguments)
        assert (code, statuses(report)) == (1, ["TIMEOUT"])

    platform.events[event_id] = ["SUCCEEDED"]
    assert statuses(remember("--resolve", "--dry-run")[1]) == ["TIMEOUT"]
    code, report = remember("--resolve")
    assert (code, report["results"][0]["memoryId"]) == (0, f"memory-of-{event_id}")
    assert statuses(remember("--payload", payload())[1]) == ["DUPLICATE"]
    assert query("SELECT status, resolved_at IS NULL FROM memory_attempts") == [
        ("SUCCEEDED", False)
    ]
    assert len(platform.adds) == 1


def test_an_event_that_mem0_has_lost_is_left_to_a_person(send, platform, monkeypatch):
    monkeypatch.setenv("V3_MEM0_POLL_SECONDS", "0.05")
    platform.statuses = [Reply(404, {"detail": "Not found."})]
    assert statuses(send(payload())) == ["TIMEOUT"]
    assert statuses(send()) == ["UNKNOWN"]

    platform.statuses = ["SUCCEEDED"]
    assert send(payload(), again="not in the dashboard")["ok"]
    assert send()["total"] == 0


def test_a_wrong_key_sends_nothing(send, platform, home, monkeypatch):
    monkeypatch.setenv("V3_MEM0_API_KEY", "m0-not-the-key")
    report = send(payload(), OTHER)
    assert (report["ok"], statuses(report), platform.paths) == (
        False,
        ["ERROR", "ERROR"],
        ["/v1/ping/"],
    )
    assert re.search("HTTP 401.*Invalid API key.*V3_MEM0_API_KEY", ledger_lines(home)[0]["error"])

    monkeypatch.setenv("V3_MEM0_API_KEY", KEY)
    assert send(payload(), OTHER)["succeeded"] == len(platform.adds) == 2


@pytest.mark.parametrize("status", [401, 429])
def test_a_rerun_sends_only_what_was_refused(send, platform, home, status):
    refusal = Reply(status, {"detail": f"Not now, {KEY}."}, {"Retry-After": 7})
    platform.on_add = lambda _: refusal if len(platform.adds) == 1 else None
    report = send(payload(), OTHER)
    assert (report["ok"], statuses(report)) == (False, ["ERROR", "SUCCEEDED"])
    assert re.search(f"HTTP {status}.*Retry-After: 7", report["results"][0]["error"])
    assert KEY not in json.dumps(ledger_lines(home))

    report = send(payload(), OTHER)
    assert (report["ok"], statuses(report), len(platform.events)) == (
        True,
        ["SUCCEEDED", "DUPLICATE"],
        2,
    )


@pytest.mark.parametrize("reply", [Reply(502, {}), Reply(200, {"message": "Fine."})])
def test_a_write_that_may_have_landed_is_not_sent_again(send, platform, reply):
    platform.on_add = lambda _: reply
    for _ in range(2):
        report = send(payload())
        assert (report["ok"], statuses(report)) == (False, ["ERROR"])
    assert len(platform.adds) == 1


def test_a_kill_between_send_and_ledger(remember, platform, home, query):
    command = [sys.executable, "-m", "rowen", "remember", "--payload", json.dumps(payload())]
    platform.on_add = lambda _: process.kill()
    with subprocess.Popen(command) as process:
        assert process.wait(timeout=300) != 0
    platform.on_add = lambda _: None
    assert [line["status"] for line in ledger_lines(home)] == ["UNKNOWN"]

    code, report = remember("--batch", [payload(), OTHER])
    assert (code, statuses(report)) == (1, ["UNKNOWN", "SUCCEEDED"])
    assert query("SELECT text FROM memory_attempts WHERE in_doubt") == [(TEXT,)]
    assert statuses(remember("--resolve")[1]) == ["UNKNOWN"]

    platform.searchable = [{"id": "m0", "memory": "Another."}, {"id": "m1", "memory": TEXT}]
    code, report = remember("--resolve")
    assert (code, report["results"][0]["memoryId"]) == (0, "m1")
    assert [sent["messages"][0]["content"] for sent in platform.adds] == [TEXT, OTHER["text"]]


def test_the_event_id_is_on_disk_before_polling(send, platform, home, monkeypatch):
    seen, event = [], platform.event
    monkeypatch.setattr(platform, "event", lambda id: seen.extend(ledger_lines(home)) or event(id))
    send(payload())
    assert [line["eventId"] for line in seen] == list(platform.events)


def test_again_writes_a_fact_once_more_and_records_why(remember, platform, query):
    reworded = payload(f"  {TEXT.upper()} ", run_id="2026-04-01-manual-ci")
    assert statuses(remember("--batch", [payload(), reworded])[1]) == ["SUCCEEDED", "DUPLICATE"]
    _, report = remember("--batch", [payload(), reworded], "--again", "project was wiped")
    assert statuses(report) == ["SUCCEEDED", "DUPLICATE"]
    assert query("SELECT again FROM memories") == [(None,), ("project was wiped",)]


def test_a_damaged_ledger_stops_the_run(rowen, remember, platform, home):
    remember("--payload", payload())
    [day] = home.path.glob("ledgers/harvest-runs/*.jsonl")
    day.write_bytes(day.read_bytes()[:40])
    result = rowen("remember", "--payload", json.dumps(payload()))
    assert (result.code, len(platform.adds)) == (1, 1)
    assert f"Line 1 of {day}" in result.err
