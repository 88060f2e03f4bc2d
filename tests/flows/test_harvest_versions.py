"""A new version of a detector or a reader repairs the register, and leaves decisions alone."""

import pytest
from msgspec.structs import replace

from rowen.agents.adapter import FileAdapter
from rowen.agents.claude import reader as claude
from rowen.agents.gemini import reader as gemini
from rowen.tasks.harvest import idle, workers
from tests.support.harvesting import COMPARED, dump, noticing, script
from tests.support.other_agents import Chat
from tests.support.transcripts import Transcript

TABS = "Indent with tabs here"


@pytest.fixture
def harvest(rowen, tmp_path):
    def run(*more):
        result = rowen("harvest", tmp_path / "logs", *more)
        assert result.code == 0, result.err
        return result

    return run


@pytest.fixture
def change_detector(monkeypatch, tmp_path):
    """Pass each candidate through a function, as an edit of a detector's source would."""
    detect, source = workers.detect, tmp_path / "detector.py"
    monkeypatch.setattr(idle, "DETECTOR_SOURCES", (*idle.DETECTOR_SOURCES, source))

    def change(edit):
        source.write_text(repr(edit))
        monkeypatch.setattr(workers, "detect", lambda of: [*filter(None, map(edit, detect(of)))])

    return change


@pytest.fixture
def change_reader(monkeypatch, tmp_path):
    file = tmp_path / "reader.py"
    monkeypatch.setattr(idle, "READER_SOURCES", (*idle.READER_SOURCES, file))
    reads = {reader: reader.read for reader in (claude, gemini)}

    def change(edit, reader=claude):
        read = reads[reader]
        file.write_text(repr(edit))
        monkeypatch.setattr(FileAdapter, "version", lambda _: repr(edit))
        monkeypatch.setattr(reader, "read", lambda source: filter(None, map(edit, read(source))))

    return change


def sessions(tmp_path, *programs, is_fixed=True):
    for name in ("s1", "s2"):
        transcript = Transcript(tmp_path / "logs", name).prompt(f"Set up, {name}.")
        for program in programs:
            transcript.missing_program(program, is_fixed)
    return transcript


def ids_by_program(query):
    return {cause.split(":")[-1]: id_ for cause, id_ in query("SELECT cause, id FROM findings")}


def test_findings_appear_change_and_go_while_decisions_stay(
    harvest, rowen, query, change_detector, tmp_path
):
    sessions(tmp_path, "appears", "changes", "goes", "promoted", "closed", "misfiled")
    change_detector(lambda one: None if "appears" in one.cause else one)
    harvest()
    before = ids_by_program(query)
    rowen("promote", before["promoted"])
    rowen("close", before["closed"], "--reason", "Installed.")
    rowen("misfile", before["misfiled"], "--reason", "Noise.")
    decided = """SELECT * FROM findings f JOIN occurrences o ON o.finding_id = f.id
                 WHERE reason IS NOT NULL OR tier = 'human-reviewed' ORDER BY ALL"""
    decisions = query(decided)
    for path in (tmp_path / "logs").rglob("*.jsonl"):
        path.unlink()

    def better(one):
        reworded = replace(one, wording=replace(one.wording, how_to_apply="Use another."))
        return None if "goes" in one.cause or "closed" in one.cause else reworded

    change_detector(better)
    assert "1 finding withdrawn" in harvest().out

    after = ids_by_program(query)
    assert after.keys() == before.keys() - {"goes"} | {"appears"}
    assert after["changes"] == before["changes"]
    assert query("SELECT how_to_apply FROM active_issues WHERE id = ?", after["changes"]) == [
        ("Use another.",)
    ]
    assert query("SELECT change FROM history WHERE finding_id = ?", before["goes"]) == [
        ("opened",),
        ("withdrawn",),
    ]
    assert (query(decided), len(decisions)) == (decisions, 6)
    assert "was withdrawn" in rowen("show", before["goes"]).err

    change_detector(lambda one: one)
    harvest()
    assert ids_by_program(query)["goes"] == before["goes"]


def test_a_finding_left_with_one_session_is_withdrawn_and_its_candidate_waits(
    harvest, query, change_detector, tmp_path
):
    sessions(tmp_path, "pnpm", is_fixed=False)
    harvest()
    change_detector(lambda one: one if one.session_id == "s1" else None)
    harvest()
    assert query("FROM findings") == query("FROM occurrences") == []
    assert query("SELECT session_id, outcome FROM candidates") == [("s1", "waiting")]


def test_a_renamed_cause_does_not_bring_back_what_was_misfiled(
    harvest, rowen, query, change_detector, tmp_path
):
    sessions(tmp_path, "pnpm")
    harvest()
    rowen("misfile", ids_by_program(query)["pnpm"], "--reason", "Noise.")
    change_detector(lambda one: replace(one, cause="renamed"))
    for name in ("s3", "s4"):
        Transcript(tmp_path / "logs", name).missing_program("pnpm")
    harvest()
    assert query("SELECT status, tally FROM findings") == [("misfiled", 4)]


