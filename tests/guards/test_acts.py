import random
import subprocess

import pytest

from rowen.guards.acts import LivePlace, Place, acts_of
from rowen.guards.calls import Call, calls_of, typed_skill
from rowen.guards.shell import MAX_COMMANDS, scan

PLACE = Place("/repo", "/repo", lambda folder: "main")


def acts(line, place=PLACE):
    return acts_of(Call("shell", line), place)


@pytest.mark.parametrize(
    "line",
    [
        "cd x && A=1 B='a b' yarn add",
        "env -u X A=1 yarn add",
        "sudo -u me -E timeout -k 1 5s nice -n 3 yarn add",
        "ls | xargs -n 1 -I {} yarn add",
        "time yarn add",
        "time (yarn add)",
        "(cd x; yarn add) 2>&1 | tail",
        "((cd x) || yarn add)",
        "{ yarn add; } > log",
        'echo "it is $(yarn add)"',
        "A=`yarn add`",
        "diff <(yarn add) x",
        "for a in b c; do yarn add; done",
        "if ! yarn add; then echo no; fi",
        "while true\ndo\n  yarn add\ndone",
        "case $a in b|c) ls;; *) yarn add;; esac",
        "case $a in b) ls;; esac; yarn add",
        "[[ -f a && $b =~ (c|d) ]] && yarn add",
        "bash -c 'yarn add'",
        "/bin/zsh -lc \"cd x && sh -ec 'yarn add'\"",
        "bash -euo pipefail -c 'yarn add'",
        "bash +x -xeo pipefail -c 'yarn add'",
        "bash <<'EOF'\nyarn add\nEOF",
        "eval 'yarn add'",
        "/usr/local/bin/yarn add",
        "$HOME/.bin/yarn add",
        "\\yarn 'add' 2>/dev/null",
        "yarn \\\n  add",
        "yarn \\\r\n  add\r\n",
        "# it's a comment\nyarn add # another",
        "cat <<-A <<B\n\tit's\n\tA\nb\nB\nyarn add",
        "git commit -m \"$(cat <<'EOF'\nDon't (\nEOF\n)\" && yarn add",
        "echo $((1 << 2))\nyarn add",
        "sleep 1 & yarn add",
    ],
)
def test_a_command_is_seen_however_it_is_wrapped(line):
    assert "yarn add" in [act.subject for act in acts(line)]


@pytest.mark.parametrize(
    "line",
    [
        "git commit -m 'drop this; yarn add'",
        "git commit -am yarn",
        "git commit --message=yarn",
        'git commit -m "$(cat <<\'EOF\'\nSay "no"\nyarn add\n`yarn add`\nEOF\n)"',
        "gh pr create --title yarn --body 'a && yarn add'",
        "python - <<EOF\nyarn add\nEOF",
        "cat <<EOF\nnever ends\nyarn add",
        "grep -rn -A 3 yarn .",
        "grep -e npm -e yarn .",
        "rg 'npm|yarn' src",
        "git log --grep yarn",
        "git grep -n yarn",
        "sed -n /yarn/p a",
        "find . -name yarn",
        "echo yarn add",
        "echo '$(yarn add)' \"\\$(yarn add)\"",
        "sudo echo yarn add",
        "bash -c 'echo yarn add'",
        "ls # && yarn add",
        "which yarn; command -v yarn",
        "for tool in npm yarn; do ls; done",
        "case $a in npm) ls;; yarn|bun) ls;; esac",
        "tools=(yarn add)",
        "PM=yarn make",
    ],
)
def test_a_mention_is_in_no_command(line):
    assert not [one for act in acts(line) for one in act.spellings if "yarn" in one]


def test_spellings():
    [act] = acts("sudo A=1 /usr/bin/git -c a=b --no-pager log -3 > out")
    assert act.spellings == ("git log -3", "sudo git log -3", "/usr/bin/git log -3")
    assert acts(".venv/bin/python a.py")[0].spellings == (".venv/bin/python a.py",)
    assert acts("find . -exec rm {} +")[1].subject == "rm {}"


def test_quoting_a_message_runs_no_cat():
    assert [act.subject for act in acts('git tag -m "$(cat <<A\nb\nA\n)"')] == ['git tag -m "…"']


def test_plain_edits_through_the_shell():
    line = "cd src; cat > a.ts <<EOF\nnew\nEOF\nsed -i '' s/a/b/ b.ts; make > log; echo >/tmp/x"
    edits = [(act.subject, act.text) for act in acts(line) if act.kind == "edit"]
    assert edits == [("src/a.ts", "new\n"), ("src/b.ts", "")]


def test_any_text_is_scanned():
    pieces = [*"'\"`\\$(){}<>|&;#=\n\t\r\0 ", "<<", "$(", "((", "[[", "$'", "${", "EOF", "\ud800"]
    words = "case in esac cd popd git -C -b checkout worktree add init bash -c eval sudo sed -i -m"
    pieces += [f"{word} " for word in f"{words} find -exec command timeout cat - ~ a=".split()]
    chance, place = random.Random(1), LivePlace("/nowhere")
    for _ in range(3000):
        line = "".join(chance.choices(pieces, k=chance.randint(0, 25)))
        assert all(act.text == line for act in acts(line, place) if act.kind == "run")


