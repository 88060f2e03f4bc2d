from hypothesis import given
from hypothesis import strategies as st

from rowen.models.request import estimate_tokens
from rowen.tasks.remember.artifact import split

PIECES = st.sampled_from(["word ", "\n", "\n\n", "\n# Title\n", "字" * 40, "x" * 90, "End. "])


@given(st.lists(PIECES, min_size=20, max_size=200).map("".join), st.integers(10, 100))
def test_parts_fit_and_add_up_to_the_whole(text, most_tokens):
    parts = list(split(text, most_tokens))
    assert "".join(parts) == text
    assert max(map(estimate_tokens, parts)) <= most_tokens


def test_a_section_is_kept_whole_where_it_fits():
    sections = [f"## Section {number}\n\n" + "A line of it.\n" * 15 for number in range(3)]
    assert list(split("".join(sections), 100)) == sections