def test_a_new_reader_gives_the_register_that_it_would_have_made_and_no_model_reads_twice(
    harvest, change_reader, model, home, tmp_path
):
    sessions(tmp_path, "pnpm", "yarn").prompt(TABS)
    model.script = script(noticing(TABS))
    change_reader(lambda event: None if "pnpm" in event.text else event)
    harvest("--model", model.spec)
    model.requests.clear()

    change_reader(lambda event: None if "yarn" in event.text else event)
    harvest("--model", model.spec)
    assert not any(TABS in asked.text.partition("\n1 ")[2] for asked in model.requests)
    harvest("--model", model.spec, "--home", tmp_path / "fresh")
    # A session's span only ever widens.
    compared = COMPARED.keys() - {"sessions"}
    assert dump(home.path, compared) == dump(tmp_path / "fresh", compared)


def test_a_new_reader_keeps_a_decisions_evidence_and_what_the_file_has_lost(
    harvest, rowen, query, change_reader, tmp_path
):
    sessions(tmp_path, "pnpm", is_fixed=False)
    harvest()
    rowen("promote", ids_by_program(query)["pnpm"])
    replaced = Transcript(tmp_path / "logs", "s2")
    replaced.path.write_text("")
    replaced.entry_ids += ["earlier"] * 10
    replaced.prompt("Start again.").reply("Right.")
    harvest()

    change_reader(lambda event: None)
    harvest()
    assert query("SELECT session_id, position, kind FROM events ORDER BY ALL") == [
        ("s1", 0, "tool_error"),
        ("s2", 0, "prompt"),
        ("s2", 1, "tool_call"),
        ("s2", 2, "tool_error"),
    ]
    assert query("SELECT tally FROM findings") == [(2,)]


def test_a_new_reader_does_not_bring_back_what_was_forgotten(
    harvest, rowen, query, change_reader, tmp_path
):
    sessions(tmp_path, "pnpm")
    harvest()
    rowen("forget", "--session", "s2")
    change_reader(lambda event: event)
    harvest()
    assert query("SELECT DISTINCT session_id FROM events") == [("s1",)]


def crash(event):
    raise ValueError(event.text)


@pytest.mark.parametrize("spoil", [lambda event: replace(event, kind="shout"), crash])
def test_a_transcript_with_a_bad_event_is_set_aside_by_name_until_its_reader_is_mended(
    harvest, rowen, query, change_reader, tmp_path, spoil
):
    bad = sessions(tmp_path).prompt("A private remark.")
    change_reader(lambda event: spoil(event) if "private" in event.text else event)
    result = rowen("harvest", tmp_path / "logs")
    assert (result.code, f"{bad.path} is set aside" in result.err) == (1, True)
    assert "private" not in result.err
    assert query("SELECT DISTINCT session_id FROM events") == [("s1",)]
    harvest()
    assert f"{bad.path} is set aside" in rowen("doctor").out

    change_reader(lambda event: event)
    harvest()
    assert query("SELECT count(*) FROM events WHERE session_id = 's2'") == [(2,)]


def test_forget_clears_the_cached_tasks(harvest, rowen, home, tmp_path):
    sessions(tmp_path, "pnpm")
    harvest()
    assert list(home.task_cache.iterdir())
    rowen("forget", "--session", "s2")
    assert not home.task_cache.exists()


def test_a_damaged_cache_entry_is_worked_out_again(harvest, home, tmp_path):
    sessions(tmp_path, "pnpm")
    harvest()
    before = dump(home.path)
    [entry] = home.task_cache.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b'"result":"', b'"result":"AAAA'))
    harvest("--since", "2026-01-01")
    assert dump(home.path) == before


def test_a_fork_does_not_take_its_parents_events_when_both_are_read_again(
    harvest, query, change_reader, tmp_path
):
    parent = sessions(tmp_path, "pnpm")
    harvest()
    fork = parent.path.with_name("a-fork.jsonl")
    fork.write_text(parent.path.read_text().replace('"s2"', '"a-fork"'))
    harvest()
    before = query("FROM events ORDER BY ALL")
    change_reader(lambda event: event)
    harvest()
    assert query("FROM events ORDER BY ALL") == before


def test_evidence_follows_its_event_to_another_session(harvest, query, change_reader, tmp_path):
    sessions(tmp_path, "pnpm")
    harvest()
    change_reader(lambda event: replace(event, session_id=f"new-{event.session_id}"))
    harvest()
    cited = "SELECT session_id FROM occurrences UNION SELECT session_id FROM candidates ORDER BY 1"
    assert query(cited) == [("new-s1",), ("new-s2",)]


def test_a_new_reader_repairs_a_chat_that_was_rewritten_as_it_grew(
    harvest, query, change_reader, tmp_path
):
    chat = Chat().message("user", "Rewound.").message("user", "Misread.")
    chat.save_document(tmp_path / "logs")
    harvest()
    chat.message("user", "Kept.")
    del chat.records[0]
    chat.save_document(tmp_path / "logs")
    harvest()
    change_reader(lambda event: None if event.text == "Misread." else event, gemini)
    harvest()
    assert query("SELECT text FROM events ORDER BY position") == [("Rewound.",), ("Kept.",)]
