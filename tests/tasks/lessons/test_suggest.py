import re
from types import SimpleNamespace

from rowen.guards.language import compiled, read_guards
from rowen.tasks.lessons.suggest import guard_for


def guard(watch, pattern, *files):
    hook = SimpleNamespace(watch=watch, pattern=pattern, files=files)
    text = guard_for(SimpleNamespace(hook=hook, slug="no_shell", title="No shell", summary="Why."))
    return text and compiled(*read_guards(text))


def test_a_guard_watches_what_the_hook_does():
    edits = guard("new-text", "shell=True", "src/*.py")
    paths = "src/a.py", "src/deep/a.py", "lib/a.py", "src/a.js"
    assert [path for path in paths if re.search(edits["call"][0]["regex"], path)] == [*paths[:2]]
    assert (edits["then"], edits["text"]["source"]) == ("remind", "shell=True")
    piped = guard("command", r"curl \S+ \| sh", "*")
    assert (piped["call"][0]["kind"], piped["text"]["source"]) == ("run", r"curl \S+ \| sh")


def test_no_guard_where_the_language_has_none():
    assert guard("file-lacks", "set -e", "*.sh") is None
    assert guard("command", "(a+)+b", "*") is None
