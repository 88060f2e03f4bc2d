"""For someone with only Rowen and an agent: what comes in, and how it reaches the agent."""

from rowen.agents.claude.memory import memory_folder_of
from rowen.findings import decisions
from rowen.flows.evolve import evolve
from rowen.register.findings import load_findings
from rowen.tasks.evolve.distil import ENTRIES_PER_CALL
from rowen.tasks.evolve.project import Project
from tests.support.evolving import Shop, distilling, draft
from tests.support.skills import SAVED_AS, Person, asked_for, blocks_in, files_in, write
from tests.support.telling import next_request
from tests.support.transcripts import Transcript

SKILL = "---\nname: ship\ndescription: Publishing a release\n---\nTag, then publish.\n"


def plain_draft(evidence, pattern, what, skill="GLOBAL"):
    named = {"pattern": pattern, "title": pattern, "what": what, "skill": skill}
    return draft(evidence=[evidence], anchors=[], **named)


def test_feedback_and_a_correction_reach_the_agent_once(tmp_path, model, rowen, register):
    root = tmp_path / "shop"
    write(root / ".claude/skills/ship/SKILL.md", SKILL)
    note = write(memory_folder_of(root) / "Feedback_plans.md", "")
    note.write_bytes(SAVED_AS["utf-16"]("---\ntype: feedback\n---\nDo not commit plans.\n"))
    write(note.with_name("MEMORY.md"), "- Prices are in cents.")
    write(root / "CLAUDE.md", "Indent with tabs.")
    session = Transcript(tmp_path / "logs", cwd=str(root))
    session.prompt("Look at the cart")
    session.reply("I rewrote it.")
    session.prompt("No, don't rewrite the cart, I told you to only look")
    session.call("Skill", {"skill": "ship"})
    session.reply("Published.")
    session.prompt("No, never publish before the changelog is written")
    for words in ("Thanks", "Now the basket", "No, don't rename the basket"):
        session.reply("Done.")
        session.prompt(words)
    assert rowen("harvest", tmp_path / "logs").code == 0
    before = files_in(root)
    model.script = distilling(
        [
            plain_draft("e1", "no-plans", "Keep plans out of commits."),
            plain_draft("e2", "changelog", "Write the changelog before publishing.", "ship"),
        ]
    )

    evolve(project=root, model=model.spec, person=Person("n", "Too wide", "", "y"))

    blocks = blocks_in(*asked_for(model, "Distilled"))
    assert [name for name in blocks if "evidence" in name] == ["evidence e1", "evidence e2"]
    assert "Do not commit plans." in blocks["evidence e1"]
    assert "before the changelog" in blocks["evidence e2"]
    assert "Tag, then publish." in blocks["instructions ship"]
    assert "in cents" in blocks["memory index"]
    assert "with tabs" in blocks["rules file CLAUDE.md"]
    assert "claude" in blocks["agents"]
    assert files_in(root) == before
    with register.read() as db:
        same = [one for one in load_findings(db) if "changelog" in one.wording.how_to_apply]
    assert sorted(bool(one.merged_into) for one in same) == [False, True]
    assert evolve(project=root, dry_run=True).triage == []

    write(note, "Never commit plans.")
    [again, _] = evolve(project=root, model=model.spec, dry_run=True).proposals
    assert again.reason == "It was rejected before: Too wide"
    told = next_request(root)
    assert "When using the ship skill: Write the changelog before publishing." in told
    assert "Keep plans out" not in told


def test_a_general_correction_names_no_skill_and_later_requests_see_it(tmp_path, model, rowen):
    root = tmp_path / "shop"
    write(root / ".claude/skills/ship/SKILL.md", SKILL)
    session = Transcript(tmp_path / "logs", cwd=str(root))
    for number in range(ENTRIES_PER_CALL + 1):
        session.call("Skill", {"skill": "ship"})
        session.reply("Installed with npm.")
        session.prompt(f"No, never use npm for package {number}, we use pnpm")
    assert rowen("harvest", tmp_path / "logs").code == 0
    model.script = distilling([plain_draft("e1", "pnpm", "Install with pnpm.")])

    report = evolve(project=root, model=model.spec, dry_run=True)

    assert report.proposals[0].writes[0].told == "Install with pnpm."
    _, second = asked_for(model, "Distilled")
    assert "Install with pnpm." in blocks_in(second)["drafted"]


def test_a_promoted_finding_goes_to_a_file_that_is_read(tmp_path, model, register, configure):
    root = tmp_path / "shop"
    configure('[skills]\nfolders = ["playbooks"]')
    write(root / "playbooks/ship/SKILL.md", f"{SKILL}Read SKILL_MEMORY.md first.\n")
    write(root / ".agents/skills/review/SKILL.md", "Review it.")
    for rule in ("Sign each release tag.", "Review the tests first."):
        decisions.add(register, str(root), rule)
    model.script = distilling(
        [
            plain_draft("e1", "sign", "Sign each release tag.", "ship"),
            plain_draft("e2", "tests", "Review the tests first.", "review"),
        ]
    )

    report = evolve(project=root, model=model.spec, person=Person("y"))

    assert report.skills == ["review", "ship"]
    assert [one.outcome for one in report.proposals] == ["approved", "withheld"]
    assert "Sign each release tag." in (root / "playbooks/ship/SKILL_MEMORY.md").read_text()
    assert list(files_in(root / ".agents")) == ["skills/review/SKILL.md"]


def test_retiring_an_entry_closes_its_finding(tmp_path, model, register):
    shop = Shop(tmp_path / "shop")
    model.script = distilling([draft()])
    evolve(project=shop.root, model=model.spec, person=Person("y"))
    write(shop.root / "db/store.py", "class Cache: ...\n")
    write(memory_folder_of(shop.root) / "feedback_plans.md", "Do not commit plans.")
    model.script = distilling([])

    evolve(project=shop.root, model=model.spec, person=Person("y"))

    with register.read() as db:
        assert [one.status for one in load_findings(db)] == ["closed"]


def test_nothing_is_written_through_a_link_at_claude_skills(tmp_path):
    write(tmp_path / "kept/ship/SKILL.md", "Read SKILL_MEMORY.md first.")
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/skills").symlink_to(tmp_path / "kept")
    project = Project(tmp_path)
    assert not project.is_kept(project.rule_file("ship"))
