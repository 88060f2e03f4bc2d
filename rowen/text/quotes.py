"""The check that a quote is really in its source."""

import re

SHORTEST_QUOTE_CHARACTERS = 2


def find_quote(quote: str, source: str) -> str | None:
    """The passage of `source` that `quote` repeats, or None.

    Only white space may differ, because models re-wrap lines. The result is always an exact
    substring of `source`. An empty quote is in every text, so it proves nothing.
    """
    quote = quote.strip()
    if len(quote) < SHORTEST_QUOTE_CHARACTERS:
        return None
    if quote in source:
        return quote
    found = re.search(r"\s+".join(map(re.escape, quote.split())), source)
    return found[0] if found else None
