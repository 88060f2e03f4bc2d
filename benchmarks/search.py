"""How often a search has the right session among its first five hits, beside plain ILIKE.

python -m benchmarks.search HOME QUESTIONS.jsonl...

Each line has a `question` and the `session_id` that answers it. The search is of that session's
project, and a fork or resumption of the session counts as the session.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from rowen.home import Home
from rowen.recall.search import search
from rowen.register.rows import column
from rowen.register.searching import IS_SEARCHED
from rowen.register.store import Register
from rowen.text.similarity import STOP_WORDS

HITS = 5


def by_ilike(db, project, parts):
    """The sessions whose best event holds most of the parts, one hit for each."""
    count = " + ".join(["(text ILIKE ? ESCAPE '\\')::INT"] * len(parts)) or "0"
    patterns = ["%" + re.sub(r"[%_\\]", r"\\\g<0>", part) + "%" for part in parts]
    return column(
        db,
        f"""SELECT session_id FROM (SELECT session_id, occurred_at, {count} AS found FROM events
                                    WHERE project = ? AND {IS_SEARCHED})
            WHERE found > 0 GROUP BY ALL ORDER BY max(found) DESC, max(occurred_at) DESC
            LIMIT {HITS}""",
        [*patterns, project],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", help="a home that has harvested the questions' sessions")
    parser.add_argument("questions", type=Path, nargs="+")
    arguments = parser.parse_args()
    lines = (line for path in arguments.questions for line in path.read_text("utf-8").splitlines())
    questions = [json.loads(line) for line in lines if line.strip()]
    register = Register(Home(arguments.home))
    right, first = Counter(), Counter()
    with register.read() as db:
        rows = db.execute("SELECT session_id, project, lineage_id FROM sessions").fetchall()
        projects, lineages = ({row[0]: row[at] for row in rows} for at in (1, 2))
        for one in questions:
            text, project = one["question"], projects[one["session_id"]]
            words = sorted(set(re.findall(r"\w+", text.lower())) - STOP_WORDS)
            for way, sessions in {
                "rowen search": [hit.session_id for hit in search(register, text, project, HITS)],
                "rowen search --all-projects": [
                    hit.session_id for hit in search(register, text, None, HITS)
                ],
                "ILIKE, the whole question": by_ilike(db, project, [text]),
                "ILIKE, most words": by_ilike(db, project, words),
            }.items():
                found = [lineages.get(each) == lineages[one["session_id"]] for each in sessions]
                right[way] += any(found)
                first[way] += any(found[:1])
    for way, count in right.items():
        print(f"{way}: {count} of {len(questions)} in the first {HITS}, {first[way]} first")


if __name__ == "__main__":
    main()
