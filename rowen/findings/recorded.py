"""How a rule is worded when an agent has recorded it."""

from rowen.schemas.findings import QUOTE_LEAD, Wording
from rowen.text import one_line, printable


def recorded_wording(line: str, sentence: str) -> Wording:
    """The person's sentence is told. The bare rule is the title, to compare with others."""
    sentence = printable(one_line(sentence))
    return Wording(line, f"The user stated a rule{QUOTE_LEAD}{sentence}”", sentence)
