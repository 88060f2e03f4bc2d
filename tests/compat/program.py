"""A program written against c855f1a. It passes every documented argument of every flow.

Each function takes an empty folder, a model's SPEC and a home, and returns what it read from the
flow's report.
"""

import json

from rowen.flows.evaluate import evaluate
from rowen.flows.evolve import evolve
from rowen.flows.harvest import harvest
from rowen.flows.learnings import learnings
from rowen.flows.lessons import lessons
from rowen.flows.remember import remember
from rowen.flows.start import start_harvest
from rowen.schemas.harvest import Options
from tests.support.evolving import Shop
from tests.support.learnings import MARKER, SKILL, candidate
from tests.support.lessons import Checkout
from tests.support.skills import Person, write
from tests.support.transcripts import Transcript

PAYLOAD = {
    "text": "In shop, call Pool.close in the shutdown hook of db/store.py, or a restart hangs.",
    "metadata": {
        "type": "procedural",
        "category": "technical",
        "importance": "high",
        "confidence": 0.9,
        "source": "docs/retro.md",
    },
}


def corrected_session(folder):
    (folder / "shop").mkdir()
    session = Transcript(folder / "logs", cwd=(folder / "shop").as_posix())
    return session.prompt("Add a cart.").reply("Done.").prompt("Never touch the lock file.")


def harvest_options(folder, home):
    corrected_session(folder)
    return {
        "paths": [folder / "logs"],
        "since": "2026-03-01",
        "project": folder / "shop",
        "model": "none",
        "budget": 1.0,
        "dry_run": False,
        "managed": False,
        "session_id": "caller",
        "cadence_hours": 4,
        "dask": None,
        "home": home,
    }


def read_summary(summary):
    return {
        "read": (summary.sessions, summary.events, summary.skipped_lines),
        "findings": (summary.findings_upserted, summary.active_issues_refreshed),
        "spent": (summary.model, summary.model_calls, summary.tokens, summary.cost_usd),
        "failures": (summary.failures, summary.stopped),
    }


def run_harvest(folder, model, home):
    return read_summary(harvest(**harvest_options(folder, home)))


def run_start_harvest(folder, model, home):
    steps = []
    options = Options(**harvest_options(folder, home))
    summary = start_harvest(options=options, progress=lambda step, done, total: steps.append(step))
    return read_summary(summary) | {"has_progress": bool(steps)}


def run_evaluate(folder, model, home):
    entry_id = corrected_session(folder).entry_ids[-1]
    write(folder / "labels/pushback.tsv", f"entry_id\tlabel\n{entry_id}\tcorrection\n")
    scores = evaluate(
        paths=[folder / "logs"],
        labels=folder / "labels",
        model=None,
        budget=1.0,
        home=home,
        progress=lambda step, done, total: None,
    )
    return {
        "corrections": (scores.corrections.labelled, scores.corrections.recall.value),
        "unlabelled": (scores.friction, scores.compaction, scores.unmatched_labels),
        "harvest": (scores.harvest.events, scores.usage.calls),
    }


def run_lessons(folder, model, home):
    checkout = Checkout(folder / "shop")
    first = checkout.commit("Add a cart", {"cart.py": "total = 0\n"})
    checkout.commit("fix: round the total, or the cart is a cent out", {"cart.py": "total = 1\n"})
    (folder / "memory").mkdir()
    report = lessons(
        project=str(checkout.path),
        since=first,
        dry_run=True,
        no_pr=True,
        from_register=True,
        memory_dir=str(folder / "memory"),
        trigger="weekly",
        model="none",
        budget=1.0,
        home=str(home),
    )
    return {
        "run": (report.outcome, report.trigger, report.pull_request),
        "found": (len(report.signals), report.drafts),
    }


def run_remember(folder, model, home):
    """Needs `V3_MEM0_USER_ID`."""
    options = {
        "path": None,
        "from_register": False,
        "resolve": False,
        "trigger": "post-run",
        "app_id": "shop",
        "run_id": "2026-03-02-pool",
        "worker_vendor": "claude",
        "limit": None,
        "again": None,
        "model": "none",
        "budget": 1.0,
        "dry_run": True,
        "home": home,
    }
    reports = {
        "payload": remember(payload=PAYLOAD, **options),
        "batch": remember(batch=json.dumps([PAYLOAD]), **options),
    }
    return {
        way: (report.ok, report.rejected, [one["app_id"] for one in report.payloads])
        for way, report in reports.items()
    }


def run_learnings(folder, model, home):
    captured = candidate("plan-diff", "safe Show what changed in a revised plan.")
    write(folder / "store/candidates.md", MARKER.format("candidates", 1) + captured)
    report = learnings(
        home=home,
        store=folder / "store",
        skill=write(folder / "ship/SKILL.md", SKILL).parent,
        unattended=True,
        to_skill=False,
        min_fresh=1,
        ttl_days=30,
        backlog=5,
        model=model,
        budget=1.0,
        dry_run=False,
        person=Person(),
    )
    return {
        "decisions": [(one.slug, one.verdict, one.disposition) for one in report.decisions],
        "counts": (report.fresh, report.deferred),
        "problems": report.problems,
    }


def run_evolve(folder, model, home):
    shop = Shop(folder / "shop")
    report = evolve(
        home=home, project=shop.root, model=model, budget=1.0, dry_run=True, person=Person()
    )
    return {
        "proposals": [(one.pattern, one.outcome, one.risk) for one in report.proposals],
        "counts": (report.pending, report.processed),
        "problems": report.problems,
    }
