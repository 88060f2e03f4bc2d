from rowen.tasks.evolve.project import Project
from tests.support.skills import write


def test_a_capacity_of_infinity_sets_no_limit(tmp_path):
    write(tmp_path / ".claude/traces/governance.json", '{"file_capacity_words": Infinity}')
    assert Project(tmp_path).word_cap > 10**9
