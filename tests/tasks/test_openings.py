from rowen.agents.source import Cursor
from rowen.agents.specstory import reader
from rowen.tasks.evaluate.labels import read_labels
from rowen.tasks.evaluate.openings import match_openings
from tests.support.cursor import history_file, markdown


def test_labels_find_their_turns_by_file_opening_and_order(tmp_path):
    path = history_file(
        tmp_path / "Shop", markdown("No,\nuse pnpm.", "No, use pnpm.", "Hm"), "A.md"
    )
    (tmp_path / "specstory.tsv").write_text(
        "project\tfile\topening\tlabel\tlesson_key\n"
        "Shop\tA.md\tNo, use\tcorrection\tpnpm\n"
        "Shop\tA.md\tNo, use\tnone\t\n"
        "Shop\tA.md\tHm\tunsure\t\n"
        "Shop\tA.md\tNever said\tnone\t\n"
    )
    labels = read_labels(tmp_path)
    match_openings(labels, [str(tmp_path / "elsewhere")])
    assert not labels.corrections
    match_openings(labels, [str(tmp_path)])
    ids = [event.entry_id for event in reader.read_piece(str(path), Cursor()).events[::2]]
    assert labels.corrections == {ids[0]: True, ids[1]: False, "row 3": False}
    assert [(turn.entry_id, turn.key) for turn in labels.turns] == [
        *zip(ids, ("pnpm", None, None), strict=True)
    ]
