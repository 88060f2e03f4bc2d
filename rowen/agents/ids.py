"""Ids for entries that have none of their own, or none that is unique."""

import hashlib

# Shorter ids are counters, such as `call_0`, which other sessions use too.
MIN_UNIQUE_ID_LENGTH = 16


def digest(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode(errors="replace")).hexdigest()[:32]


def is_unique(own_id: str) -> bool:
    return len(own_id) >= MIN_UNIQUE_ID_LENGTH
