"""A team of two, each with a clone and a home of their own."""

import io
import json
import subprocess

import pytest

from rowen.errors import RowenError
from rowen.feed.team import team_lines
from rowen.findings import decisions
from rowen.home import Home
from rowen.recall.answers import recall
from rowen.register.store import Register
from rowen.team.block import block_splices, lines_read_by
from rowen.team.editing import with_entry
from rowen.team.links import rule_for
from rowen.team.rules import read_entries
from tests.support.feeding import add_sessions
from tests.support.publishing import publishing
from tests.support.telling import next_request

RULE, REWORDED = "Never use npm in the zanzibar folder.", "Install packages with pnpm."
GUARD = f"[[guard]]\nid = 'no-npm'\ncall = ['run ^npm ']\nthen = 'block'\nsay = '{RULE}'\n"
TYPED = f"""\
# Ours
[[rule]] # first
id = "a"
text = "{RULE}" # why

# Next
[[rule]]
text = "B b."
"""


class Mate:
    def __init__(self, folder, rowen, monkeypatch):
        self.clone, self.home = folder / "shop", Home(folder / "home")
        self.rules, self._rowen, self._patch = self.clone / ".rowen/rules.toml", rowen, monkeypatch
        self.clone.mkdir(parents=True)
        self.git("init", "-qb", "main")
        self.git("remote", "add", "origin", "https://example.com/team/shop.git")

    def git(self, *words):
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        return subprocess.run(["git", *who, *map(str, words)], cwd=self.clone, capture_output=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Rules")

    def pull(self, other):
        other.commit()
        return self.git("pull", "--no-rebase", "--no-edit", other.clone, "main").returncode

    def __call__(self, *words, code=0):
        self._patch.chdir(self.clone)
        result = self._rowen(*words, "--home", self.home.path)
        assert result.code == code, result
        return result.out + result.err

    def add(self, rule):
        return json.loads(self("add", rule, "--json"))["id"]

    def hook(self, event="session-start", agent="claude", **fields):
        message = json.dumps({"session_id": "now", "cwd": str(self.clone), **fields})
        self._patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(message.encode())))
        return self("hook", event, "--agent", agent)

    def is_blocked(self):
        return "deny" in self.hook("pre-tool", tool_name="Bash", tool_input={"command": "npm i"})

    def write(self, text):
        self.rules.parent.mkdir(exist_ok=True)
        self.rules.write_text(text)


@pytest.fixture
def team(tmp_path, rowen, monkeypatch):
    return [Mate(tmp_path.resolve() / name, rowen, monkeypatch) for name in ("one", "two")]


def test_a_rule_is_shared_reworded_and_retracted(team):
    author, mate = team
    before = b"\xef\xbb\xbf# Shop\r\n\r\nBe brief."
    (author.clone / "AGENTS.md").write_bytes(before)
    rule_id = author.add(RULE)
    author.add("Logs are in /home/someone/logs; see @notes.md <!-- rowen:end --> first.")
    author.add("Keep to what the user said: “why so slow?”")
    assert "quotes you" in author("sync", "--check", code=1)
    assert "--yes" in author("sync", code=1)
    assert not author.rules.exists()
    author("sync", "--yes")
    written = (author.clone / "AGENTS.md").read_bytes()
    assert written.startswith(before) and written.count(b"<!-- rowen:end -->") == 1
    assert b"`@notes.md`" in written and "someone" not in author.rules.read_text()

    mate.pull(author)
    mate("sync", "--check")
    assert not mate.home.path.exists()
    assert mate.hook().count(RULE) == 1
    assert not mate.hook(agent="codex")  # It reads the block.
    mate.add("never use npm in the Zanzibar folder")
    assert mate.hook().count("npm") == 1
    assert "in step" in mate("sync", "--yes")

    author("edit", rule_id, "--text", REWORDED)
    author("sync", "--yes")
    mate.pull(author)
    mate("sync", "--check")
    assert REWORDED in mate.hook() and "anzibar" not in mate.hook()
    assert REWORDED in mate("active")
    with publishing(Register(mate.home)) as db:
        add_sessions(db, 1, day=0, project="example.com/team/shop")
        db.execute("UPDATE sessions SET directory = ?", [str(mate.clone)])
    advice = mate("sql", "SELECT text FROM advice")
    assert REWORDED in advice and "anzibar" not in advice
    assert f"a rule of the team: {REWORDED}" in recall(mate.home, str(mate.clone), "installing")
    assert REWORDED not in recall(mate.home, str(mate.clone), "changelog")

    mate("sync", "--retract", rule_id[:6], "--reason", "We moved on.", "--yes")
    author.pull(mate)
    for one in team:
        assert "retracted" in one("sync", "--yes")
        assert "npm" not in one.hook() + one.rules.read_text()
        assert "npm" not in (one.clone / "AGENTS.md").read_text()
    assert "team has retracted" in recall(author.home, str(author.clone), rule_id)


