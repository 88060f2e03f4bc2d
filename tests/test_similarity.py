from hypothesis import given
from hypothesis import strategies as st

from rowen.text.similarity import Index, terms

FINDINGS = [
    "Installs packages with npm. Use pnpm.",
    "Commits without being asked.",
    "Says done before running the tests.",
    "没有运行测试就说任务完成。",
    "未经同意就提交代码。",
]


def best(query):
    return [FINDINGS[position] for position, _ in Index(FINDINGS).nearest(query, 1)]


def test_forms_of_a_word_are_one_term():
    assert terms("The RUNNING of the tests") == terms("run test")


def test_a_repeat_in_other_words_is_nearest():
    assert best("It committed although nobody asked") == ["Commits without being asked."]


def test_chinese_is_matched_without_spaces():
    assert best("代理自己提交了代码") == ["未经同意就提交代码。"]


def test_nothing_in_common_gives_nothing():
    assert best("the weather") == []
    assert Index([]).nearest("tests", 3) == []


@given(st.lists(st.text()), st.text(), st.integers(0, 5))
def test_hits_are_distinct_ranked_and_share_a_term(texts, more, limit):
    query = " ".join([*texts[:2], more])
    hits = Index(texts).nearest(query, limit)
    assert len(dict(hits)) == len(hits) <= limit
    assert hits == sorted(hits, key=lambda hit: -hit[1])
    assert all(set(terms(texts[position])) & set(terms(query)) for position, _ in hits)
