"""Splits a shell line into its commands, in the order in which they run.

It takes any text, never raises, and reads each character once. It expands nothing.
"""

import re

MAX_DEPTH = 40
MAX_COMMANDS = 2_000
SUBSTITUTION = "$(…)"
KEYWORDS = {"!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "until", "while"}

BLANKS = re.compile(r"(?:[ \t\r]+|\\\r?\n|#[^\n]*)*+")
OPERATOR = re.compile(r"\d?(<<<|<<-?|>>|>&|<&|>\||<>|[<>](?!\())|(&>>?|;;&?|[;&|()\n])")
PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
PLAIN_IN_QUOTES = re.compile(r'[^"\\$`]+')
ANSI_QUOTES = re.compile(r"\$'((?:[^'\\]+|\\.)*+)'?", re.DOTALL)
BACKTICKS = re.compile(r"`((?:[^`\\]+|\\.)*+)`?", re.DOTALL)
PARAMETER = re.compile(r"\$\{[^}]*+\}?")
BRACKET = re.compile(r"[()]")


class Command:
    """A simple command: its words without their quotes, and what is redirected.

    `scope` names the subshells around it, outermost first. `stdin` is its here-document.
    """

    __slots__ = ("outputs", "scope", "stdin", "words")

    def __init__(self, scope: tuple[int, ...]) -> None:
        self.scope = scope
        self.words: list[str] = []
        self.outputs: list[str] = []
        self.stdin = ""


def scan(line: str, scope: tuple[int, ...] = ()) -> list[Command]:
    scanner = _Scanner(line)
    scanner.read_commands(scope)
    return scanner.commands[:MAX_COMMANDS]


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.commands: list[Command] = []
        self.heredocs: list[tuple[Command, str, bool]] = []

    def read_commands(self, scope: tuple[int, ...], in_brackets: bool = False) -> None:
        """Reads to the end of the text, or past the bracket that closes this scope."""
        if len(scope) > MAX_DEPTH:
            self.at = len(self.text)
        command = Command(scope)
        skip_to = ""  # The `)` after a pattern of `case`, or the `]]` after a test.
        while self.skip_blanks() and len(self.commands) < MAX_COMMANDS:
            operator = OPERATOR.match(self.text, self.at)
            if not operator:
                skip_to = self.add_word(command, skip_to)
                continue
            self.at = operator.end()
            sign = operator[1] or operator[2]
            if sign == "\n":
                self.read_heredocs()
            if skip_to:
                skip_to = "" if sign == skip_to else skip_to
            elif "<" in sign or ">" in sign:
                self.read_redirection(command, sign)
            elif sign == "(":
                command.words.clear()  # A function's name, or `time`.
                self.read_brackets(scope)
            else:
                self.keep(command)
                command = Command(scope)
                if sign == ")" and in_brackets:
                    return
                skip_to = ")" if sign.startswith(";;") else ""
        self.keep(command)

    def keep(self, command: Command) -> None:
        if command.words and command.words[0] not in ("for", "select", "function"):
            self.commands.append(command)

    def skip_blanks(self) -> bool:
        """Skips comments too, and says whether any text is left."""
        self.take(BLANKS)
        return self.at < len(self.text)

    def take(self, pattern: re.Pattern[str], group: int = 0) -> str:
        found = pattern.match(self.text, self.at)
        if not found:
            return ""
        self.at = found.end()
        return found[group]

    def add_word(self, command: Command, skip_to: str) -> str:
        """Reads a word into the command, unless it is syntax. Gives what to skip to from here."""
        word, words = self.read_word(command.scope), command.words
        if skip_to:
            return "" if word in (skip_to, "esac") else skip_to
        if word == "[[" and not words:
            return "]]"
        if len(words) == 2 and (words[0], word) in (("case", "in"), ("function", "{")):
            words.clear()
            return ")" if word == "in" else ""
        if word == "{" and words == ["time"]:
            words.clear()
        elif words or (word not in KEYWORDS and word != "esac"):
            words.append(word)
        return ""

    def read_brackets(self, scope: tuple[int, ...]) -> None:
        """Reads what follows a `(`: a subshell, or arithmetic."""
        if self.text.startswith("(", self.at) and self.skip_arithmetic():
            return
        self.read_commands((*scope, self.at), in_brackets=True)

    def skip_arithmetic(self) -> bool:
        """`((a) || b)` is two subshells. The look ahead is short, to keep the scan linear."""
        end = self.closing_bracket(self.at + 1, self.at + 200)
        if is_arithmetic := self.text.startswith(")", end):
            self.at = end + 1
        return is_arithmetic

    def closing_bracket(self, start: int, limit: int) -> int:
        """The place after the `)` that closes a bracket open at `start`, else the text's end."""
        depth = 1
        for bracket in BRACKET.finditer(self.text, start, limit):
            depth += 1 if bracket[0] == "(" else -1
            if not depth:
                return bracket.end()
        return len(self.text)

    def read_redirection(self, command: Command, sign: str) -> None:
        self.skip_blanks()
        target = self.read_word(command.scope)
        if sign == "<<<":
            command.stdin = target
        elif sign.startswith("<<"):
            self.heredocs.append((command, target, sign == "<<-"))
        elif sign in (">", ">>", ">|", "&>", "&>>"):
            command.outputs.append(target)

    def read_heredocs(self) -> None:
        for command, delimiter, strips_tabs in self.heredocs:
            start = end = self.at
            while self.at < len(self.text):
                line_end = self.text.find("\n", self.at) + 1 or len(self.text)
                line = self.text[self.at : line_end]
                line = line.lstrip("\t") if strips_tabs else line
                if line.rstrip("\r\n") in (delimiter, f"{delimiter})", f'{delimiter})"'):
                    self.at = line_end - len(line) + len(delimiter)
                    self.at += self.text.startswith("\n", self.at)
                    break
                self.at = end = line_end
            command.stdin = self.text[start:end]
        self.heredocs.clear()

    def read_word(self, scope: tuple[int, ...]) -> str:
        parts: list[str] = []
        text, is_quoted = self.text, False
        while self.at < len(text):
            if plain := self.take(PLAIN_IN_QUOTES if is_quoted else PLAIN):
                parts.append(plain)
                continue
            first, pair = text[self.at], text[self.at : self.at + 2]
            if first == '"':
                is_quoted = not is_quoted
                self.at += 1
            elif first == "'":
                end = text.find("'", self.at + 1)
                end = len(text) if end < 0 else end
                parts.append(text[self.at + 1 : end])
                self.at = end + 1
            elif first == "\\":
                is_literal = is_quoted and pair[1:] not in '"\\$`\n'
                parts.append(pair if is_literal else pair[1:].strip("\n"))
                self.at += 2
            elif pair in ("$(", "<(", ">("):
                self.at += 2
                self.read_brackets(scope)
                parts.append(SUBSTITUTION)
            elif first == "`":
                inner = (*scope, self.at)
                self.commands += scan(self.take(BACKTICKS, 1), inner)
                parts.append(SUBSTITUTION)
            elif pair == "$'" and not is_quoted:
                parts.append(self.take(ANSI_QUOTES, 1))
            elif pair == "${":
                parts.append(self.take(PARAMETER))
            elif first == "$":
                parts.append(first)
                self.at += 1
            elif first == "(" and parts and parts[-1].endswith("="):  # An array.
                self.at = self.closing_bracket(self.at + 1, len(text))
            else:
                break
        return "".join(parts)