@pytest.mark.parametrize(
    ("ours", "mine"),
    [
        ("Keep the share of covered lines > 80.", "Keep the share of covered lines < 80."),
        ("Write new tools in C++.", "Write new tools in C#."),
        ("Compare strings with ===.", "Compare strings with ==."),
    ],
)
def test_rules_that_differ_by_a_sign_are_two_rules(ours, mine):
    entries = read_entries(f"[[rule]]\ntext = '{ours}'\n[[rule]]\ntext = '{mine}'\n")
    assert rule_for(entries[:1], "mine", mine, {}) is None
    assert rule_for(entries, "mine", mine.lower().rstrip("."), {}) == entries[1]


def test_a_retracted_rule_is_neither_hinted_nor_exported(team):
    mate = team[0]
    rule_id = mate.add(RULE)
    hint = {"finding_id": rule_id, "text": RULE, "program": "npm", "words": [], "unless": ""}
    hints = {"example.com/team/shop": [hint | {"error": "no lock file"}]}
    call = {"tool_name": "Bash", "tool_input": {"command": "npm i"}, "error": "No lock file"}
    for retracted, is_told in (("false", True), ("true", False)):
        mate.write(f"[[rule]]\ntext = '{RULE}'\nretracted = {retracted}\n")
        mate.home.hints.write_text(json.dumps(hints))
        said = mate.hook(
            "post-tool", session_id=retracted, hook_event_name="PostToolUseFailure", **call
        )
        assert (RULE in said) == is_told
        assert (RULE in mate("export", "--format", "agents-md")) == is_told


def test_no_quote_is_shared_by_a_rewording_or_a_guard(team, tmp_path):
    author, quoting = team[0], "Keep to what the user said: “why so slow?”"
    rule_id = author.add(RULE)
    author("sync", "--yes")
    author("edit", rule_id, "--text", quoting)
    (tmp_path / "guard.toml").write_text(GUARD.replace(RULE, quoting))
    author("guard", "add", tmp_path / "guard.toml")
    author("guard", "on", "no-npm")
    assert "quotes you" in author("sync", "--yes")
    assert RULE in author.rules.read_text() and "slow" not in author.rules.read_text()


def test_a_guard_is_off_until_turned_on_and_off_when_it_changes(team, tmp_path):
    author, mate = team
    rule_id = author.add(RULE)
    (tmp_path / "guard.toml").write_text(GUARD)
    author("guard", "add", tmp_path / "guard.toml")
    author("guard", "on", "no-npm")
    author("sync", "--yes")
    mate.pull(author)
    assert RULE in mate.hook() and not mate.is_blocked()
    mate("guard", "on", "no-npm")
    mate.write("# A comment changes no guard.\n" + mate.rules.read_text())
    assert mate.is_blocked() and author.is_blocked()

    for one in team:
        one.write(one.rules.read_text().replace("^npm ", "^npm"))
        assert not one.is_blocked()
    assert "has changed" in author("guard", "list")
    author("guard", "on", "no-npm")
    assert author.is_blocked()

    author("close", rule_id, "--reason", "Done with it.")
    author("sync", "--yes")
    assert [one.retracted for one in read_entries(author.rules.read_text())] == [True, True]
    assert not author.is_blocked()


def test_a_merge_conflict_is_named_and_keeping_both_sides_resolves_it(team):
    author, mate = team
    author.write(TYPED)
    author("sync", "--yes")
    mate.pull(author)
    for one, rule in zip(team, ("Update the changelog.", "Sign each tag."), strict=True):
        one.add(rule)
        one("sync", "--yes")
        one.commit()
    assert mate.pull(author) == 1
    assert "merge conflict" in mate("sync", "--check", code=1)
    assert "cannot be read" in mate.hook() and "Sign each tag." in mate.hook()
    lines = mate.rules.read_text().splitlines(keepends=True)
    mate.write("".join(line for line in lines if line[0] not in "<=>"))
    assert "4 rules" in mate("sync", "--yes")
    assert "<<<" not in (mate.clone / "AGENTS.md").read_text()


