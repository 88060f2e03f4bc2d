"""A workspace as the goal harness leaves it."""

import json
import time

from tests.support.transcripts import Transcript


class Workspace:
    """One managed repo, `shop`, beside a private one, `moon-shot`."""

    def __init__(self, user_home):
        self.claude = user_home / ".claude"
        self.path = user_home / "work"
        self.repo = self.path / "shop"
        self.state = self.repo / ".claude" / "dev-harness"
        self.questions = self.state / "blocked_questions.jsonl"
        (self.state / "managed").mkdir(parents=True)
        for name in ("shop", "moon-shot"):
            (self.path / name / ".git").mkdir(parents=True)
        (self.path / ".mcp.json").write_text("{}")

    def session(self, session_id, day=2, **marker):
        """A marked session's transcript."""
        transcript = Transcript(self.claude, session_id, str(self.repo), f"2026-03-{day:02}T10:00")
        self.mark(session_id, **{"jsonl_path": str(transcript.path), **marker})
        return transcript.prompt(f"Work on the goal, {session_id}.")

    def mark(self, session_id, **fields):
        marker = {"goal_id": "20260302T100000", "repo": "shop", "armed_ts": 1772445600, **fields}
        path = self.marker(session_id)
        path.write_text(json.dumps({k: v for k, v in marker.items() if v is not None}))

    def marker(self, session_id):
        return self.state / "managed" / f"{session_id}.json"

    def watermark(self, session_id):
        return self.state / "watermarks" / f"{session_id}.json"

    def set_watermark(self, session_id, byte_offset):
        path = self.watermark(session_id)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"session_id": session_id, "byte_offset": byte_offset}))

    def offset(self, session_id):
        return json.loads(self.watermark(session_id).read_text())["byte_offset"]

    def ask(self, question, session_id="s1"):
        asked = {"question": question, "options": [{"label": "Keep"}, {"label": "Drop"}]}
        line = {"ts": time.time(), "session_id": session_id, "questions": [asked]}
        with self.questions.open("a") as log:
            log.write(json.dumps(line) + "\n")

    def read(self, name):
        return json.loads((self.state / name).read_text())
