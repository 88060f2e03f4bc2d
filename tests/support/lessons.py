"""A real git checkout to mine, and a script for the model that judges it."""

import re
import subprocess

PASSAGE = re.compile(r'name="passage (\d+): ([^"]*)">\n(.*?)\n</data-', re.DOTALL)
HOOK = {
    "watch": "new-text",
    "files": ["src/**/*.py"],
    "pattern": r"shell\s*=\s*True",
    "example_path": "src/job.py",
    "bad_example": "run(line, shell=True)",
    "good_example": "run(words)",
}


class Checkout:
    def __init__(self, path, create=True):
        self.path = path
        if create:
            path.mkdir()
            self.git("init", "--quiet", "--initial-branch=main", "--template=")
        with (path / ".git" / "config").open("a") as config:
            config.write("[user]\nname = Test\nemail = test@example.com\n")

    def git(self, *arguments, **options):
        command = ["git", "-C", self.path, *arguments]
        done = subprocess.run(command, capture_output=True, check=True, **options)
        return done.stdout.decode().strip()

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, message, files=None, *options):
        if files:
            self.write(files)
            self.git("add", "--", *files)
        self.git("commit", "--quiet", "--allow-empty", "--message", message, *options)
        return self.git("rev-parse", "HEAD")

    def import_messages(self, messages):
        """One empty commit for each message, a day apart from 1 January 2026 on."""
        stream = b"".join(
            b"commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata %d\n%s\n"
            % (1_767_268_800 + day * 86_400, len(message), message)
            for day, message in enumerate(map(str.encode, messages))
        )
        self.git("fast-import", "--quiet", input=stream)

    def harvest_branches(self):
        return self.git("branch", "--list", "--format=%(refname:short)", "memory/*").split()


class Judge:
    """Takes each signal's subject for its root cause and its title.

    `causes` and `drafts` map words of a subject to fields that differ from the usual reply.
    `covered` maps them to a quote, which is cited from each passage that has it.
    """

    def __init__(self, causes=None, drafts=None, covered=None):
        self.causes, self.drafts, self.covered = causes or {}, drafts or {}, covered or {}

    def __call__(self, asked):
        subject = asked.text.split("\n")[1].removeprefix("Seen in: ")
        topic = subject.rpartition(": ")[2]
        if asked.reply_type == "RootCauseReply":
            return cause_reply(topic) | for_subject(self.causes, subject, {})
        if asked.reply_type == "DraftReply":
            return draft_reply(topic) | for_subject(self.drafts, subject, {})
        quote = for_subject(self.covered, subject, None)
        matches = [
            {"passage": int(number), "quote": quote}
            for number, _, text in PASSAGE.findall(asked.text)
            if quote and quote in text
        ]
        return {"reason": "Compared.", "matches": matches[::-1]}


def for_subject(choices, subject, default):
    return next((choice for words, choice in choices.items() if words in subject), default)


def cause_reply(topic):
    return {
        "root_cause": f"Nobody thought to {topic}.",
        "kind": "missing step",
        "place": "src",
        "generalises": True,
        "detection": "semantic",
        "reason": "The message states it.",
        "confidence": "MED",
        "search_words": [],
        "order_quote": None,
    }


def draft_reply(topic):
    return {
        "title": topic.capitalize(),
        "summary": "It fails silently otherwise.",
        "rule_file": ".claude/rules/general.md",
        "rule": f"**Always {topic}.**",
        "why": "It went wrong once.",
        "how_to_apply": "Whenever that code changes.",
        "hook": None,
    }
