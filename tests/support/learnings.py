"""Entries for a learnings store, and a verifier that an observation's first word scripts."""

import re
from datetime import timedelta

from rowen import clock
from tests.support.model import Refusal
from tests.support.skills import blocks_in

MARKER = "<!-- resolve-learnings/{} schema_version: {} -->\n\n"
GATE = "Present the plan and wait for approval."
SKILL = f"---\nname: ship\n---\n\n# Ship\n\n{GATE}\n\nThen open a pull request.\n"


def day(offset=0):
    return str(clock.now().date() + timedelta(days=offset))


def candidate(slug, observation, date="2026-09-02", deferred=None):
    mark = f"- deferred: {deferred}\n" if deferred else ""
    return (
        f"## {date} · {slug}\n- observation: {observation}\n- evidence: It was asked twice.\n"
        f"- origin-step: gate_two\n- run: SHOP-12 @ /srv/shop\n{mark}\n"
    )


def convention(slug, ttl, preference="Show what changed in a revised plan.", skill="ship"):
    return (
        f"## {slug}\n- preference: {preference}\n- rationale: Saves a second read.\n"
        f"- verified: 2026-09-09 against the {skill} SKILL.md oracle\n- ttl: {ttl}\n\n"
    )


def verification(word, rest):
    verdicts = {"taste": "borderline", "wrong": "refuted", "known": "already-satisfied"}
    return {
        "reason": "See SKILL.md.",
        "verdict": verdicts.get(word, "confirmed"),
        "quote": rest if word == "known" else "",
        "preference": rest,
        "rationale": "It saves time.",
        "self_evidently_safe": word != "risky",
    }


def verifier(topics=(), edit=None):
    """`safe`, `risky`, `taste`, `wrong`, `known` (the rest is its quote) or `fail`."""

    def script(asked):
        if asked.reply_type == "Topics":
            return {"topics": list(topics)}
        if asked.reply_type == "DraftEdit":
            return edit
        if asked.reply_type == "EditRisk":
            return {"reason": "A very long diff could bury the question.", "risk": "edge"}
        word, rest = re.match(r"\w+: (\S+) (.*)", blocks_in(asked)["candidate"]).groups()
        return Refusal() if word == "fail" else verification(word, rest)

    return script


def slugs(file):
    return [entry.slug for entry in file.entries()]


LOG = "# Learnings\n\n**Statuses**: pending | resolved | wont_fix\n\n---\n\n"


def log_entry(number, summary, status="pending"):
    return (
        f"## [LRN-20260301-{number:03}] correction\n\n**Status**: {status}\n\n"
        f"### Summary\n{summary}\n\n### Metadata\n- Source: user_feedback\n\n---\n\n"
    )


def log_verifier(asked):
    """As `verifier`, by the first word of each entry's summary."""
    lessons = [
        verification(*found.groups()) | {"entry": name, "quote": found[2]}
        for name, text in blocks_in(asked).items()
        if (found := re.search(r"Summary\n(\S+) (.*)", text))
    ]
    return {"lessons": lessons}
