"""`rowen audit`, on real repositories and registers."""

import json
import os
from datetime import datetime
from pathlib import Path

import pytest

from rowen.audit.rules import MAX_FILE_BYTES, Rule
from rowen.audit.said import Sayings
from rowen.register.auditing import Said
from tests.support.auditing import AFTER, add_sessions, commit
from tests.support.feeding import add_finding

FLAGS = "In this service new features ship behind a flag, off by default, for one release cycle."


@pytest.fixture
def shop(tmp_path):
    return tmp_path / "shop"


@pytest.fixture
def remarks(rowen, shop):
    def run():
        result = rowen("audit", "--project", shop, "--json")
        return {
            (rule["file"], rule["line"], remark["kind"]): remark
            for rule in json.loads(result.out)["rules"]
            for remark in rule["remarks"]
        }

    return run


@pytest.mark.parametrize(
    ("rule", "turns", "kind"),
    [
        ("**Never** push to `main`.", ["I told you, never push to main!"], "restated"),
        ("Use pnpm, not npm.", ["No, use pnpm instead of npm."], "restated"),
        ("Always update the changelog.", ["Can you update the changelog?"] * 2, "restated"),
        ("Always update the changelog.", ["Update the changelog."], None),
        ("Run the tests before you commit.", ["Run the tests."] * 3, None),
        ("Never push to main.", ["Push to main."] * 2, None),
        ("Never push to main.", ["Add to CLAUDE.md: never push to main."], None),
        ("Never push to main.", ["The page says:\nNever push to main."], None),
        ("Use pnpm for packages.", ["From now on use npm, not pnpm."], "contradicted"),
        ("Always squash commits.", ["Never squash commits."], "contradicted"),
        ("Always squash commits.", ["Never squash commits.", "Always squash commits."], "restated"),
        ("Always run the tests.", ["Don't run the tests."], None),
        ("Always run the tests.", ["Don't run the tests, just commit."], None),
        ("Always squash commits.", ["Don't squash commits this time."], None),
        ("Never commit without asking.", ["Always ask before you commit."], None),
        ("Never edit generated files.", ["Never edit test files."], None),
        ("Use Tailwind classes.", ["Use a function, not a class."], None),
        ("Create a new branch for each change.", ["Create a new branch."] * 2, "restated"),
        ("Never push to main.", ["Never push to master."], "restated"),
        (FLAGS, ["Always put each new feature behind a flag that defaults to off."], "restated"),
        (FLAGS, ["Never put a new feature behind a flag that defaults to off."], None),
        (FLAGS, ["Put the new feature behind a flag that defaults to off."], None),
        ("The changelog is updated by CI.", ["Update the changelog."] * 2, None),
    ],
)
def test_what_the_person_said_since(rule, turns, kind):
    said = [Said(f"e{n}", f"s{n}", f"s{n}", datetime(2026, 3, 2), x) for n, x in enumerate(turns)]
    written = Rule(Path("CLAUDE.md"), 1, rule, datetime(2026, 3, 1), False, False, False)
    assert [one.kind for one in Sayings(said).remarks_on(written)] == ([kind] if kind else [])


def test_only_what_came_after_a_rule_counts(home, shop, remarks, rowen):
    commit(shop, {"CLAUDE.md": "- Never push to main.\n"})
    commit(shop, {"CLAUDE.md": "- Never push to main.\n- Never amend commits.\n"}, AFTER)
    add_sessions(home, shop, ["Never push to main.", "Never amend commits.", "Never skip hooks."])
    local = shop / "CLAUDE.local.md"
    local.write_text("Never skip hooks.")
    os.utime(local, (2e9, 2e9))
    assert list(remarks()) == [("CLAUDE.md", 1, "restated")]
    os.utime(local, (1e9, 1e9))
    assert ("CLAUDE.local.md", 1, "restated") in remarks()
    shown = rowen("audit", "--project", shop).out
    assert "2026-03-02  Never push to main.  (a00:0)\n  Next: " in shown
    assert "amend" not in shown


def test_a_rule_is_read_with_what_stands_round_it(home, shop, remarks):
    lines = [
        "## Never amend commits that are pushed",
        "**Always sign tags.** The release job checks each against the keys of the maintainers.",
        "## Database migrations",
        "Always test the rollback locally, with realistic volumes.",
        "Avoid:",
        "- Squash branches.",
        "Always pin versions.",
    ]
    commit(shop, {"CLAUDE.md": "\n\n".join(lines)})
    loose = "Test the rollback of the db migration on staging."
    firm = ["Never amend pushed commits.", "Always sign tags.", "Always squash branches."]
    add_sessions(home, shop, [*firm, "Always pin versions.", loose], [loose])
    assert list(remarks()) == [("CLAUDE.md", line, "restated") for line in (1, 3, 7, 13)]


