"""Rules that name a path which git once had. Any other may be an example, or built, or local."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from rowen.audit.checkout import Checkout
from rowen.audit.remarks import Evidence, Remark
from rowen.audit.rules import Rule
from rowen.text.polarity import NEGATION

# With a slash or an extension, since a bare word is seldom meant as a path.
PATH = re.compile(r"(?<![\w/.~:*$}>\\-])(?:[\w.-]+/[\w./-]*|[\w.-]*\.[A-Za-z]\w*)(?![\w/*{<\[$-])")
# The rule knows that the path is not there.
ABSENT = re.compile(
    r"\b(?:removed|deleted|renamed|moved|replac\w+|former\w*|previous\w*|legacy|old|deprecated"
    r"|retired|gone|was|were|no longer|used to|(?:re-?)?creat\w+|generat\w+|writes?|written"
    r"|outputs?|if|optional|example|such as|exists?)\b|\be\.g\.",
    re.IGNORECASE,
)
NEGATED = re.compile(rf"\b(?:{NEGATION})\b", re.IGNORECASE)


def dead_paths(checkout: Checkout, rules: Sequence[Rule]) -> Iterator[tuple[Rule, Remark]]:
    named = [(rule, *missing) for rule in rules for missing in _missing(checkout, rule)]
    removals = checkout.removals({place for _, _, places in named for place in places})
    for rule, name, places in named:
        place = next((one for one in places if one in removals), None)
        if not place or checkout.is_ignored(place):
            continue
        # The rule may count from a folder that it names elsewhere.
        tail = f"/{posixpath.normpath(name)}/"
        moved_to = checkout.moved_to(place, removals[place].commit)
        if not moved_to and any(tail in f"/{file}/" for file in checkout.tracked):
            continue
        if moved_to and "/" not in name and moved_to.endswith(f"/{name}"):
            continue
        commit, at, subject = removals[place]
        problem = f"`{name}` was moved." if moved_to else f"`{name}` is gone."
        step = f"Write `{moved_to}`." if moved_to else "Name what replaced it, or delete the rule."
        yield rule, Remark("dead-path", problem, step, [Evidence(at, subject, commit=commit)])


def _missing(checkout: Checkout, rule: Rule) -> Iterator[tuple[str, list[str]]]:
    """Each path that is not there, with what it may mean: from the rule's file, or the root."""
    if rule.is_under_ban or ABSENT.search(PATH.sub("", rule.text)):
        return
    folder = rule.file.parent.relative_to(checkout.root).as_posix()
    for name in dict.fromkeys(one.rstrip(".") for one in PATH.findall(rule.text)):
        if NEGATED.search(rule.text.partition(name)[0]):
            continue
        meant = (posixpath.normpath(posixpath.join(start, name)) for start in (folder, "."))
        places = [place for place in meant if not place.startswith("..")]
        if places and not any(os.path.lexists(checkout.root / place) for place in places):
            yield name, places