@pytest.mark.parametrize("piece", ["$(", "(", "`", '"$(', "a;", "eval ", "sudo ", "cd a;", "<<a\n"])
def test_deep_and_long_lines_are_bounded(piece):
    assert len(scan(piece * 3000)) <= MAX_COMMANDS
    assert acts(f"ls; {piece * 3000}")[0].subject == "ls"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repositories")
    script = """
        git init -qb main repo && git init -qb main other && cd repo && mkdir src && touch a.txt &&
        git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty &&
        mkdir docs site && git branch docs && git pack-refs --all && git branch site &&
        git worktree add -qb feature ../tree
    """
    subprocess.run(script, shell=True, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    ("start", "branches"),
    [
        ("git", ["main"]),
        ("cd ../tree && git", ["feature"]),
        ("git -C .. -C tree", ["feature"]),
        ('T=../tree; cd "$T"; git', ["feature"]),
        ("cd ../tree; bash -c 'ls'; (ls); git", ["feature"]),
        ("(cd ../tree); git", ["main"]),
        ("cd ../tree; cd -; git", ["main"]),
        ("pushd ../tree; popd; git", ["main"]),
        ("git checkout -qb fix origin/main && git", ["fix"]),
        ("git checkout a.txt && git", ["main"]),
        ("git checkout src && git", ["main"]),
        ("git checkout gone/ && git", ["main"]),
        ("git checkout ./gone.txt && git", ["main"]),
        ("git checkout '*.lock' && git", ["main"]),
        ("git checkout :/ && git", ["main"]),
        ("git checkout -p docs && git", ["main"]),
        ("git checkout docs && git", ["docs"]),
        ("git checkout site && git", ["site"]),
        ("git switch a.txt && git", ["a.txt"]),
        ("git checkout ${names[0]} && git", [""]),
        ("cd ../tree && git switch main && git", ["main"]),
        ("git worktree add -b new ../new && cd ../new && git", ["new"]),
        ("cd $SOMEWHERE && git", [""]),
        ("cd ../other && git", []),
        ("git -C ../other", []),
        ("git clone https://example.com/lib.git && cd lib && git", []),
        ("cd $(mktemp -d) && git init && git", []),
        ("git init -b main scratch && cd scratch && git", []),
    ],
)
def test_the_branch_is_that_of_the_folder_where_a_command_acts(folder, start, branches):
    found = acts(f"{start} commit", LivePlace(str(folder / "repo")))
    assert [act.branch for act in found if act.subject == "git commit"] == branches


def test_paths_start_at_their_own_checkout(folder):
    def edited(path, place):
        return [(act.subject, act.branch) for act in acts_of(Call("edit", str(path)), place)]

    live = LivePlace(str(folder / "repo/src"))
    assert edited("new/a.py", live) == [("src/new/a.py", "main")]
    assert edited(folder / "tree/src/a.py", live) == [("src/a.py", "feature")]
    assert edited(folder / "other/src/a.py", live) == edited(folder / "plan.md", live) == []
    assert edited("/repo/.claude/worktrees/x/src/a.py", PLACE) == [("src/a.py", "main")]
    assert edited("/repository/src/a.py", PLACE) == []


PATCH = "*** Begin Patch\n*** Update File: a.ts\n@@\n same\n-old\n+new\n*** End Patch"


@pytest.mark.parametrize(
    ("tool", "arguments", "call"),
    [
        ("Bash", {"command": "ls"}, Call("shell", "ls")),
        ("shell", {"command": ["bash", "-lc", "ls"]}, Call("shell", "ls")),
        ("run_shell_command", {"command": "ls", "dir_path": "a"}, Call("shell", "ls", folder="a")),
        ("apply_patch", {"command": PATCH}, Call("edit", "a.ts", "new")),
        ("apply_patch", PATCH, Call("edit", "a.ts", "new")),
        ("edit", {"path": "a", "old_str": "x", "new_str": "x\ny"}, Call("edit", "a", "y")),
        ("MultiEdit", {"file_path": "a", "edits": [{"new_string": "y"}]}, Call("edit", "a", "y")),
        ("write_file", {"file_path": "a", "content": "y"}, Call("edit", "a", "y")),
        ("view", {"path": "a"}, Call("read", "a")),
        ("Skill", {"skill": "review"}, Call("skill", "review")),
        ("invoke_agent", {"agent_name": "a", "prompt": "b"}, Call("agent", "a", "b")),
    ],
)
def test_each_agents_tools(tool, arguments, call):
    assert calls_of(tool, arguments) == [call, Call("tool", tool)]
    assert calls_of(tool, None)[-1] == Call("tool", tool)


def test_a_typed_skill():
    assert typed_skill("/review 12") == [Call("skill", "review", "12")]
    assert typed_skill("/etc/hosts is wrong") == typed_skill("") == []


@pytest.mark.parametrize(
    "line",
    [
        "grep --max-count 3 yarn a",
        "rg --type-not js --context 3 yarn",
        "fd -t f yarn",
        "jj commit -m yarn",
        "tldr yarn add",
    ],
)
def test_a_single_word_that_is_searched_for_or_said_is_only_text(line):
    [act] = acts(line)
    assert "yarn" not in act.subject
