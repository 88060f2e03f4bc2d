"""Harvesting a labelled history a quarter at a time, so that nothing is learnt in hindsight."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from rowen.agents.registry import adapters
from rowen.home.settings import Settings
from rowen.models.budget import Spend
from rowen.projects import identify_folder
from rowen.register.store import Register
from rowen.schemas.evaluation import Turn
from rowen.schemas.harvest import Summary
from rowen.tasks.evaluate.repeats import History, histories
from rowen.tasks.harvest.discover import Filter, discover, first_place

# Every other field of a summary describes the state that the last harvest left.
ADDED_UP = (
    *("sessions", "events", "turns", "chunks", "findings_upserted", "findings_withdrawn"),
    *("compact_delta_findings", "leak_drops", "unsupported", "model_calls", "tokens"),
)


class Plan(Struct, frozen=True):
    projects: dict[str, History] = {}
    paths: dict[str, list[str]] = {}
    """Each session's transcripts, its subagents' among them."""
    aliases: dict[str, list[str]] = {}
    """These make one project of each labelled one, whatever its folders."""

    def paths_of_first(self, quarters: int) -> list[str]:
        harvested = (part for history in self.projects.values() for part in history[:quarters])
        sessions = {turn.session_id for quarter in harvested for turn in quarter}
        return sorted(path for session in sessions for path in self.paths[session])


def plan_rounds(turns: Sequence[Turn], register: Register, wanted: Filter) -> Plan:
    """A labelled session with no transcript is left out."""
    if not histories(turns):
        return Plan()
    labelled = {turn.session_id for turn in turns}
    agents, identify = adapters(), cache(identify_folder)
    paths: dict[str, list[str]] = defaultdict(list)
    identities: dict[str, str] = {}
    for item in discover(register, wanted).unread:
        path = item.transcript.path
        if place := first_place(agents[item.transcript.agent], path):
            first_session, directory, remote = place
            # A resumed session's file can open with a copy of the session before it.
            name = Path(path).stem.lower()
            session = name if name in labelled else first_session.lower()
            paths[session].append(path)
            identities.setdefault(session, remote or identify(directory))
    projects = histories(turn for turn in turns if turn.session_id in paths)
    aliases = {
        project: sorted({f"={identities[turn.session_id]}" for part in history for turn in part})
        for project, history in projects.items()
    }
    return Plan(projects, dict(paths), aliases)


def prepare_round(settings: Settings, plan: Plan, earlier: Sequence[Summary]) -> None:
    """Give a harvest the labelled projects, and what the earlier ones left of the budget."""
    own = settings.projects.aliases
    settings.projects.aliases = plan.aliases | {
        name: [*plan.aliases.get(name, ()), *patterns] for name, patterns in own.items()
    }
    models = settings.models
    spent = sum((Spend.of_call(one.tokens, one.cost_usd, models.fast) for one in earlier), Spend())
    models.budget_usd = max(0.0, models.budget_usd - spent.counted_usd)
    models.budget_tokens = max(0, models.budget_tokens - spent.tokens)


def sum_summaries(summaries: Sequence[Summary]) -> Summary:
    costs = [one.cost_usd for one in summaries]
    stopped = next((one.stopped for one in summaries if one.stopped), None)
    if stopped and not summaries[0].stopped:
        stopped += " A cap is what the earlier rounds had left of it."
    return replace(
        summaries[-1],
        **{name: sum(getattr(one, name) for one in summaries) for name in ADDED_UP},
        skipped_lines=[line for one in summaries for line in one.skipped_lines],
        failures=list(dict.fromkeys(text for one in summaries for text in one.failures)),
        warnings=list(dict.fromkeys(text for one in summaries for text in one.warnings)),
        cost_usd=None if None in costs else sum(filter(None, costs), 0.0),
        stopped=stopped,
    )
