import math
import random

from rowen.text.vectors import MAX_POSTINGS, Vectors


def test_neighbours_are_those_of_a_plain_comparison():
    chance = random.Random(1)
    raw = [{one: chance.random() for one in chance.sample("abcdefghij", 3)} for _ in range(70)]
    vectors = [{k: v / math.hypot(*one.values()) for k, v in one.items()} for one in raw]
    for query, found in zip(vectors, Vectors(vectors).near(vectors, 0.5), strict=True):
        cosines = [sum(v * other.get(k, 0) for k, v in query.items()) for other in vectors]
        close = sorted((-round(one, 6), at) for at, one in enumerate(cosines) if one >= 0.5)
        assert found == [(at, -cosine) for cosine, at in close]


def test_a_common_feature_finds_only_the_latest_and_an_unknown_one_nothing():
    common, unknown = Vectors([{"a": 1.0}] * 100).near([{"a": 1.0}, {"b": 1.0}], 0.5)
    assert (common, unknown) == ([(at, 1.0) for at in range(100 - MAX_POSTINGS, 100)], [])
    assert list(Vectors([]).near([{"a": 1.0}], 0.5)) == [[]]
