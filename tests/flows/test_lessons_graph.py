"""The edges that Prefect records for `lessons` and `remember`."""

from importlib import import_module

from tests.support.lessons import Checkout, Judge
from tests.support.mem0 import payload


def edges(monkeypatch, flow, **arguments):
    module, runs = import_module(f"rowen.flows.{flow}"), {}

    def note(task, run, state):
        runs[run.id] = task.name, run.task_inputs

    for value in vars(module).values():
        if hasattr(value, "on_completion_hooks"):
            monkeypatch.setattr(value, "on_completion_hooks", [note])
    getattr(module, flow)(**arguments)
    return {
        (runs[source.id][0], name)
        for name, inputs in runs.values()
        for sources in inputs.values()
        for source in sources
    }


def test_lessons_is_one_chain_from_its_setup_to_its_branch(monkeypatch, tmp_path, model):
    checkout = Checkout(tmp_path / "shop")
    checkout.commit("fix: flush before renaming")
    model.script = Judge()
    found = edges(monkeypatch, "lessons", project=str(checkout.path), no_pr=True, model=model.spec)
    assert found >= {
        ("prepare", "choose_window"),
        ("choose_window", "find_signals"),
        ("find_signals", "gather_evidence"),
        ("gather_evidence", "match_by_origin"),
        ("match_by_origin", "find_root_causes"),
        ("find_root_causes", "compare_with_stores"),
        ("read_stores", "compare_with_stores"),
        ("compare_with_stores", "draft_lessons"),
        ("read_base", "draft_lessons"),
        ("draft_lessons", "suggest_drafts"),
        ("draft_lessons", "write_proposal"),
        ("write_proposal", "commit_branch"),
    }


def test_remember_passes_its_batch_from_task_to_task(monkeypatch):
    assert edges(monkeypatch, "remember", payload=payload(user_id="tester"), dry_run=True) == {
        ("read_payloads", "validate"),
        ("validate", "preview"),
        ("validate", "summarise"),
        ("preview", "summarise"),
    }
