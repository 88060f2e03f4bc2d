"""In words: whether a finding is told to the agent, and whether that helped."""

from rowen.schemas.findings import EVERYWHERE
from rowen.schemas.views import Comparison, Effect, FindingView
from rowen.text import counted

BIAS = (
    "Before and after is biased: a finding is opened at its peak, so it tends to fall by itself. "
    "For a fair test, set `holdout` under [feed] in config.toml."
)
NEEDS_CHECK = "It keeps recurring though the agent is told: it needs a check or a fix."


def project_name(project: str) -> str:
    return "everywhere" if project == EVERYWHERE else project


def describe_conflict(finding: FindingView) -> str:
    return f"Conflict: {finding.conflict}"


def describe_choice(finding: FindingView) -> str:
    told = "Told to the agent" if finding.rank else "Not told to the agent"
    return f"{told}: {finding.selection_reason}."


def describe_effect(effect: Effect) -> list[str]:
    """In sentences: the counts, the verdict, and what to make of it."""
    before = _share(effect.before_hits, effect.before)
    if effect.told:
        hits = f"{effect.told_hits:,} hit it anyway ({effect.told_rate:.0%})"
        lines = [f"{counted(effect.told, 'session')} told; {hits}. Before: {before}."]
    else:
        lines = [f"No told session has been counted yet. So far: {before}."]
    if effect.told_uncounted:
        waiting = counted(effect.told_uncounted, "told session")
        lines.append(f"Not counted: {waiting} not yet read by whatever can recognise this.")
    if effect.basis == "holdout":
        lines.append(describe_holdout(effect))
    else:
        lines.append(describe_verdict(effect))
        if effect.told:
            lines.append(BIAS)
    if effect.needs_check:
        lines.append(NEEDS_CHECK)
    return lines


def summarise_effect(effect: Effect) -> str:
    """In a few words, for a table; empty if no told session has been counted."""
    if not effect.told:
        return ""
    verdict = "needs a check" if effect.needs_check else effect.verdict
    return f"{effect.told_hits:,} of {effect.told:,} told hit it: {verdict}"


def describe_holdout(effect: Effect | Comparison) -> str:
    told = _share(effect.drawn_told_hits, effect.drawn_told)
    held_out = _share(effect.held_out_hits, effect.held_out)
    return f"Told by lot: {told}. Held out: {held_out}. {describe_verdict(effect)}"


def describe_verdict(effect: Effect | Comparison) -> str:
    if effect.change is None or effect.change_low is None or effect.change_high is None:
        return f"Verdict: {effect.verdict}."
    low, high = round(100 * effect.change_low), round(100 * effect.change_high)
    return f"Verdict: {effect.verdict} (the change is between {low:+} and {high:+} points)."


def _share(hits: int, sessions: int) -> str:
    if not sessions:
        return "no sessions"
    return f"{hits:,} of {counted(sessions, 'session')} ({hits / sessions:.0%})"
