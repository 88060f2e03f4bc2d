"""`rowen eval`."""

import json

import pytest

from rowen.errors import RowenError
from rowen.schemas.evaluation import Labels
from rowen.schemas.harvest import Summary
from rowen.tasks.evaluate.labels import read_labels
from rowen.tasks.evaluate.measures import agreement, b_cubed_credits
from rowen.tasks.evaluate.scoring import Scorer
from tests.support.harvesting import noticing, script
from tests.support.skills import SAVED_AS, write
from tests.support.transcripts import Transcript

SUBTLE = "The other module has a helper for that"


@pytest.fixture
def labelled(tmp_path):
    """Two corrections, of which only a model sees one, and a turn that is none."""
    session = Transcript(tmp_path / "logs").prompt("Add a cart.").reply("Done.")
    rows = ["entry_id\tlabel"]
    for text, label in (
        ("Never touch the lock file.", "correction"),
        (SUBTLE, "correction"),
        ("Thanks.", "none"),
        ("Hm.", "unsure"),
    ):
        rows.append(f"{session.prompt(text).entry_ids[-1]}\t{label}")
        session.reply("Done.")
    return write(tmp_path / "labels/pushback.tsv", "\n".join(rows) + "\n")


@pytest.fixture
def scored(rowen, tmp_path):
    def run(*more, logs=tmp_path / "logs", labels=tmp_path / "labels"):
        result = rowen("eval", logs, "--labels", labels, "--json", *more)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def figures(part):
    return part["labelled"], *(part[name]["value"] for name in ("precision", "recall", "f1"))


def test_detectors_and_a_model_are_scored_and_the_findings_left_alone(
    labelled, scored, model, query
):
    assert figures(scored()["corrections"]) == (3, 1, 0.5, 0.667)
    model.script = script(noticing(SUBTLE))
    result = scored("--model", model.spec)
    assert (figures(result["corrections"]), result["usage"]["calls"]) == ((3, 1, 1, 1), 3)
    assert (query("FROM findings"), len(query("FROM model_calls"))) == ([], 3)


def test_a_history_in_two_folders_is_scored_a_quarter_at_a_time(scored, tmp_path):
    rows = ["entry_id\tlabel\tlesson_key\tproject\tsession_id"]
    for number in range(8):
        session = Transcript(tmp_path / "logs", f"s{number}", f"/code/copy{number % 2}")
        session.prompt("Add a cart.").reply("Done.").prompt("Never touch the lock file.")
        rows.append(f"{session.entry_ids[-1]}\tcorrection\tlock\tshop\t{session.session_id}")
        session.reply("Done.")
    write(tmp_path / "labels/pushback.tsv", "\n".join(rows))
    result = scored()
    assert result["repeats"]["told"] == {"repeats": 6, "forestalled": 6, "lines": 3, "right": 3}
    assert [len(one["lines"][0]["quotes"]) for one in result["repeats"]["rounds"]] == [2, 4, 6]
    assert (result["corrections"]["labelled"], result["harvest"]["sessions"]) == (8, 8)


def from_a_spreadsheet(text):
    return text.upper().replace("\t", ";").replace("ENTRY_ID", '"Entry id"').encode()


@pytest.mark.parametrize("saved", [*SAVED_AS.values(), from_a_spreadsheet])
def test_labels_as_people_save_them_read_the_same(labelled, saved):
    clean = read_labels(labelled.parent)
    labelled.write_bytes(saved(labelled.read_text()))
    assert read_labels(labelled.parent) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("entry_id\tlabel\nx\tmaybe\n", "line 2: the label 'maybe'"),
        ("id\tverdict\n", "no header"),
    ],
)
def test_bad_labels_are_named(labelled, rowen, tmp_path, text, cause):
    write(labelled, text)
    result = rowen("eval", tmp_path / "logs", "--labels", labelled.parent)
    assert (result.code, cause in result.err) == (1, True), result.err


def test_labels_of_other_transcripts_are_refused(register):
    with register.read() as db, pytest.raises(RowenError, match="nothing to score"):
        Scorer(db, Labels(corrections={"x": False})).evaluation(Summary())


def test_a_persons_decisions_become_labels(labelled, register, rowen, query, tmp_path):
    rowen("harvest", tmp_path / "logs")
    rowen("misfile", query("SELECT id FROM open")[0][0], "--reason", "Not a correction.")
    assert rowen("eval", "--export-labels", tmp_path / "mine").code == 0
    with register.read() as db:
        result = Scorer(db, read_labels(tmp_path / "mine")).evaluation(Summary())
    assert (result.corrections.labelled, result.corrections.precision.value) == (1, 0)


def test_b_cubed_of_one_group_that_should_be_two():
    credits = b_cubed_credits([("a", 1), ("a", 1), ("a", 1), ("b", 1)])
    result = agreement([("session", credit) for credit in credits])
    assert (result.precision.value, result.recall.value) == ((3 * 3 / 4 + 1 / 4) / 4, 1)


def test_the_public_labels(scored, shared):
    result = scored(logs=shared / "corpus/claude", labels=shared / "labels")
    for part, target in (("corrections", 0.65), ("friction", 0.9), ("grouping", 0.85)):
        low, high = result[part]["f1"]["interval"]
        assert max(low, target) <= result[part]["f1"]["value"] <= high
    assert result["compaction"]["found"] > 3 * result["compaction"]["false_alarms"]
