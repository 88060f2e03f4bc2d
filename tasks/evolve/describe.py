"""A proposal as a person sees it."""

from textwrap import indent

from rowen.files import edits
from rowen.schemas.evolve import Proposal, Write

RETIRED_EFFECT = "The heading gains [RETIRED]. The text stays, and agents skip it."


def describe_proposal(proposal: Proposal) -> str:
    lines = [f"Proposal {proposal.pattern}"]
    has_choice = len(proposal.writes) > 1
    if has_choice:
        lines.append("Its content points to the first target, and its anchors to the second.")
    for number, write in enumerate(proposal.writes, 1):
        lines.append(f"[{number}] {describe_write(write)}" if has_choice else describe_write(write))
    lines += [
        f"Evidence: {'; '.join(proposal.evidence) or 'none'}",
        *proposal.checks,
        f"Risk: {proposal.risk}. {proposal.risk_reason}",
        f"Confidence: {proposal.confidence}",
    ]
    return "\n".join(lines)


def describe_write(write: Write) -> str:
    room = f" ({write.words_after:,} of {write.word_cap:,} words after)" if write.word_cap else ""
    parts = [f"{write.operation}: {write.target}{room}", indent(write.text, "    ")]
    if write.operation == "Merge" and write.text != write.before:
        parts.append(indent(edits.diff(write.before, write.text, write.target), "    "))
    if write.operation == "Retire":
        parts.append(RETIRED_EFFECT)
    if write.related:
        parts.append(f"Review the entries that refer to it: {', '.join(write.related)}")
    return "\n\n".join(parts) + "\n"
