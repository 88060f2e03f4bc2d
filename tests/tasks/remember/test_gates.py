import pytest

from rowen.privacy.leaks import LeakCheck
from rowen.schemas.memory_proposals import ProposedMemory
from rowen.tasks.remember.gates import Gates

POOL = "The nightly job died with ECONNRESET after 4f9c2ab raised the pool size\nin db.toml to 200."
VENDOR = "Printers at the Lisbon warehouse jam when labels are damp, says Labelo."
CHINESE = "修改config.yaml之后必须重新启动服务，否则缓存不会更新。"
SOURCE = "\n\n".join([POOL, VENDOR, CHINESE, "Good tests keep the code clean."])


def verdict(text, quote):
    memory = ProposedMemory(
        text=text,
        quote=quote,
        type="semantic",
        category="technical",
        importance="low",
        confidence=1,
    )
    return Gates(SOURCE, ["2026-03-01-shop"], LeakCheck(["heron"])).reason_against(memory)


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("Keep the pool in db.toml under 200, or nightly connections drop.", POOL),
        ("Run 2026-03-01-shop lost its nightly job to a large pool.", POOL.replace("\n", " ")),
        ("Store labels dry: damp ones jam the `Labelo` printers.", VENDOR),
        ("缓存只在启动时读取config.yaml，所以改完要重启服务。", CHINESE),
    ],
)
def test_a_specific_supported_fact_passes(text, quote):
    assert verdict(text, quote) is None


@pytest.mark.parametrize(
    ("text", "quote", "reason"),
    [
        (POOL, POOL, "restatement"),
        (
            "A nightly job died with `ECONNRESET` when 4f9c2ab raised pool size.",
            POOL,
            "restatement",
        ),
        ("This document describes the nightly job and db.toml.", POOL, "restatement"),
        (CHINESE, CHINESE, "restatement"),
        ("Always write good `tests` and clean code.", "Good tests keep the code", "too generic"),
        ("", POOL, "too generic"),
        ("Damp labels cause printer trouble in warehouses.", VENDOR, "no stable identifier"),
        ("Damp labels cause printer trouble in `tests`.", VENDOR, "no stable identifier"),
        ("Damp labels cause printer trouble for `Inkwell`.", VENDOR, "no stable identifier"),
        ("Keep the pool in db.toml under 200.", "The pool must stay small.", "unsupported"),
        ("Keep the pool in db.toml under 200.", "", "unsupported"),
        ("Keep the pool in db.toml under 200.", VENDOR, "unsupported"),
        ("Commit 9e8d7c6 made the pool in db.toml too large.", POOL, "unsupported: 9e8d7c6"),
        ("Heron's pool in db.toml is too large.", POOL, "private"),
    ],
)
def test_a_rejection_names_its_gate(text, quote, reason):
    assert verdict(text, quote).startswith(reason)
