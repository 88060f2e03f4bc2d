"""One repository is one project, and two are never one."""

import json
import shlex
import subprocess
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowen.agents.adapter import FileAdapter
from rowen.agents.claude.hook import Dialect
from rowen.agents.codex import reader as codex
from rowen.agents.source import Cursor
from rowen.feed.folders import folder_at
from rowen.feed.sightings import seen_identity
from rowen.feed.start import for_session
from rowen.findings.moving import due_moves, move
from rowen.findings.publishing import changing_findings
from rowen.home.settings import Projects
from rowen.projects import identify_folder
from rowen.projects.guesses import advice, guess_groups
from rowen.projects.joins import find_joins, joined
from rowen.register.rows import insert
from rowen.register.sessions import load_places
from tests.support.feeding import START, add_finding

SHOP, OTHER = "example.com/acme/shop", "example.com/other/shop"


def checkout(folder, name=SHOP):
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", "-C", folder, "remote", "add", "origin", f"https://{name}"], check=True)
    return folder


def placed(*folders):
    """Each is a folder, or a folder and its recorded remote."""
    places = [(one, identify_folder(one)) if isinstance(one, str) else one for one in folders]
    joins = find_joins(places)
    return [(joined(identity, joins), directory, identity) for directory, identity in places]


def projects(*folders):
    return [project for project, _, _ in placed(*folders)]


def store(register, *folders, findings=()):
    """Sessions as an earlier release stored them, then moved as a harvest moves them."""
    with changing_findings(register, "harvest") as changing:
        for number, one in enumerate(folders):
            directory, identity = (one, one) if isinstance(one, str) else one
            ids = {"session_id": f"s{number}", "lineage_id": f"s{number}", "agent": "claude"}
            place = {"project": identity, "directory": directory, "identity": identity}
            insert(
                changing.db, "sessions", [ids | place | {"started_at": START, "ended_at": START}]
            )
        for finding in findings:
            add_finding(changing.db, cause="one cause", **finding)
    with changing_findings(register, "harvest") as changing:
        if moves := due_moves(changing.db, Projects()):
            move(changing, moves)


def start(home, folder):
    message = Dialect("session-start", {"session_id": "s", "cwd": str(folder)})
    return for_session(home, message, folder_at(home, str(folder)))


def test_a_recorded_remote_is_carried_without_its_login(tmp_path):
    git = {"repository_url": "https://me:secret@example.com/Acme/shop.git"}
    records = [
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/gone", "git": git}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Hello."}},
    ]
    path = tmp_path / "rollout.jsonl"
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    assert FileAdapter(codex).read_piece(str(path), Cursor()).remotes == {"s": SHOP}


@pytest.mark.parametrize(
    "gone",
    ["/packages/old", "/.worktrees/a/b", ".worktrees/x", "-worktrees/x/src", "__worktrees/x"],
)
def test_a_removed_folder_belongs_to_the_checkout_above_or_beside_it(tmp_path, gone):
    assert identify_folder(f"{checkout(tmp_path / 'shop')}{gone}") == SHOP


def test_a_removed_folder_that_git_ignores_may_have_been_a_clone(tmp_path):
    (checkout(tmp_path) / ".gitignore").write_text("clones/\n")
    assert identify_folder(str(tmp_path / "clones/blog")) != SHOP


def test_a_home_that_is_a_checkout_takes_no_removed_folder(user_home):
    assert identify_folder(str(checkout(user_home) / "code/blog")) != SHOP


@pytest.mark.parametrize(
    "layout",
    [
        "/home/me/.codex/worktrees/{x}/{name}",
        "/home/me/.cursor/worktrees/{name}/{x}",
        "/home/me/.warp/worktrees/{name}/feat/{x}",
        "/home/me/.claude-worktrees/{name}/{x}",
        "/home/me/conductor/workspaces/{name}/{x}/src",
        "C:\\Users\\me\\.codex\\worktrees\\{x}\\{name}",
        "/srv/{name}.worktrees/{x}",
    ],
)
def test_worktrees_of_one_name_are_one_project_and_no_others(layout):
    pairs = [("shop", "a"), ("shop", "b"), ("blog", "a")]
    first, second, third = projects(*(layout.format(name=name, x=x) for name, x in pairs))
    assert first == second != third


