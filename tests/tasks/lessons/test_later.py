from rowen.privacy.leaks import LeakCheck
from rowen.schemas.lessons import Signal
from rowen.tasks.lessons.later import describe_later

QUERY = "The loader trips on blank lines."


def later(repo, source, reference, evidence):
    signal = Signal(source, reference, "fix:", "", 1)
    return describe_later(repo, signal, "HEAD", QUERY, evidence, LeakCheck(["blue-heron"]))


def test_commits_that_bear_on_a_fix_and_its_files_today_are_shown(checkout, repo):
    secret = "ghp_" + "a1B2" * 9
    checkout.commit("Start", {"bin/load.sh": "cat list\n"})
    fix = checkout.commit("fix: blanks", {"é [1].txt": "a\n", "old.txt": "x", "a.png": b"\0"})
    for number in range(4):
        checkout.commit(f"Paint {number}", {"style.css": str(number)})
    filler = "echo filler\n" * 500
    checkout.commit("Tidy", {"bin/load.sh": f"{filler}skip blank lines {secret}\n{filler}"})
    checkout.commit(f"Undo {fix[:7]}")
    checkout.commit("Replace the loader")
    checkout.commit("Give Blue Heron a loader")
    checkout.git("rm", "--quiet", "old.txt")
    checkout.commit("Sweep")

    shown = later(repo, "commit", fix, "load.sh reads them.")

    commits, _, files = shown.partition('name="at HEAD: ')
    assert all(part in commits for part in ("9 commits", "Tidy", "Undo", "Replace", "Sweep"))
    assert all(part in files for part in ("skip blank lines", "é [1].txt", "no such", "not a text"))
    assert not [part for part in ("Paint 2", "Heron", secret) if part in shown]
    assert len(shown) < 6_000


def test_a_run_log_starts_at_its_commit_and_a_finding_has_only_head(checkout, repo):
    checkout.commit("Log", {"runs/a.md": "parked\n", "load.sh": "cat list\n"})
    assert "no later commit" in later(repo, "run-log", "runs/a.md:1", "")
    checkout.commit("", None, "--allow-empty-message")
    assert "1 commit." in later(repo, "run-log", "runs/a.md:1", "")
    shown = later(repo, "register", "f1", "See load.sh.")
    assert "cat list" in shown and "commit" not in shown