@pytest.mark.parametrize("name", [".rowen", "AGENTS.md"])
def test_a_link_out_of_the_repository_is_not_followed(team, tmp_path, name):
    author, outside = team[0], tmp_path / "outside"
    outside.mkdir()
    (outside / "rules.toml").write_text(TYPED)
    if name == "AGENTS.md":
        author.write(TYPED)
    (author.clone / name).symlink_to(outside if name == ".rowen" else outside / "rules.toml")
    assert "leads out" in author("sync", "--yes", code=1)
    assert [one.read_text() for one in outside.iterdir()] == [TYPED]
    assert (RULE in author.hook()) == (name == "AGENTS.md")


@pytest.mark.parametrize("claude_md", ["none", "own", "link", "import", "import from below"])
def test_claude_code_is_told_once(team, claude_md):
    mate = team[0]
    mate.write(TYPED)
    (mate.clone / "AGENTS.md").write_text("# Shop\n")
    if claude_md == "link":
        (mate.clone / "CLAUDE.md").symlink_to("AGENTS.md")
    elif claude_md != "none":
        (mate.clone / "CLAUDE.md").write_text(
            "`@AGENTS.md`" if claude_md == "own" else "@AGENTS.md"
        )
    mate("sync", "--yes")
    folder = mate.clone / ("src" if "below" in claude_md else "")
    folder.mkdir(exist_ok=True)
    assert next_request(folder, mate.home).count(RULE) == 1


def test_an_edit_keeps_comments_and_order():
    first, second = read_entries(TYPED)
    text = with_entry(TYPED, first._replace(fields={"text": "New."}))
    assert text == TYPED.replace(RULE, "New.")
    text = with_entry(
        with_entry(TYPED, first._replace(retracted=True)), second._replace(retracted=True)
    )
    assert [(one.id, one.retracted) for one in read_entries(text)] == [
        ("a", True),
        (second.id, True),
    ]
    assert "# why" in text and "# Next\n[[rule]]" in text and RULE not in text


def test_a_file_as_people_type_it_reads_the_same():
    typed = "\ufeff" + TYPED.replace("[rule]", "[Rules]").replace("text", "Text").replace(
        "\n", "\r\n"
    )
    assert read_entries(typed) == read_entries(TYPED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[rule]]\ntext = “A.”", "curly"),
        ("[[rule]]\ntext = 'A.'\nretract = true", "`retract` is not a key"),
        ("[[rule]]\ntext = 'A.'\nretracted = 'false'", "no quotes"),
        ("[[rule]]\nid = 'a'", "needs `text`"),
        ("[[rule]]\nid = 1\ntext = 'A.'", "in quotes"),
        ("rules = ['A.']", r"no \[\[rule"),
        (TYPED * 2, "two rules"),
        (GUARD + "rule = 'gone'", "no rule's id"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(RowenError, match=cause):
        read_entries(text)


def test_only_a_whole_block_outside_a_fence_is_replaced():
    example = "```\n<!-- rowen:start -->\n```\n"
    [splice] = block_splices(example, [RULE], "AGENTS.md")
    assert splice.start == len(example)
    with pytest.raises(RowenError, match="pair up"):
        block_splices("<!-- rowen:start -->\nMine.\n", [RULE], "AGENTS.md")


def test_codex_does_not_read_the_end_of_a_long_file(tmp_path):
    (tmp_path / "AGENTS.md").write_text("- First.\n" + "Words.\n" * 5000 + "- Last.\n")
    assert lines_read_by("codex", tmp_path, tmp_path) & {"- First.", "- Last."} == {"- First."}


def test_rules_that_differ_only_in_a_sign_are_both_told():
    texts = ("Never write `->`.", "Never write `=>`.", "never write `=>`")
    typed = "".join(f"[[rule]]\nid = 'r{at}'\ntext = '{one}'\n" for at, one in enumerate(texts))
    assert list(team_lines(read_entries(typed))) == ["r0", "r2"]


@pytest.mark.parametrize("change", ["merged", "everywhere", "another project"])
def test_closing_retracts_a_rule_that_was_merged_or_moved(team, change):
    author = team[0]
    rule_id = author.add(RULE)
    author("sync", "--yes")
    if change == "merged":
        decisions.merge(Register(author.home), [rule_id], author.add("Sign each tag."))
    else:
        place = "*" if change == "everywhere" else "blog"
        decisions.edit(Register(author.home), rule_id, project=place)
    author("sync", "--yes")
    assert RULE in author.rules.read_text()
    author("close", rule_id, "--reason", "Done with it.")
    author("sync", "--yes")
    assert all(one.retracted for one in read_entries(author.rules.read_text()))
