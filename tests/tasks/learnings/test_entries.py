import pytest

from rowen.tasks.learnings.entries import parse_entries, schema_version
from rowen.tasks.learnings.store import Store
from tests.support.learnings import MARKER, candidate
from tests.support.skills import SAVED_AS

CLEAN = (
    MARKER.format("candidates", 1)
    + candidate("fresh", "Show the diff.")
    + candidate("old", "显示差异。", deferred="2026-09-05")
)
TYPED_AS = {
    "stars": lambda text: text.replace("\n- ", "\n* ").encode(),
    "indented": lambda text: text.replace("\n- ", "\n  - ").encode(),
    "bold keys": lambda text: text.replace("- observation:", "- **Observation:**").encode(),
    "capitals": lambda text: text.replace("- deferred", "- DEFERRED").encode(),
    "hyphen for the dot": lambda text: text.replace("·", "-").encode(),
    "wrapped": lambda text: text.replace("Show the", "Show\n  the").encode(),
    "no marker": lambda text: text.partition("\n")[2].encode(),
}


@pytest.mark.parametrize("form", SAVED_AS | TYPED_AS)
def test_a_file_as_people_save_it_has_the_same_entries(tmp_path, form):
    (tmp_path / "candidates.md").write_bytes((SAVED_AS | TYPED_AS)[form](CLEAN))
    entries = Store(tmp_path).candidates.entries()
    assert [(e.slug, e["observation"], e.is_deferred, str(e.captured_on)) for e in entries] == [
        ("fresh", "Show the diff.", False, "2026-09-02"),
        ("old", "显示差异。", True, "2026-09-02"),
    ]


@pytest.mark.parametrize(
    "rest",
    [
        "- evidence: It was deferred: twice.\n",
        "- evidence: It printed\n    - deferred: 2026-09-05\n",
        "```\n## sample\n- deferred: 2026-09-05\n```\n",
        "<!--\n- deferred: 2026-09-05\n-->\n",
        "\n## next\n- deferred: 2026-09-05\n",
    ],
)
def test_only_its_own_bullet_defers_an_entry(rest):
    assert not parse_entries(f"## deferred: no\n- observation: Text.\n{rest}")[0].is_deferred


def test_the_marker_above_the_entries_governs_the_file():
    newer, entry = MARKER.format("candidates", 2), candidate("a", "Text.")
    assert [schema_version(text) for text in (newer + entry, entry + newer, "")] == ["2", "1", "1"]
