import re
from pathlib import Path

import pytest

from rowen.guards.check import matches
from rowen.guards.language import BadGuard, Guard, as_toml, compiled, read_guards
from rowen.guards.patterns import act_pattern

HEAD = '[[guard]]\nid = "a"\nsay = "No."\n'
CLEAN = HEAD + "call = ['run ^yarn\\b']\nthen = 'block'\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff# Mine\r\n\r\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("guard", "Guards").replace("id", "ID").replace("block", "Block "),
        CLEAN.replace("[[guard]]", "[guard]"),
        CLEAN.replace("[[guard]]", ""),
        CLEAN.replace("['run ^yarn\\b']", '"run ^yarn\\\\b"'),
    ],
)
def test_a_file_is_read_as_people_type_it(text):
    assert read_guards(text) == [Guard("a", "No.", call=(r"run ^yarn\b",), then="block")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no guard"),
        (HEAD * 2, "Two guards have the id `a`"),
        (HEAD.replace("[[guard]]", "[guard]") * 2, "Begin each guard with"),
        (HEAD.replace("guard", "gaurd"), "`gaurd` is outside"),
        ("[[guard]]\nsay = 'x'", "Guard 1: it needs `id`"),
        (HEAD.replace('"a"', '"a b"'), "no space"),
        (HEAD + "unles = 'edit a'", "Did you mean `unless`"),
        (HEAD + "Say = 'x'", "given twice"),
        (HEAD + "call = 'edit *a*a*a*a*a*b'", "too many stars"),
        (HEAD + "call = “run a”", "curly quotes"),
        (HEAD + 'call = "run ^a\\b"', "single quotes"),
        (HEAD + 'call = "run ^a\\s"', "single quotes"),
        (HEAD + "call = 'git push'", "must begin with one of run"),
        (HEAD + "call = 'run \"git push\"'", "has quotes"),
        (HEAD + "call = 'run (a'", "not a valid regular expression: missing )"),
        (HEAD + "call = 'run a[[:space:]]'", "Python lacks"),
        (HEAD + "call = 'edit .*\\.py$'", "not a glob"),
        (HEAD + "call = 'edit /src/**'", "from the root"),
        (HEAD + "call = 'edit src/**, docs/**'", "several paths"),
        (HEAD + "call = 'edit *.{a,b'", "brace"),
        (HEAD + "call = 'run ^cd web && npm'", "needs `&&`"),
        (HEAD + r"call = 'run curl.*\|\s*sh'", "match the whole line with `text`"),
        (HEAD + "call = [1]", "list of patterns"),
        (HEAD + "text = ['a']", "one text"),
        (HEAD + "then = 'block'", "needs `call`"),
        (HEAD + "then = 'ask'", '"remind" or "block"'),
        (HEAD + "branch = 'main'", "`branch` needs"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(BadGuard, match=re.escape(cause)):
        read_guards(text)


SLOW = r"""
    (a+)+$  (a*)*b  (a+)+  (a|a)*b  (a|aa)+$  (\w+\s?)+$  (.*,)*x  (\d|\w\w?)+x  (?i)(ab|Ab)+c
    (.*a){12}x  (a?){25}a{25}  .*.*.*x  a.*b.*c.*d  \s*\s*\s*x  (?=(a+)+b)  (\w+)=\1  (a{1,9}){1,9}b
    ([α-ω]+[β-γ])+x  \w{1,99}\w{1,99}\w{1,99}x  a{5000}a{5000}a{5000}x
"""
QUICK = r"""
    ^git\s+push\b.*--force  ^git.*push.*-f  .*foo.*  (\S+\s+)*x  ^rm(\s+-\w+)*\s+/  (a|ab)+c
    \d{4}-\d\d-\d{2}  fix.{0,40}later.{0,40}ok  (?i)\b(should|might)\s+(now\s+)?work  "[^"]*"
    ^(?!.*--dry-run)(?=.*prod).*deploy  ^(sudo\s)?(npm|npx|pnpm|yarn)\s(run\s)?(test|lint)(:\w+)?\b
"""


@pytest.mark.parametrize("regex", [*SLOW.split(), "a?" * 25 + "a" * 25, "(a|aa)" * 25 + "b"])
def test_a_pattern_that_could_run_for_long_is_refused(regex):
    with pytest.raises(BadGuard, match=r"in `text` .* run for"):
        compiled(Guard("a", "No.", text=regex))


@pytest.mark.parametrize("regex", QUICK.split())
def test_an_everyday_pattern_is_accepted(regex):
    assert compiled(Guard("a", "No.", text=regex))["text"]["regex"] == regex


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("edit src/**", "src/a/b.py", "lib/src/a.py"),
        ("edit src", "src/a.py", "src2/a.py"),
        ("Write ./src/", "src/a.py", "src"),
        ("edit **/*.{ts,tsx}", "a.tsx", "a.tsv"),
        ("edit *.lock", "a/uv.lock", "a.locks"),
        ("edit README.md", "README.md", "a/README.md"),
        ("edit src/*.py", "src/a.py", "src/a/b.py"),
        ("edit **/tests/**/*_*.*", "a/tests/b_c.py", "a/b_c.py"),
        ("edit app/[id]/*", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("edit **/.env.*", "a/.env.local", "a/env.local"),
        ("read docs/*.md", "docs/a.md", "docs.md"),
        (r"read \.env$", "a/.env", "a/.envrc"),
        ("skill /review", "review", "plan"),
        ("run ^make$ ", "make", "make test"),
        (r"run (^|&& )go test -run a\|b", "go test -run a|b", "go test"),
    ],
)
def test_what_a_pattern_matches(pattern, inside, outside):
    assert matches(act_pattern(pattern), inside)
    assert not matches(act_pattern(pattern), outside)


def test_the_manuals_guards_are_read_and_written_back():
    page = (Path(__file__).parents[2] / "docs/guards.md").read_text()
    guards = read_guards("\n".join(re.findall(r"```toml\n(\[\[guard.*?)```", page, re.DOTALL)))
    guards.append(Guard("odd", 'It\'s "so"\n\\ é\x1b\x7f', text=r"'\b"))
    assert len(guards) > 4
    assert read_guards(as_toml(guards)) == guards
