"""The checks that come before a harvest reads or writes anything."""

import os
from pathlib import Path

from rowen.errors import RowenError, UsageError
from rowen.harness.markers import is_managed
from rowen.harness.workspace import refuse_unresolved
from rowen.schemas.harvest import Options


def guard(options: Options) -> None:
    session_id = (
        options.session_id
        or os.environ.get("CLAUDE_SESSION_ID")
        or os.environ.get("CLAUDE_CODE_SESSION_ID")
    )
    home = options.home or os.environ.get("ROWEN_HOME")
    refuse_unresolved([*options.paths, options.project, home, session_id])
    if options.managed and options.paths:
        raise UsageError("--managed finds transcripts by their markers, so it takes no PATH.")
    if options.cadence_hours is not None and not 0 <= options.cadence_hours < float("inf"):
        raise UsageError("--cadence-hours must be a number of hours, or 0 for no schedule.")
    folders = {Path.cwd(), Path(options.project or ".").expanduser()}
    if any(is_managed(session_id, folder) for folder in folders):
        raise RowenError(
            f"Session {session_id} is a managed goal session, which must not harvest itself. "
            "Run the harvest from another session, or on a schedule."
        )
