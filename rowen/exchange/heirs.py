"""Which record a file says has absorbed a finding that is no longer in it.

Shared words or a shared session say nothing: one session gives many findings.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from rowen.exchange.baselines import Baseline, digest, make_ref
from rowen.schemas.exchange import Record
from rowen.schemas.findings import Finding

LIST_KEYS = ("absorb", "absorbs", "absorbed", "merged_from")
# "Absorbed: a, b.", "Absorbed 13 old items: a, b" or "Merged from a and b".
LISTED = re.compile(
    r"(?:^|[.;|(\n])\s*(?:absorb(?:s|ed)|merge[sd]|group(?:s|ed)|supersedes)\b"
    r"(?!\s+(?:by|into|under|to)\b)(?:[^:.\n]{0,80}:|\s+from\b)?(.*?)(?=\.\s|\.?$)",
    re.I | re.M,
)
BETWEEN_NAMES = re.compile(r"[,;]|\s(?:and|\+)\s")
MIN_WORDS_OF_A_SHORT_NAME = 2


def named_heirs(records: Sequence[Record], gone: Mapping[str, Finding]) -> dict[str, Record]:
    """By a gone finding's name, the one record that lists it as absorbed."""
    present = {_words(record.id) for record in records}
    heirs: dict[str, dict[str, Record]] = defaultdict(dict)
    for record in records if gone else ():
        for listed in _absorbed_by(record) - present:
            meant = [name for name in gone if _words(name) == listed] or [
                name for name, finding in gone.items() if _is_short_for(listed, name, finding)
            ]
            if len(meant) == 1:
                heirs[meant[0]][record.id] = record
    return {name: one for name, own in heirs.items() if len(own) == 1 for one in own.values()}


def heir_by_evidence(records: Sequence[Record], name: str, baseline: Baseline) -> Record | None:
    """The one record that has been given what only the gone finding had."""
    refs = baseline.records[digest(name)].occurrences
    events, places = {ref.event for ref in refs if ref.event}, {ref.place for ref in refs}
    held = [(record, list(map(make_ref, record.occurrences))) for record in records]
    if events:
        holders = [record for record, own in held if events & {ref.event for ref in own}]
        return holders[0] if len(holders) == 1 else None
    sharing = [(one, now) for one, own in held if places & (now := {ref.place for ref in own})]
    had_them = [
        one for one in baseline.records.values() if places & {ref.place for ref in one.occurrences}
    ]
    if len(sharing) != 1 or len(had_them) != 1:
        return None
    [(record, now)] = sharing
    # A new record, or a win, may just be something else that the same session showed.
    is_heir = places <= now and digest(record.id) in baseline.records and record.status != "win"
    return record if is_heir else None


def _absorbed_by(record: Record) -> set[str]:
    lists: list[str] = []
    texts = [record.why]
    for key, value in record.other_fields.items():
        items = [one for one in (value if isinstance(value, list) else [value]) if one]
        if key.lower() in LIST_KEYS:
            lists += map(str, items)
        else:
            texts += (one for one in items if isinstance(one, str))
    lists += (listed for text in texts for listed in LISTED.findall(text))
    return {_words(name) for listed in lists for name in BETWEEN_NAMES.split(listed)} - {""}


def _is_short_for(listed: str, name: str, finding: Finding) -> bool:
    """People list a finding by a stretch of its long id, or of its title."""
    is_telling = len(listed.split()) >= MIN_WORDS_OF_A_SHORT_NAME
    wholes = (name, finding.wording.title)
    return is_telling and any(f" {listed} " in f" {_words(whole)} " for whole in wholes)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
