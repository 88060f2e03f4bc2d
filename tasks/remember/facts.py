"""When two memories are the same fact."""

import hashlib
import json
import unicodedata

from rowen.schemas.memories import Draft, StoreName
from rowen.text import one_line


def wording_of(text: str) -> str:
    """A text less its letter case, spacing and closing full stop."""
    return one_line(unicodedata.normalize("NFKC", text)).casefold().rstrip(".!。 ")


def fact_keys(draft: Draft, store: StoreName) -> list[str]:
    """One key for each name of the fact, within its store, user, environment and cohort."""
    payload, metadata = draft.payload, draft.payload["metadata"]
    scope = [store, payload["user_id"], metadata["env"], metadata.get("cohort")]
    names = [f"{payload['app_id']} {wording_of(payload['text'])}", *draft.aliases]
    return [hashlib.sha256(json.dumps([*scope, name]).encode()).hexdigest()[:20] for name in names]
