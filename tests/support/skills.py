"""What the tests of `learnings` and `evolve` share: a person, a terminal and saved files."""

import codecs
import re
import sys
from contextlib import contextmanager

import pytest

# A text as editors, shells and Windows save it.
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip().encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "title on top": lambda text: f"# Notes\n\n{text}".encode(),
}


class Person:
    """Gives these answers in turn. An answer may be a function, which acts and then answers."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.saw = ""

    def show(self, text):
        self.saw += f"{text}\n"

    def choose(self, question, choices):
        answer = self.write(question)
        assert answer in choices, f"{answer!r} does not answer {question!r}"
        return answer

    def write(self, question, default=""):
        self.show(question)
        assert self.answers, f"no answer is left for {question!r}"
        answer = self.answers.pop(0)
        return (answer() if callable(answer) else answer) or default


class PersonBetweenTasks(Person):
    """Fails if anything is shown or asked from inside a Prefect task."""

    def show(self, text):
        from prefect.context import TaskRunContext  # noqa: TID251

        assert TaskRunContext.get() is None, f"{text!r} came from inside a task"
        super().show(text)


class Session:
    """A command in a real terminal."""

    def __init__(self, child):
        self.child = child

    def press(self, prompt, key):
        self.child.expect_exact(prompt)
        assert self.child.waitnoecho(), "it never waited for a key"
        self.child.send(key)

    def type(self, prompt, line):
        self.child.expect_exact(prompt)
        self.child.sendline(line)

    def finish(self):
        """The exit code, and what was printed after the last prompt."""
        rest = self.child.read()
        self.child.close()
        return self.child.exitstatus, rest


@contextmanager
def terminal(*arguments):
    if sys.platform == "win32":
        pytest.skip("pexpect needs a POSIX terminal")
    import pexpect

    command = ["-m", "rowen", *map(str, arguments)]
    with pexpect.spawn(sys.executable, command, encoding="utf-8", timeout=240) as child:
        yield Session(child)


def blocks_in(asked):
    """The data blocks of a request, by name."""
    found = re.findall(r'<(data-\w+) name="([^"]*)">\n(.*?)\n</\1>', asked.text, re.DOTALL)
    return {name: text for _, name, text in found}


def asked_for(model, reply_type):
    return [asked for asked in model.requests if asked.reply_type == reply_type]


def files_in(folder):
    """Every file's bytes, by its path within `folder`."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def append(path, text):
    with path.open("ab") as file:
        file.write(text.encode())
