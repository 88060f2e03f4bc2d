"""Labels of SpecStory's turns, which have no ids: each is known by its file and first words."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rowen.agents.registry import files_under
from rowen.agents.source import Cursor
from rowen.agents.specstory import reader as specstory
from rowen.schemas.evaluation import Labels, Opening, Turn
from rowen.schemas.events import Event


def match_openings(labels: Labels, roots: Sequence[str]) -> None:
    """Add them to the labels by entry id. With no SpecStory file, they are for another run."""
    paths: dict[str, list[str]] = defaultdict(list)
    for root in roots if labels.openings else ():
        for file in filter(specstory.claims, files_under(root, [])):
            paths[_plain(Path(file).name)].append(file)
    unlabelled: dict[str, list[Event]] = {}
    for number, row in enumerate(labels.openings if paths else ()):
        turn = None
        if path := _path_of(row, paths.get(_plain(row.file), [])):
            if path not in unlabelled:
                events = specstory.read_piece(path, Cursor()).events
                unlabelled[path] = [event for event in events if event.kind == "prompt"]
            turns, words = unlabelled[path], _plain(row.words)
            turn = next((one for one in turns if _plain(one.text).startswith(words)), None)
            if turn:
                turns.remove(turn)
                labels.turns.append(
                    Turn(turn.entry_id, turn.session_id.lower(), row.project, row.key)
                )
        if row.is_correction is not None:
            # An id that no entry has is counted as unmatched.
            labels.corrections[turn.entry_id if turn else f"row {number}"] = row.is_correction


def _path_of(row: Opening, paths: list[str]) -> str | None:
    return max(
        paths, key=lambda path: Path(path).parents[2].name.lower() == row.project, default=None
    )


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).lower().split())
