"""Telling a person's words from what Cursor writes around them and in their name."""

from rowen.agents.authors import is_relayed, own_words
from rowen.guards.calls import typed_skill
from rowen.schemas.events import Form, Kind

OPENING, CLOSING = "<user_query>", "</user_query>"
# What the Build button sends, under the plan's title.
HANDOVER = "Implement the plan as specified, it is attached for your reference."


def authored(text: str) -> tuple[Kind, str, Form | None]:
    """What the text of a user message is. The text comes back empty if it is of no use."""
    # An attached file may hold the tag too, and the query comes after the attachments.
    if OPENING in text and CLOSING in text:
        start = text.rfind(f"\n{OPENING}") + 1 or text.find(OPENING)
        text = text[start + len(OPENING) : text.rfind(CLOSING)]
    text = text.strip()
    if HANDOVER in text:
        return "notice", text, "handover"
    if is_relayed(text):
        return "notice", text, "message"
    words = own_words(text)
    return "prompt", words, "command" if typed_skill(words) else None
