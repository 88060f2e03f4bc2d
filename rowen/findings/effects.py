"""In words: whether a finding is told to the agent, and whether that helped."""

from rowen.schemas.findings import EVERYWHERE
from rowen.schemas.views import Comparison, Effect, FindingView
from rowen.text import counted

BIAS = (
    "Before and after is biased: a finding is opened at its peak, so it tends to fall by itself. "
    "For a fair test, set `holdout` under [feed] in config.toml."
)
NEEDS_CHECK = "It keeps recurring though the agent is told: it needs a check or a fix."
HINTS_TO_PREVENT = 3
# A guard nags once it has fired this often, and more than twice a session.
FIRINGS_TO_NAG, FIRINGS_A_SESSION = 10, 2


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
    if effect.hinted:
        lines.append(f"Given as a hint, after the error, in {counted(effect.hinted, 'session')}.")
    if effect.guarded:
        guarded = counted(effect.guarded, "session")
        lines.append(f"A guard fired in {guarded}, of which {effect.guarded_hits:,} hit it later.")
    if effect.told_uncounted:
        waiting = counted(effect.told_uncounted, "told session")
        lines.append(f"Not counted: {waiting} not yet read by whatever can recognise this.")
    if effect.basis == "holdout":
        lines.append(describe_holdout(effect))
    else:
        lines.append(describe_verdict(effect))
        if effect.change is not None:
            lines.append(BIAS)
    if effect.needs_check and effect.guard_state in (None, "off"):
        lines.append(NEEDS_CHECK)
    if step := next_step(effect):
        lines.append(f"Next: {step}")
    return lines


def next_step(effect: Effect) -> str:
    """What a person can do about a finding that goes on, or a guard that nags; else empty."""
    finding, guard = effect.finding_id, effect.guard_id
    is_on = effect.guard_state not in (None, "off")
    if is_on and effect.guard_firings >= max(
        FIRINGS_TO_NAG, FIRINGS_A_SESSION * effect.guarded + 1
    ):
        return (
            f"its guard has fired {effect.guard_firings:,} times in "
            f"{counted(effect.guarded, 'session')}. Read some with `rowen guard test {guard}`, "
            f"and if it nags, run `rowen guard off {guard}`."
        )
    if not (effect.needs_check or (effect.status == "open" and effect.hinted >= HINTS_TO_PREVENT)):
        return ""
    if is_on:
        return _next_step_with_guard(effect)
    if guard:
        return f"its guard is off. Run `rowen guard test {guard}`, then `rowen guard on {guard}`."
    if effect.hinted:
        return (
            "a hint comes only after the error. Remove its cause, stop the call with "
            f"`rowen guard draft {finding}`, or tell it sooner with `rowen promote {finding}`."
        )
    return (
        f"run `rowen guard draft {finding}` for a guard. If the line is vague, reword it with "
        f"`rowen edit {finding} --text TEXT`."
    )


def _next_step_with_guard(effect: Effect) -> str:
    finding, guard = effect.finding_id, effect.guard_id
    if not effect.hits_since_guard:
        return f"nothing yet. No session has hit it since the guard `{guard}` was turned on."
    if 2 * effect.guarded_hits < effect.hits_since_guard:
        return f"the guard `{guard}` misses most cases. Run `rowen guard draft {finding}`."
    change = (
        'A reminder lets the call run. To block it, set `then = "block"`'
        if effect.guard_state == "remind"
        else "Remove the cause, or reword its `say`"
    )
    return (
        f"the guard `{guard}` fires, and it happens anyway. {change}: in its project, run "
        f"`rowen guard show {guard} > guard.toml`, edit that, and `rowen guard add guard.toml`."
    )


def summarise_effect(effect: Effect) -> str:
    """In a few words, for a table; empty if no told session has been counted."""
    if not effect.told:
        return ""
    return f"{effect.told_hits:,} of {effect.told:,} told hit it: {verdict_label(effect)}"


def verdict_label(effect: Effect) -> str:
    """The verdict; for a finding that goes on, the gist of its next step."""
    if not effect.needs_check:
        return effect.verdict
    if not effect.guard_id:
        return "needs a check (draft a guard)"
    if effect.guard_state == "off":
        return "needs a check (turn its guard on)"
    return "goes on despite its guard" if effect.hits_since_guard else "now guarded"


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
