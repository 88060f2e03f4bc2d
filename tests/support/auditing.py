"""A checkout with dated commits, and sessions in it."""

import subprocess

from rowen.register.store import Register
from tests.support.history import add_session

BEFORE, AFTER = "2026-03-01T00:00:00Z", "2026-03-03T00:00:00Z"


def commit(folder, files, date=BEFORE, subject="Write"):
    """A file whose content is None is removed."""
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (folder / name).unlink()
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    git = ["git", "-C", folder, "-c", "user.name=Dev", "-c", "user.email=dev@example.org"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", subject, "--date", date]):
        subprocess.run([*git, *words], check=True)


def add_sessions(home, folder, *sessions):
    """Each is a list of the person's turns, and of shell lines with their error or None."""
    with Register(home).commit() as db:
        for number, steps in enumerate(sessions):
            letter, events = chr(ord("a") + number), []
            for step in steps:
                if isinstance(step, str):
                    events.append(("prompt", step, {}))
                    continue
                call = {"action": "shell", "call_id": f"{letter}{len(events):02}:0"}
                events.append(("tool_call", step[0], {"action": "shell"}))
                events += [("tool_error", step[1], call)] if step[1] else []
            add_session(db, number, letter, str(folder), letter, events)