def test_files_as_saved_are_read_once_without_rowens_block(home, shop, remarks):
    rule = "Never push to main."
    text = f"# Rules\n\n<!-- rowen:begin -->\n- {rule}\n<!-- rowen:end -->\n\n1. {rule}\n@more.md\n"
    saved = {"AGENTS.md": text.replace("\n", "\r\n").encode("utf-8-sig")}
    commit(shop, saved | dict.fromkeys(["more.md", ".cursorrules", "templates/AGENTS.md"], rule))
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    add_sessions(home, shop, [rule])
    assert {key[:2] for key in remarks()} == {("AGENTS.md", 7), ("more.md", 1), (".cursorrules", 1)}


def test_a_models_finding_matches_other_words(home, register, shop, remarks):
    commit(shop, {"CLAUDE.md": "Always update the changelog."})
    add_sessions(home, shop, ["Und das Änderungsprotokoll?"])
    assert not remarks()
    with register.commit() as db:
        add_finding(db, "log", 0, project=str(shop))
        db.execute(
            """INSERT INTO stored_candidates BY NAME SELECT event_id, session_id, occurred_at,
               text AS quote, 'correction' AS class, 'log' AS cause, 'model' AS origin, '' AS title,
               '' AS why, 'Update the changelog with each change.' AS how_to_apply,
               'project' AS scope, true AS instructive, true AS standing, 1 AS confidence,
               [] AS related_event_ids, 'log' AS finding_id FROM typed_turns"""
        )
    [evidence] = remarks()["CLAUDE.md", 1, "restated"]["evidence"]
    assert (evidence["finding_id"], evidence["text"]) == ("log", "Und das Änderungsprotokoll?")


def test_a_command_fails_only_by_its_own_fault_and_until_it_works(home, shop, remarks):
    lines = ["npm run lint  # check", "pytest", "make up", "make docs", "go test", "npm run web"]
    text = "\n".join(["```sh", *lines, "```", "Never run `npm run lint` here."])
    commit(shop, {"CLAUDE.md": text})
    steps = [
        ("npm run lint 2>&1", 'Exit code 1\nnpm error Missing script: "lint"'),
        ("pytest -q", "Exit code 127\nbash: pytest: command not found"),
        ("source .venv/bin/activate && pytest", None),
        ("make up", "Exit code 2\nCannot connect to the Docker daemon"),
        ("make docs", "make: *** No rule to make target 'docs'.  Stop."),
        ("cd api && npm run web", 'npm error Missing script: "web"'),
    ]
    sessions = [[*steps, ("go test", f"FAIL: Test{n}")] for n in range(3)]
    sessions[2].append(("make docs", None))
    add_sessions(home, shop, *sessions)
    found = remarks()
    assert list(found) == [("CLAUDE.md", line, "failing") for line in (2, 3, 4)]
    assert 'Missing script: "lint"' in found["CLAUDE.md", 2, "failing"]["evidence"][0]["text"]


def test_a_path_is_dead_only_if_git_once_had_it(shop, remarks):
    rules = [
        "Read `docs/style.md` first.",
        "Helpers are in lib/, not in the app.",
        "Follow [the guide](guide.md).",
        "Put each in `src/name.py`.",
        "Settings are in `local.toml`.",
        "`guide.md` was removed.",
        "Don't look for `guide.md`.",
        "Start at `docs/kept.md`.",
    ]
    old = {name: name * 9 for name in ("docs/style.md", "lib/a.py", "guide.md", "local.toml")}
    commit(shop, {"AGENTS.md": "\n\n".join(rules), "docs/kept.md": "x", **old})
    new = {"core/a.py": old["lib/a.py"], ".gitignore": "local.toml"}
    commit(shop, dict.fromkeys(old) | new, AFTER, "Tidy up")
    (shop / "lib").rmdir()
    found = remarks()
    assert list(found) == [("AGENTS.md", line, "dead-path") for line in (1, 3, 5)]
    assert found["AGENTS.md", 3, "dead-path"]["next_step"] == "Write `core`."
    assert found["AGENTS.md", 1, "dead-path"]["evidence"][0]["text"] == "Tidy up"


def test_it_says_why_it_has_nothing_to_judge(rowen, user_home):
    assert "has no CLAUDE.md" in rowen("audit").out
    assert "neither a folder nor a project" in rowen("audit", "--project", "nowhere").err
    (user_home / "AGENTS.md").write_text("Read `a/b.md`.")
    assert "rowen harvest" in rowen("audit").out
    (user_home / "AGENTS.md").write_text("x" * (MAX_FILE_BYTES + 1))
    assert "too long" in rowen("audit").err
