"""What Claude Code tells a hook about the session that runs it."""

import json
import os


class Session:
    def __init__(self, message: bytes) -> None:
        """With no message, as when a person runs the hook, it is a nameless session here."""
        fields = json.loads(message) if message.strip() else {}
        self.id = str(fields.get("session_id") or "")
        self.source = str(fields.get("source") or "startup").lower()
        self.transcript = str(fields.get("transcript_path") or "")
        self.cwd = str(fields.get("cwd") or os.getcwd())
        # The agent may have changed folder, but a session's project is that of its first.
        self.first_directory = os.environ.get("CLAUDE_PROJECT_DIR") or self.cwd
