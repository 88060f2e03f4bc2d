"""What Claude Code sends to a hook, and what it expects back.

This is imported before every session, so it uses only light modules of the standard library.
"""

import json
import os


class Session:
    def __init__(self, message: bytes) -> None:
        """An empty message, as when a person runs the hook, gives a session with no id."""
        fields = json.loads(message) if message.strip() else {}
        self.id = str(fields.get("session_id") or "")
        self.source = str(fields.get("source") or "startup").lower()
        self.transcript = str(fields.get("transcript_path") or "")
        self.cwd = str(fields.get("cwd") or os.getcwd())
        # The agent may have changed folder, but a session's project is that of its first.
        self.first_directory = os.environ.get("CLAUDE_PROJECT_DIR") or self.cwd


def start_answer(context: str) -> str:
    """What a session-start hook prints to add `context` to the agent's prompt."""
    answer = {"hookEventName": "SessionStart", "additionalContext": context}
    return json.dumps({"hookSpecificOutput": answer})
