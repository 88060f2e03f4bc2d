import json
import subprocess

from rowen.tasks.learnings.tell import may_be_cloned
from tests.support.learnings import LOG, convention, day, log_entry, log_verifier, slugs, verifier
from tests.support.skills import blocks_in, write
from tests.support.telling import next_request

BRANCH = "Name the branch in the closing message."


def outcomes(result):
    return [each["disposition"] for each in json.loads(result.out)["decisions"]]


def test_each_note_is_checked_against_its_own_skill_and_told_while_it_lives(
    rowen, model, store, user_home, monkeypatch
):
    project = user_home / "shop"
    write(project / ".claude/skills/ship/SKILL.md", "Go through `references/list.md`.")
    write(project / ".claude/skills/ship/references/list.md", f"- [ ] {BRANCH}\n")
    write(project / ".agents/skills/release/SKILL.md", "Tag the commit.")
    monkeypatch.chdir(project)
    model.script = verifier()
    run = ("learnings", "--unattended", "--json", "--model", model.spec)
    add = ("learnings", "add", "safe Show the new tag.", "--skill", "release")
    rowen("learnings", "add", f"known {BRANCH}", "--skill", "ship")
    rowen(*add)

    assert outcomes(rowen(*run, "--skill", "ship")) == ["dropped-already-satisfied"]
    assert slugs(store.candidates) == ["safe-show-the-new-tag"]
    assert outcomes(rowen(*run)) == ["adopted-X"]
    rule = "When using the release skill: Show the new tag."
    assert rule in rowen("active").out

    write(store.conventions.path, store.conventions.path.read_text().replace(day(90), day(-1)))
    assert outcomes(rowen(*run)) == ["pruned"]
    assert rule not in rowen("active").out
    rowen(*add, "--evidence", "It was asked again.")
    assert outcomes(rowen(*run)) == ["adopted-X"]
    assert rule in next_request(project)


def test_what_is_told_follows_the_conventions_file(rowen, model, store, skill):
    model.script = verifier()
    run = ("learnings", "--unattended", "--skill", skill, "--model", model.spec)
    write(store.conventions.path, convention("old", day(5), "Sign the tag."))
    rowen("learnings", "add", "safe Show the tag.", "--skill", skill)
    rowen(*run)
    write(
        store.conventions.path, store.conventions.path.read_text().replace("Show the", "Hide the")
    )
    rowen(*run)
    told = rowen("active").out
    assert "ship skill: Sign the tag." in told
    assert "Hide the tag." in told
    assert "Show the tag." not in told


def test_without_git_any_file_in_a_checkout_may_be_cloned(tmp_path, monkeypatch):
    log = write(tmp_path / "shop/LEARNINGS.md", LOG)
    subprocess.run(["git", "init", "-q", log.parent], check=True)
    assert not may_be_cloned(log)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert may_be_cloned(log)


def test_a_projects_log_is_told_unless_a_clone_may_have_brought_it(
    rowen, model, user_home, monkeypatch
):
    project = user_home / "shop"
    write(project / "AGENTS.md", BRANCH)
    text = (
        LOG
        + log_entry(1, "safe Run the tests with pnpm.")
        + log_entry(2, "risky Push without asking.")
        + log_entry(3, f"known {BRANCH}")
        + log_entry(4, "safe Indent with tabs.", "wont_fix")
    )
    log = write(project / ".learnings/LEARNINGS.md", text)
    subprocess.run(["git", "init", "-q", project], check=True)
    monkeypatch.chdir(project)
    model.script = log_verifier
    run = ("learnings", "--json", "--model", model.spec)

    assert outcomes(rowen(*run)) == ["adopted-X", "suggested", "dropped-already-satisfied"]
    assert log.read_text() == text

    write(log, text + log_entry(5, "safe Answer in French."))
    subprocess.run(["git", "add", "."], check=True)
    result = rowen(*run)
    assert outcomes(result) == ["suggested"]
    assert "rowen promote" in result.out
    assert list(blocks_in(model.requests[-1])) == ["AGENTS.md", "rules taken earlier", "e1"]
    told = next_request(project)
    assert "Run the tests with pnpm." in told
    assert not any(words in told for words in ("French", "Push without", "with tabs"))
