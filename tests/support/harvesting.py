"""Scripts for the harvest's two models, and ways to compare registers."""

import json
import re

from rowen.home import Home
from rowen.register.store import Register

COMPARED = {
    "events": "SELECT * EXCLUDE (transcript_id) FROM events",
    "sessions": "SELECT * FROM sessions",
    "candidates": "SELECT * FROM candidates",
    "occurrences": "SELECT * FROM occurrences",
    "findings": "SELECT * EXCLUDE (created_at) FROM findings",
    "active": "SELECT id, rank FROM active_issues",
    "watermarks": "SELECT * FROM watermarks",
}


def dump(home, names=tuple(COMPARED)):
    """A register's content, without what depends on when it was harvested."""
    with Register(Home(home)).read() as db:
        return {name: db.execute(f"{COMPARED[name]} ORDER BY ALL").fetchall() for name in names}


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def lesson(advice, **more):
    return {
        "title": f"The agent forgets: {advice}",
        "why": "Nobody wrote it down.",
        "how_to_apply": advice,
        "scope": "project",
        "self_correcting": False,
        **more,
    }


def observation(asked, words, kind="correction", quote=None, **more):
    """What the fast model would say of the line that holds `words`; None if no line does."""
    line = re.search(rf"^(\d+) .*{re.escape(words)}", asked.text, re.MULTILINE)
    return line and {
        "line": int(line[1]),
        "quote": quote or words,
        "kind": kind,
        "cause": words,
        "lesson": lesson(words, **more),
    }


def shown(asked, label):
    """The findings or candidates in a request to the strong model."""
    section = re.search(rf'name="{label}">\n(.*?)\n?</data', asked.text, re.DOTALL)
    return [json.loads(line) for line in section[1].splitlines()]


def same_advice_stacks(candidate, findings):
    same = [one["id"] for one in findings if one["how_to_apply"] == candidate["how_to_apply"]]
    return {"action": "stack", "target": same[0]} if same else {"action": "new"}


def script(observe=lambda asked: [], decide=same_advice_stacks, teach=lambda asked: []):
    """`observe` answers for a chunk, `decide` for a candidate, and `teach` for some turns."""

    def answer(asked):
        if asked.reply_type == "Teachings":
            return {"lessons": teach(asked)}
        if asked.reply_type == "Observations":
            return {"observations": [one for one in observe(asked) if one]}
        findings, candidates = shown(asked, "findings"), shown(asked, "candidates")
        return {
            "decisions": [
                {"candidate": candidate["id"], **decide(candidate, findings + candidates[:at])}
                for at, candidate in enumerate(candidates)
            ]
        }

    return answer


def noticing(*phrases, **more):
    return lambda asked: [observation(asked, words, **more) for words in phrases]
