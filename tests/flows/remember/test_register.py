"""`--from-register`."""

from datetime import datetime

from rowen.register.rows import insert


def finding(id, **changes):
    return {
        "id": id,
        "project": "example.org/acme/Web_Shop",
        "class": "correction",
        "cause": id,
        "title": f"The agent edits generated file {id}",
        "why": "raw tool output",
        "how_to_apply": "Edit schema.yaml and run make.",
        "status": "open",
        "tier": "human-reviewed",
        "scope": "project",
        "instructive": True,
        "created_at": datetime(2026, 3, 1),
        **changes,
    }


def test_reviewed_findings_and_wins_are_written_once(remember, platform, register, configure):
    configure('[privacy]\nprivate_tokens = ["heron"]')
    findings = [
        finding("f1"),
        finding("f2", status="win", title="Edit schema.yaml and…"),
        finding("f3", tier="agent-reviewed"),
        finding("f4", status="misfiled"),
        finding("f5", status="closed"),
        finding("f6", title="Heron's build is slow"),
        finding("f7", **{"class": "injection-attempt"}),
    ]
    with register.commit() as db:
        insert(db, "stored_findings", findings)

    code, report = remember("--from-register")
    assert (code, [each["text"] for each in report["rejected"]]) == (0, ["finding f6"])
    assert [(each["source"], each["type"], each["app_id"]) for each in report["results"]] == [
        ("rowen:finding/f1", "semantic", "web-shop"),
        ("rowen:finding/f2", "procedural", "web-shop"),
    ]
    assert "Edit schema.yaml" in report["results"][0]["text"]
    assert report["results"][1]["text"].startswith("Edit schema.yaml and run make. [")
    assert "raw tool output" not in str(platform.adds)

    with register.commit() as db:
        db.execute("UPDATE stored_findings SET title = title || ' again', project = 'renamed'")
    _, report = remember("--from-register", "--run-id", "2027-01-01-later")
    assert (report["duplicates"], len(platform.adds)) == (2, 2)


def test_what_a_rules_file_says_is_left_out(remember, platform, register, tmp_path):
    project = tmp_path / "shop"
    project.mkdir()
    (project / "CLAUDE.md").write_text("# Rules\n\n- Edit schema.yaml and run make.\n")
    findings = [
        finding("f1", project=str(project)),
        finding("f2", project=str(project), how_to_apply="Close the pool at shutdown."),
    ]
    with register.commit() as db:
        insert(db, "stored_findings", findings)

    _, report = remember("--from-register")
    assert [(each["text"], each["reason"]) for each in report["rejected"]] == [
        ("finding f1", "already written: CLAUDE.md says it")
    ]
    assert [each["source"] for each in report["results"]] == ["rowen:finding/f2"]


def test_an_empty_register_is_a_success(remember):
    code, report = remember("--from-register")
    assert (code, report["total"]) == (0, 0)
