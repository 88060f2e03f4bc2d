"""Which unread transcripts `--project` and the excluded projects leave a run to read."""

from collections.abc import Callable

from rowen.projects import is_excluded
from rowen.register.store import Register
from rowen.tasks.harvest.discover import Unread
from rowen.tasks.harvest.pending import Reach


def within_reach(
    unread: list[Unread],
    reach: Reach,
    register: Register,
    identify: Callable[[str], str],
) -> list[Unread]:
    """A subagent goes with its session, wherever it started. Parents come first in `unread`."""
    if not (unread and (reach.project or reach.config.exclude)):
        return unread
    from rowen.agents.pieces import first_place

    with register.read() as db:
        directories = dict(db.execute("SELECT session_id, directory FROM sessions").fetchall())

    def is_admitted(item: Unread) -> bool:
        try:
            session_id, own = first_place(item.transcript.path, item.transcript.agent)
        except OSError:
            return True  # Reading it will say what is wrong.
        directory = directories.setdefault(session_id, own) if session_id else own
        is_private = is_excluded(own, identify(own), reach.config)
        return not is_private and reach.admits(directory, identify(directory))

    return list(filter(is_admitted, unread))
