"""Write typed memories to mem0. No other code in Rowen does."""

import os
from pathlib import Path

from rowen.engine.asking import Asker
from rowen.engine.dag import flow
from rowen.errors import UsageError
from rowen.home import Home
from rowen.home.settings import load_settings
from rowen.privacy.leaks import LeakCheck
from rowen.register.store import Register
from rowen.schemas.memories import TRIGGERS, Batch, Payload, Report
from rowen.schemas.runs import Run
from rowen.tasks.remember.artifact import choose, propose, read_artifact
from rowen.tasks.remember.config import DISABLED, load_config
from rowen.tasks.remember.inputs import read_findings, read_payloads
from rowen.tasks.remember.report import record, summarise
from rowen.tasks.remember.sources import Context
from rowen.tasks.remember.stores import lock
from rowen.tasks.remember.validate import check_origin, validate
from rowen.tasks.remember.write import preview, settle, write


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
    """Take memories from one input, validate them all, and write those that are new."""
    if sum(way is not None for way in (path, payload, batch)) + from_register + resolve != 1:
        raise UsageError("Give one of PATH, --payload, --batch, --from-register or --resolve.")
    config = load_config()
    if not config.enabled:
        return Report(skipped=DISABLED)
    run = Run("remember")
    register = Register(Home(home))
    settings = load_settings(register.home, model, budget)
    leaks = LeakCheck(settings.privacy.private_tokens)
    context = Context(trigger, app_id, run_id, worker_vendor)

    if path is not None:
        artifact = read_artifact(Path(path).expanduser(), context, config, settings)
        check_origin(artifact.origin, context, config, leaks)
        most = limit or TRIGGERS[artifact.origin.trigger].most
        with Asker(register, settings.models, run.id) as asker:
            proposed = propose(asker, artifact, most)
        drafts = choose(proposed, artifact, context, most, leaks)
    elif from_register:
        drafts = read_findings(register, context, leaks)
    else:
        drafts = Batch() if resolve else read_payloads(payload, batch)
    valid = validate(drafts, context, config, leaks)

    if dry_run:
        return summarise(valid, preview(valid, register.home, config, again, resolve), config)
    with lock(register.home):
        if resolve:
            written = settle(register.home, config)
        else:
            written = write(valid, register.home, config, again)
        report = summarise(valid, written, config)
        record(register, run, report)
    return report
