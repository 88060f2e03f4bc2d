"""Checks of the set-up. They change no setting and no record, and call no model."""

import os
import shutil
import time
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from rowen.agents.claude import reader as claude
from rowen.agents.registry import usual_folders
from rowen.errors import RowenError
from rowen.feed.setup import about_untold, suggested_models
from rowen.home import Home, cadence, schedule
from rowen.home.settings import AGENT_PROGRAMS, NO_MODEL, load_settings, read_config
from rowen.projects.guesses import advice, guess_groups
from rowen.register.findings import count_findings
from rowen.register.integrity import read_every_value
from rowen.register.migrations import schema_version
from rowen.register.redacting import older_backups
from rowen.register.reports import coverage_by_agent
from rowen.register.sessions import load_places
from rowen.register.store import Register
from rowen.register.transcripts import load_transcripts
from rowen.schemas.harvest import Options
from rowen.tasks.harvest.discover import discover, is_within, make_filter
from rowen.tasks.hook_checks import Level, Results, check_hooks
from rowen.tasks.server_checks import check_servers
from rowen.text import counted

# Claude Code deletes a transcript 30 days after its last change, unless told otherwise.
DAYS_UNTIL_AT_RISK = 23


class Check(Struct):
    area: str
    level: Level
    message: str


def examine(home: Home) -> list[Check]:
    """A cause that stops several checks, such as a broken config, is given once."""
    areas: dict[str, Callable[[Home], Results]] = {
        "home": _check_home,
        "register": _check_register,
        "transcripts": _check_transcripts,
        "models": _check_models,
        "projects": _check_projects,
        "hooks": check_hooks,
        "mcp": check_servers,
        "schedule": _check_schedule,
    }
    checks: list[Check] = []
    for area, check in areas.items():
        try:
            for level, message in check(home):
                checks.append(Check(area, level, message))
        except (RowenError, OSError) as error:
            if str(error) not in [earlier.message for earlier in checks]:
                checks.append(Check(area, "problem", str(error)))
    return checks


def _check_home(home: Home) -> Results:
    nearest = next(folder for folder in (home.path, *home.path.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield "problem", f"{nearest} is not a folder that Rowen can write to."
        return
    yield "ok", f"{home.path}{'' if home.path.exists() else ' (the first harvest makes it)'}"
    # A commit may hold a copy and a rebuilt copy beside the register.
    if (
        home.register.exists()
        and shutil.disk_usage(nearest).free < 2 * home.register.stat().st_size
    ):
        yield "problem", "The disk has too little room: a harvest needs twice the register's size."
    read_config(home)


def _check_register(home: Home) -> Results:
    if not home.register.exists():
        yield "warning", "There is none yet. Run `rowen harvest`."
        return
    with Register(home).read() as db:
        read_every_value(db)
        findings = count_findings(db)
        backups = older_backups(db)
        version, coverage = schema_version(db, home.register), coverage_by_agent(db)
    events, set_aside, skipped = (
        sum(getattr(row, name) for row in coverage)
        for name in ("events", "set_aside", "skipped_lines")
    )
    yield "ok", f"{counted(findings, 'finding')}, {counted(events, 'event')}, schema {version}."
    for backup in filter(os.path.exists, (home.backups / name for name in backups)):
        advice = "Delete it once you trust the upgrade."
        yield "warning", f"The backup {backup} may hold secrets that are now redacted. {advice}"
    if set_aside:
        failed = f"A model failed three times on {counted(set_aside, 'event')}"
        yield "warning", f"{failed}; `failures` says why. `rowen harvest --since` tries again."
    if skipped:
        yield "warning", f"{counted(skipped, 'line')} could not be read: see `skipped_lines`."


def _check_transcripts(home: Home) -> Results:
    register = Register(home)
    wanted = replace(make_filter(Options(), read_config(home)), may_be_empty=True)
    discovery = discover(register, wanted)
    found, unread = discovery.found, discovery.unread
    for failure in discovery.failures:
        yield "problem", failure
    with register.read() as db:
        transcripts = list(load_transcripts(db).values())
    for known in transcripts:
        if known.problem:
            yield "warning", f"{known.path} is set aside: {known.problem}."
    if not found:
        yield "warning", f"Found none in {', '.join(usual_folders())}."
        return
    folders = [one for one in usual_folders() if any(is_within(path, [one]) for path in found)]
    if not all(is_within(path, folders) for path in found):
        folders.append("projects' .specstory folders")
    yield "ok", f"{len(found):,} in {', '.join(folders)}; {len(unread):,} with something unread."
    transcripts += (item.transcript for item in unread)
    if untold := about_untold({one.agent for one in transcripts if one.path in found}):
        yield "ok", untold
    old_ns = (time.time() - DAYS_UNTIL_AT_RISK * 86400) * 1e9
    if at_risk := sum(
        item.transcript.agent == claude.AGENT and item.stamp.modified_ns < old_ns for item in unread
    ):
        old = f"{counted(at_risk, 'unread transcript')} over {DAYS_UNTIL_AT_RISK} days old"
        yield "warning", f"{old}. Claude Code deletes them at 30: run `rowen harvest`."


def _check_models(home: Home) -> Results:
    models = load_settings(home).models
    if models.fast == NO_MODEL:
        offered = " and ".join(suggested_models(home).values())
        remedy = f"offers {offered}" if offered else "sets one"
        yield "ok", f"None is set, so only the detectors run. `rowen init` {remedy}."
        return
    from rowen.models import budget, clients, programs

    for spec in dict.fromkeys((models.fast, models.strong)):
        is_program = spec.partition(":")[0] in AGENT_PROGRAMS
        (programs.program if is_program else clients.model_for)(spec)
        yield "ok", f"{spec} is set up (it was not called)."
        if budget.call_price(spec, 1, 1, models) is None:
            yield "warning", f"{spec} has no known price. Give it under [models.prices]."
    yield "ok", f"A run stops at ${models.budget_usd:g} or {models.budget_tokens:,} tokens."


def _check_projects(home: Home) -> Results:
    with Register(home).read() as db:
        places = load_places(db)
    yield "ok", f"{counted(len({place.project for place in places}), 'project')}."
    for group in guess_groups(places):
        yield "warning", advice(group, home)


def _check_schedule(home: Home) -> Results:
    if overdue := cadence.overdue_warning(home):
        yield "warning", overdue
    elif cadence.stamp_file(home).exists():
        last = datetime.fromtimestamp(cadence.stamp_file(home).stat().st_mtime, UTC)
        hours = cadence.cadence_hours(home)
        planned = f"one is expected every {hours:g} hours" if hours else "none is scheduled"
        yield "ok", f"The last harvest was at {last:%Y-%m-%d %H:%M} UTC; {planned}."
    else:
        yield "ok", "None. `rowen serve` harvests every 4 hours."
    if server := schedule.serving(home):
        yield "ok", f"`rowen serve` is running, on {server.api_url}."
