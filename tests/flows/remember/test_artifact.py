"""The model's way in, with a scripted model."""

import re

import pytest

from rowen import clock
from tests.support.model import Refusal

RETRO = """# Checkout retro

The nightly job died with ECONNRESET after 4f9c2ab raised the pool size in db.toml to 200.

Seeding takes an hour unless `make seed` gets FAST_SEED=1 from the caller.
"""
POOL = {
    "text": "A pool size of 200 in `db.toml` is too many: it kills the nightly job.",
    "quote": "died with ECONNRESET after 4f9c2ab raised the pool size in db.toml",
}
SEED = {
    "text": "Set `FAST_SEED=1` for `make seed`, or wait an hour for seeding.",
    "quote": "Seeding takes an hour unless `make seed` gets FAST_SEED=1",
}


def proposal(fact, **changes):
    usual = {"type": "semantic", "category": "technical", "importance": "high", "confidence": 0.8}
    return {**fact, **usual, **changes}


@pytest.fixture
def retro(user_home):
    (user_home / "Shop" / ".git").mkdir(parents=True)
    path = user_home / "Shop" / "retro.md"
    path.write_text(RETRO)
    return path


@pytest.fixture
def proposes(model, monkeypatch):
    monkeypatch.setenv("ROWEN_MODEL", model.spec)

    def script(*memories):
        model.script = lambda asked: {"memories": list(memories)}

    return script


def test_code_stamps_what_the_model_may_not(remember, retro, proposes):
    forged = {"user_id": "another", "immutable": False, "source": "x", "tags": ["db", "no good"]}
    proposes(proposal(POOL, type="principle", **forged), proposal(SEED, immutable=True))
    code, [pool, seed] = remember(retro, "--dry-run")

    run_id = pool["run_id"]
    assert code == 0 and re.fullmatch(r"[\d-]{10}-manual-retro", run_id)
    assert pool["text"] == (
        f"{POOL['text']} [source: retro.md; app: shop; run: {run_id}; refs: ECONNRESET, 4f9c2ab]"
    )
    assert (pool["user_id"], pool["immutable"], seed["immutable"]) == ("tester", True, False)
    assert (pool["metadata"]["source"], pool["metadata"]["tags"]) == ("retro.md", ["db"])


def test_a_workers_run_keeps_its_outcome_within_the_budget(rowen, remember, retro, proposes, model):
    assert "--worker-vendor" in rowen("remember", retro, "--trigger", "post-run").err
    assert "app_id" in rowen("remember", retro, "--app-id", "Not A Slug").err
    assert model.requests == []

    proposes(proposal(SEED), proposal(POOL, type="episodic", importance="low", outcome="failure"))
    flags = "--trigger post-run --worker-vendor codex --app-id till --run-id 2026-03-01-till"
    _, [kept] = remember(retro, *flags.split(), "--limit", 1, "--dry-run")
    assert "app: till; run: 2026-03-01-till" in kept["text"]
    expected = {"actor": "worker", "worker_vendor": "codex", "outcome": "failure"}
    assert expected.items() <= kept["metadata"].items()


def test_the_best_are_kept_and_a_rerun_writes_no_runner_up(remember, retro, proposes, platform):
    proposes(proposal(POOL, importance="low"), proposal(SEED))
    for status in ("SUCCEEDED", "DUPLICATE"):
        _, report = remember(retro, "--trigger", "practice-loop")
        assert [(each["status"], each["text"][:3]) for each in report["results"]] == [
            (status, "Set")
        ]
        assert report["rejected"][0]["reason"].startswith("over budget")


def test_a_fact_is_known_on_another_day_and_in_other_words(
    remember, retro, proposes, platform, monkeypatch
):
    proposes(proposal(POOL), proposal(SEED))
    remember(retro)
    later = clock.now().replace(year=2040)
    monkeypatch.setattr(clock, "now", lambda: later)
    retro.write_text(RETRO + "\nAn afterthought.\n")
    proposes(proposal(POOL, text="Keep the pool size in `db.toml` under 200."), proposal(SEED))
    assert remember(retro)[1]["duplicates"] == len(platform.adds) == 2


def test_rejections_give_their_reason_and_zero_is_a_success(rowen, retro, proposes):
    proposes(proposal(POOL, quote="It said no such thing."), proposal(SEED, confidence=7))
    result = rowen("remember", retro)
    assert result.code == 0 and "0 written" in result.out and "2 rejected" in result.out
    assert "Rejected (unsupported" in result.err and "Rejected (invalid" in result.err


def test_the_model_sees_no_secret_and_no_private_token(rowen, retro, proposes, model, configure):
    configure('[privacy]\nprivate_tokens = ["heron"]')
    retro.write_text(f"{RETRO}Heron pays late.\nThe key is ghp_{'a1B2' * 9}\n")
    proposes(proposal(POOL, text=f"{POOL['text']} Ask Heron."))
    result = rowen("remember", retro)
    assert "Rejected (private" in result.err
    assert not re.search("Heron|ghp_", model.requests[0].text + result.out + result.err)


def test_an_unread_part_writes_nothing_and_a_rerun_asks_only_for_it(
    rowen, retro, proposes, model, platform, configure
):
    configure("[models]\nchunk_tokens = 300")
    retro.write_text(RETRO + "\n".join(f"Filler sentence {number}." for number in range(80)))
    model.script = lambda asked: (
        Refusal() if "Part 2" in asked.text else {"memories": [proposal(POOL)]}
    )
    result = rowen("remember", retro)
    assert (result.code, platform.adds) == (1, []) and "Part 2 of 2" in result.err

    model.reset()
    proposes()
    assert rowen("remember", retro).code == 0
    assert (len(model.requests), len(platform.adds)) == (1, 1)


def test_no_model_is_required_tool_missing(rowen, retro):
    result = rowen("remember", retro)
    assert result.code == 1 and "required_tool_missing" in result.err


def test_an_operational_file_is_refused_even_behind_a_link(rowen, retro, proposes, model):
    progress = retro.rename(retro.with_name("Progress.md"))
    retro.symlink_to(progress)
    for path in (progress, retro):
        result = rowen("remember", path)
        assert result.code == 1 and "operational" in result.err
    assert model.requests == []


def test_a_real_document_is_read_whole(remember, shared, proposes, model, configure):
    """The script words one fact a part, from the first line there that has a file's name."""
    pytest.importorskip("qdrant_client", reason="the mem0 extra is not installed")
    document = max((shared / "corpus" / "knowledge").rglob("*.md"), key=lambda p: p.stat().st_size)
    configure("[models]\nchunk_tokens = 4000")

    def script(asked):
        line = re.search(r"(?m)^[^<\n]*?`([\w-]+\.md)`.*$", asked.text)
        words = sorted(re.findall("[a-z]{6,}", line[0]))[:4]
        fact = {"text": f"Consult `{line[1]}` regarding {', '.join(words)}.", "quote": line[0]}
        return {"memories": [proposal(fact), proposal(fact, text=line[0])]}

    model.script = script
    code, report = remember(document, "--trigger", "post-retro", "--app-id", "pipeline")

    shown = "\n".join(asked.text for asked in model.requests)
    assert len(model.requests) > 3
    assert all(line in shown for line in document.read_text(encoding="utf-8").splitlines())
    assert (code, report["succeeded"]) == (0, len(model.requests))
    assert {each["reason"].partition(":")[0] for each in report["rejected"]} == {"restatement"}
    assert len(remember("--search", document.name)[1]) == report["succeeded"]
