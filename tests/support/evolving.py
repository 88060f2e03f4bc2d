"""A project with traces and skills, and a model that distils them as it is told."""

from datetime import timedelta

from rowen import clock
from tests.support.skills import write

HEADER = "# Execution Traces\n\nAppended by a hook.\n\n---\n\n"


def entry(slug=None, kind="feedback", validated="_", days=1, schema=4, fields=""):
    stamp = f"{clock.now() - timedelta(days=days, hours=1):%Y-%m-%dT%H:%M:%SZ}"
    memory = (
        f"<!-- MEMORY slug:{slug} type:{kind} -->\ndescription: About {slug}\n---\n"
        f"validated: false\nCall Pool.close at shutdown.\n<!-- /MEMORY -->\n"
    )
    return (
        f"<!-- TRACE status:pending{f' schema:{schema}' if schema > 1 else ''} -->\n"
        f"timestamp: {stamp}\nvalidated: {validated}\n{fields}{memory if slug else ''}"
        "<!-- /TRACE -->\n\n"
    )


def rule(number, anchors, words="Keep it short."):
    return (
        f"### Rule {number}: Number {number}\n\nAnchors: [{anchors}]\nRelated: none\n\n"
        f"Definition\n{words}\n\n"
    )


def draft(**changes):
    return {
        "evidence": ["e1"],
        "pattern": "close-pools",
        "kind": "rule",
        "skill": "storage",
        "same_as": "",
        "title": "Close the pool on shutdown",
        "what": "Call `Pool.close` in the shutdown hook.",
        "why": "Open connections block a restart.",
        "how": ["The hook calls close"],
        "anchors": ["class:db/Pool", "method:db/Pool:close"],
        "outside_names": [],
        "related": [],
        "risk_reason": "Short scripts do not need it.",
        "risk": "low",
        "confidence": "high",
    } | changes


def distilling(drafts):
    merged = {"adds_something": True, "body": "Definition\nKeep it short, and close it."}
    distilled = {"drafts": drafts, "capture_note": ""}
    return lambda asked: merged if asked.reply_type == "MergedEntry" else distilled


class Shop:
    def __init__(self, root):
        self.root = root
        self.skills = root / ".skillmanager/.skills"
        self.trace = write(root / ".claude/traces/trace.md", HEADER + entry("close-pool"))
        self.lock = self.trace.with_name(".trace_lock")
        self.rules = self.skill("storage", rule(1, "class:db/Cache"))
        write(root / "db/store.py", "class Cache: ...\nclass Pool:\n    def close(self): ...\n")

    def skill(self, name, *rules):
        return write(self.skills / name / "SKILL_MEMORY.md", "# Memory\n\n" + "".join(rules))

    def traced(self, *entries):
        write(self.trace, HEADER + "".join(entries))