@pytest.mark.parametrize("pool", ["/home/me/.worktrees", "/srv/git-worktrees", "/srv/worktrees/x"])
def test_a_shared_folder_of_worktrees_is_no_repository(pool):
    assert len(set(projects(f"{pool}/shop", f"{pool}/blog"))) == 2


def test_a_worktree_takes_the_remote_of_its_like_unless_there_are_two():
    pool = "/home/me/.cursor/worktrees/shop"
    assert projects(f"{pool}/a", (f"{pool}/b", SHOP))[0] == SHOP
    assert projects(f"{pool}/a", (f"{pool}/b", SHOP), (f"{pool}/c", OTHER))[0] == f"{pool}/a"


FOLDERS = st.sampled_from(
    ["/srv/shop", "/srv/shop.worktrees/a", "/u/.codex/worktrees/a/shop", "/u/worktrees/shop/b"]
)


@given(st.lists(FOLDERS | st.tuples(FOLDERS, st.sampled_from([SHOP, OTHER]))))
def test_order_does_not_matter_and_a_known_remote_always_stands(folders):
    assert projects(*folders) == projects(*folders[::-1])[::-1]
    assert all(name == known for name, _, known in placed(*folders) if known in (SHOP, OTHER))


@pytest.mark.parametrize(
    ("folders", "groups"),
    [
        (["/srv/shop-issue-4", "/srv/shop", "/srv/shopping"], [["/srv/shop", "/srv/shop-issue-4"]]),
        (["/u/.warp/worktrees/shop/a", ("/srv/x", SHOP)], [[SHOP, "/u/.warp/worktrees/shop"]]),
        ([("/srv/shop", SHOP), ("/srv/shop", OTHER)], [[SHOP, OTHER]]),
        ([("/a/shop", SHOP), ("/b/shop", OTHER)], []),
        (["/srv", "/srv/shop", "/srv/blog"], []),
    ],
)
def test_what_is_guessed(folders, groups):
    assert guess_groups(placed(*folders)) == groups


@pytest.mark.parametrize(
    "config",
    ["", "[Projects]\r\nexclude = []\r\n[feed]\r\n", "projects = {aliases = {z = ['/z']}}"],
)
def test_the_printed_command_joins_those_projects_alone(register, configure, rowen, query, config):
    kept = "/a [1]/it's"
    store(register, kept, "/b $HOME/it's", f"{kept}/nested")
    configure(config)
    with register.read() as db:
        [group] = guess_groups(load_places(db))
    command = shlex.split(advice(group, register.home).splitlines()[1])
    assert rowen(*command[1:]).code == rowen(*command[1:]).code == 0
    found = query("SELECT project FROM sessions ORDER BY session_id")
    assert found == [(kept,), (kept,), (f"{kept}/nested",)]


def test_an_unknown_project_is_not_joined(register, rowen):
    store(register, "/srv/shop")
    assert "no project called /srv/typo" in rowen("join", "/srv/shop", "/srv/typo").err
    assert not register.home.config.exists()


@pytest.mark.parametrize(
    ("decision", "after"),
    [
        ({"tier": "human-reviewed"}, "open"),
        ({"status": "misfiled"}, "misfiled"),
        ({"status": "closed", "closed_at": START + timedelta(days=9)}, "closed"),
        ({"status": "closed", "closed_at": START + timedelta(days=1)}, "open"),
    ],
)
def test_stored_findings_of_one_cause_merge_and_the_decision_holds(
    register, query, decision, after
):
    one, two = "/srv/shop.worktrees/a", "/srv/shop.worktrees/b"
    findings = [{"id": "a", "project": one, "day": 5}, {"id": "b", "project": two, **decision}]
    store(register, one, two, findings=findings)
    assert query("SELECT id, project, status, tally FROM findings") == [
        ("b", "/srv/shop", after, 4)
    ]


def test_the_hook_finds_the_project_that_the_harvest_did(register, home):
    pool = "/home/me/.warp/worktrees/shop"
    store(register, (f"{pool}/a", SHOP), findings=[{"id": "it", "project": SHOP}])
    assert "Advice of it" in start(home, f"{pool}/a") == start(home, f"{pool}/new")


def test_the_hook_notes_the_repository_even_before_a_harvest(home, tmp_path):
    home.create()
    start(home, checkout(tmp_path))
    assert seen_identity(home, "s", str(tmp_path)) == SHOP
