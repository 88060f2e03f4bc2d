"""A program written against c855f1a gets the same results."""

import pytest

from tests.compat import program
from tests.support.evolving import distilling, draft
from tests.support.learnings import verifier

HARVESTED = {
    "read": (1, 3, []),
    "findings": (1, True),
    "spent": (None, 0, 0, 0.0),
    "failures": ([], None),
}
RESULTS = {
    "harvest": HARVESTED,
    "start_harvest": HARVESTED | {"has_progress": True},
    "evaluate": {"corrections": (1, 1.0), "unlabelled": (None, None, 0), "harvest": (3, 0)},
    "lessons": {"run": ("dry-run", "weekly", None), "found": (1, [])},
    "remember": {"payload": (True, [], ["shop"]), "batch": (True, [], ["shop"])},
    "learnings": {
        "decisions": [("plan-diff", "confirmed", "adopted-X")],
        "counts": (1, 0),
        "problems": [],
    },
    "evolve": {"proposals": [("close-pools", "proposed", "low")], "counts": (1, 0), "problems": []},
}


@pytest.mark.parametrize("flow", RESULTS)
def test_a_flow_takes_its_documented_arguments(flow, model, monkeypatch, tmp_path):
    monkeypatch.setenv("V3_MEM0_USER_ID", "tester")
    model.script = distilling([draft()]) if flow == "evolve" else verifier()
    run = getattr(program, f"run_{flow}")
    assert run(tmp_path, model.spec, tmp_path / "home") == RESULTS[flow]
