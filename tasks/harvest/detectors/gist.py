"""Reducing an instruction to a key that its rewordings share and its opposite does not."""

import re

from rowen.tasks.harvest.detectors.cues import spaced
from rowen.text.similarity import terms

# What people put round an instruction.
FRAME = re.compile(
    r" (?:(?:i|ive|we) (?:\w+ ){0,2}(?:told you|said|asked you)(?: this| that)?(?: before| to)?"
    r"|(?:this is )?the \w+ time|how many times (?:\w+ ){1,5}you|from now on|going forward"
    r"|thats (?:wrong|not right)|make sure|in (?:the )?future|next time|for now"
    # "No comments" forbids them, but "no use pnpm" only lacks a comma.
    r"|no(?= (?:use|do|dont|never|not|just|please|i|we|you|it|its|that|thats|this|the|lets|keep"
    r"|run|put|revert|remove|undo|always|stop|wait) ))(?= )"
)
CLAUSE_END = re.compile(r" (?:[,.;:!?()—–]|but|(?=(?:not|never) \w+ [,.;!]))(?= |\w)")
REASON = re.compile(r" (?:because|since|otherwise) .*")
NEGATION = re.compile(
    r" (?:do not|dont|never|not|no(?= \w)|stop(?= \w+ing)|avoid|shouldnt|instead of|rather than)"
    r"(?= )"
)
# `terms` drops these, but "lint before tests" and "lint after tests" are different rules.
RELATION = re.compile(r" (not|before|after|over|than|into|from|on|off|with|without)(?= )")
CHOICE = re.compile(
    r"(?:\A| (?:we|you|to|repo|project|always|please|just|only|should|must|no))"
    r" (?:uses?|prefer|switch to|stick (?:to|with)) (.+?)(?= not | over | instead | \Z)"
)
FILLER = frozenset(
    terms(
        """no nope wait stop again already always ever remember told said ok okay hey oh hmm really
        actually only now still need must want use using instead wrong repo repository project
        codebase code base thanks thats its im youre ive id yeah yes well sure think like maybe
        thing things something anything everything way"""
    )
)
# Words of complaint that fit any subject.
VAGUE = frozenset(
    terms(
        """not dont doesnt didnt isnt wont cant work ask mean meant try right correct good bad fix
        broke broken break go doing done happen twice time same see look make sense sure undo
        revert back change quite nothing keep mistake missed forgot listen"""
    )
) | {"before", "with", "on"}


def gist_of(instruction: str) -> str:
    """Empty when the words say nothing of their own, as in "no, that's wrong"."""
    clauses = [
        NEGATION.sub(" not", f" {REASON.sub('', clause).strip()} ")
        for clause in CLAUSE_END.split(FRAME.sub(" ,", spaced(f"{instruction} .")))
    ]
    # "Use pnpm", "use pnpm, not npm" and "don't use npm, use pnpm" are one rule.
    choices = [
        chosen
        for clause in clauses
        if (choice := CHOICE.search(clause))
        and " not " not in clause[: choice.start(1)]
        and (chosen := skeleton(choice[1]))
    ]
    if choices:
        return "use " + ", ".join(sorted(set(choices)))
    gist = ", ".join(sorted(set(filter(None, map(skeleton, clauses)))))
    return "" if set(gist.replace(",", "").split()) <= VAGUE else gist


def skeleton(clause: str) -> str:
    """A clause's stems, in order, with the small words that give it a direction."""
    parts = RELATION.split(f" {clause} ")
    words = [
        word for at, part in enumerate(parts) for word in ([part] if at % 2 else content(part))
    ]
    return " ".join(words) if any(map(content, parts[::2])) else ""


def content(text: str) -> list[str]:
    return [term for term in terms(text) if term not in FILLER]
