"""`--payload` and `--batch`, as far as the store's door."""

import io
import json
import sys

import pytest

from rowen.flows.remember import remember as remember_flow
from tests.support.mem0 import ledger_lines, payload


def test_a_dry_run_prints_the_stamped_payloads_without_mem0(remember, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "mem0", None)
    monkeypatch.setenv("V3_MEM0_COHORT", "spring")
    stamps = {"schema_version": "1.0.0", "env": "prod", "cohort": "spring", "actor": "human"}
    stamps["harvest_run"] = "2026-03-01-manual-ci"
    expected = payload(metadata=stamps, user_id="tester", agent_id="executive", immutable=False)
    assert remember("--payload", payload(), "--dry-run") == (0, [expected])
    assert not home.path.exists()


def test_writing_without_the_extra_says_how_to_install_it(rowen, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "mem0", None)
    result = rowen("remember", "--payload", json.dumps(payload()))
    assert (result.code, ledger_lines(home)) == (1, [])
    assert "required_tool_missing" in result.err and "rowen[mem0]" in result.err


def test_one_bad_payload_stops_the_batch_and_every_error_is_named(rowen, platform, home):
    batch = [payload(), payload("", {"tags": ["ok", "no good"]}, colour="red"), 7]
    result = rowen("remember", "--json", "--batch", json.dumps(batch))
    errors = [(error["index"], error["field"]) for error in json.loads(result.out)["errors"]]
    assert errors == [(1, "text"), (1, "metadata.tags[1]"), (2, "(root)")]
    assert "[1] metadata.tags[1]" in result.err and "Unknown key colour" in result.err
    assert (result.code, platform.paths, ledger_lines(home)) == (1, [], [])


def test_only_the_embedded_store_has_a_built_in_user(rowen, monkeypatch):
    monkeypatch.delenv("V3_MEM0_USER_ID")
    monkeypatch.delenv("V3_MEM0_API_KEY", raising=False)
    result = rowen("remember", "--dry-run", "--json", "--payload", json.dumps(payload()))
    assert [one["user_id"] for one in json.loads(result.out)] == ["local"]
    monkeypatch.setenv("V3_MEM0_API_KEY", "unused")
    result = rowen("remember", "--dry-run", "--payload", json.dumps(payload()))
    assert result.code == 1 and "V3_MEM0_USER_ID" in result.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_and_standard_input_as_windows_saves_them(
    remember, user_home, monkeypatch, encoding
):
    batch = [payload("Größe in sizes.toml is in bytes.")]
    data = json.dumps(batch, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
    (user_home / "batch.json").write_bytes(data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    for given in ("@batch.json", "-"):
        assert remember("--batch", given, "--dry-run")[1][0]["text"] == batch[0]["text"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([], 2, "Give one of"),
        (["notes.md", "--from-register"], 2, "Give one of"),
        (["--batch", "[]", "--again", " "], 2, "needs a reason"),
        (["--batch", "[\n{,]"], 1, "line 2"),
        (["--batch", "{}"], 1, "--payload"),
        (["--batch", "@absent.json"], 1, "does not exist"),
        (["--batch", "@loop-state.json"], 1, "operational"),
        (["--batch", json.dumps([0] * 1001)], 1, "limit of 1,000"),
        (["--payload", '{"text": "\\ud800"}'], 1, "not valid JSON"),
    ],
)
def test_bad_input_is_named(rowen, arguments, code, message):
    result = rowen("remember", *arguments)
    assert result.code == code and message in result.err


def test_secrets_are_redacted_before_they_leave(remember, platform, home):
    secret = "ghp_" + "a1B2" * 9
    _, report = remember("--payload", payload(f"deploy.sh pushes with {secret} today."))
    assert "deploy.sh pushes with [redacted]" in platform.adds[0]["messages"][0]["content"]
    assert secret not in json.dumps([platform.adds, ledger_lines(home), report])


def test_a_private_token_never_leaves(remember, platform, configure):
    configure('[privacy]\nprivate_tokens = ["blue-heron"]')
    code, report = remember("--payload", payload("Blue Heron uses a.py", {"tags": ["blue_heron"]}))
    assert [error["field"] for error in report["errors"]] == ["text", "metadata.tags[0]"]
    assert (code, platform.paths) == (1, [])


def test_memory_can_be_turned_off(rowen, home, monkeypatch):
    monkeypatch.setenv("V3_MEMORY_ENABLED", "False")
    expected = '{"ok":true,"skipped":true,"reason":"V3_MEMORY_ENABLED=false"}\n'
    assert rowen("remember", "--payload", "{}") == (0, expected, "")
    assert not home.path.exists()


def test_the_flow_runs_from_python(platform):
    report = remember_flow(batch=[payload(app_id=None)], app_id="till")
    assert (report.succeeded, platform.adds[0]["app_id"]) == (1, "till")
