"""Write typed memories to mem0. No other code in Rowen does."""

import os
import uuid
from pathlib import Path

from rowen import clock
from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.errors import UsageError
from rowen.home import Home
from rowen.home.settings import load_settings
from rowen.privacy.leaks import LeakCheck
from rowen.register.store import Register
from rowen.schemas.memories import TRIGGERS, Batch, Payload, Report
from rowen.tasks.remember.choose import choose
from rowen.tasks.remember.config import DISABLED, load_config
from rowen.tasks.remember.context import Context
from rowen.tasks.remember.ledger import Ledger
from rowen.tasks.remember.propose import propose
from rowen.tasks.remember.read_artifact import read_artifact
from rowen.tasks.remember.read_findings import read_findings
from rowen.tasks.remember.read_payloads import read_payloads
from rowen.tasks.remember.settle import settle
from rowen.tasks.remember.stores import lock
from rowen.tasks.remember.summarise import record, result_of, summarise
from rowen.tasks.remember.validate import check_origin, validate
from rowen.tasks.remember.write import preview, write


@flow
def remember(
    path: str | os.PathLike[str] | None = None,
    *,
    payload: str | Payload | None = None,
    batch: str | list[Payload] | None = None,
    from_register: bool = False,
    resolve: bool = False,
    trigger: str | None = None,
    app_id: str | None = None,
    run_id: str | None = None,
    worker_vendor: str | None = None,
    limit: int | None = None,
    again: str | None = None,
    model: str | None = None,
    budget: float | None = None,
    dry_run: bool = False,
    home: str | os.PathLike[str] | None = None,
) -> Report:
    """Take memories from one way in, validate them all, and write those that are new."""
    if sum(way is not None for way in (path, payload, batch)) + from_register + resolve != 1:
        raise UsageError("Give one of PATH, --payload, --batch, --from-register or --resolve.")
    config = load_config()
    if not config.enabled:
        return Report(skipped=DISABLED)
    flow_run_id, started_at = uuid.uuid4().hex, clock.now()
    register = Register(Home(home))
    settings = load_settings(register.home, model, budget)
    leaks = LeakCheck(settings.privacy.private_tokens)
    context = Context(trigger, app_id, run_id, worker_vendor)

    if path is not None:
        artifact = read_artifact(Path(path).expanduser(), context, config, settings)
        check_origin(artifact.origin, context, config, leaks)
        most = limit or TRIGGERS[artifact.origin.trigger].most
        with Asker(register, settings.models, flow_run_id) as asker:
            proposed = propose(asker, artifact, most)
        drafts = choose(proposed, artifact, context, most, leaks)
    elif from_register:
        drafts = read_findings(register, context, leaks)
    else:
        drafts = Batch() if resolve else read_payloads(payload, batch)
    valid = validate(drafts, context, config, leaks)

    if dry_run:
        ledger = Ledger(register.home)
        valid.warnings += preview(valid, ledger, config, again)
        unsettled = [result_of(attempt) for attempt in ledger.unsettled() if resolve]
        return summarise(valid, unsettled, config, ledger)
    with lock(register.home):
        ledger = Ledger(register.home)
        if resolve:
            results = settle(ledger, register.home, config)
        else:
            results = write(valid, ledger, register.home, config, again)
        report = summarise(valid, results, config, ledger)
        record(register, ledger, report, flow_run_id, started_at)
    return report
