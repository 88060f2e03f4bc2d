"""A shell command as steps to compare: what each runs, and whether its failure would show."""

import re
from typing import NamedTuple

from rowen.tasks.harvest.detectors.commands import PROBES, SUBCOMMAND, SUBCOMMAND_DEPTH, VIEWERS

MAX_CHARACTERS = 2000
TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*|\\\n)|(?P<redirection>[\d&]?[<>]+ ?(?:&\d|[^\s;|&()]*))"""
    r"""|(?P<separator>&&|\|\||[;|&\n])"""
    r"""|(?P<word>(?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|[^\s;|&()<>"'\\])++)""",
    re.DOTALL,
)
ASSIGNMENT = re.compile(r"\w+=")
KEYWORDS = frozenset({"do", "then", "else", "time", "env", "export", "{"})
CHANGES_FOLDER = frozenset({"cd", "pushd", "Set-Location"})
ACTIVATES = frozenset({"source", ".", "eval", "nvm", "fnm", "conda", "sdk"})
# What starts another program in a project's environment.
LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|pixi|rye) run(?: --with [\w-]+)*|npx(?: -y)?|bunx|uvx"
    r"|corepack|(?:pnpm|npm|yarn|bundle|mise|asdf|rbenv|pyenv) (?:exec|x|dlx)(?: --)?|go tool"
    r"|nix develop (?:-c|--command)|direnv exec \.|(?:\S*/)?(?:python[\d.]*|py) -m) "
)
# The first word after these is what they work on, however much it looks like a subcommand.
TAKES_OPERANDS = VIEWERS | PROBES | {"sed", "awk", "jq", "echo", "cp", "mv", "diff", "pytest"}


class Step(NamedTuple):
    words: list[str]
    """With their quotes, and without assignments or redirections."""
    setup: list[str]
    """The variables that the command had set by then, and the environments that it activated."""
    folder: str
    """Where the command had changed to."""
    is_checked: bool
    """Its failure would have failed the whole call."""
    is_heard: bool
    """Its complaint would have been in the output."""

    @property
    def unlaunched(self) -> list[str]:
        launcher = LAUNCHER.match(" ".join(self.words))
        return self.words[len(launcher[0].split()) :] if launcher else self.words

    @property
    def name(self) -> str:
        """The program with its subcommands, such as `npm run build`."""
        program, *arguments = self.unlaunched
        named = [re.split(r"[/\\]", program)[-1]]
        arguments = arguments[2:] if arguments[:1] == ["-C"] else arguments
        depth = SUBCOMMAND_DEPTH.get(named[0], 0 if named[0] in TAKES_OPERANDS else 3)
        for word in arguments[: depth + (arguments[:1] in (["run"], ["compose"]))]:
            if not SUBCOMMAND.fullmatch(word):
                break
            named.append(word)
        return " ".join(named)


def read_steps(command: str) -> list[Step]:
    """The steps up to any here-document."""
    read = command[:MAX_CHARACTERS].partition("<<")[0].strip()
    parts: list[tuple[list[str], list[str]]] = [([], [])]
    separators = []
    for token in TOKEN.finditer(read):
        words, redirections = parts[-1]
        if token["word"] and (words or token[0] not in KEYWORDS):
            words.append(token[0])
        elif token["redirection"]:
            redirections.append(token[0])
        elif token["separator"] and words:
            separators.append(token[0])
            parts.append(([], []))
    steps, setup, folder = [], list[str](), ""
    for at, (words, redirections) in enumerate(parts):
        variables = []
        while words and ASSIGNMENT.match(words[0]):
            variables.append(words.pop(0))
        if not words:
            setup += variables
        elif words[0] in CHANGES_FOLDER:
            folder = words[-1].strip("'\"")
        elif words[0] in ACTIVATES:
            setup.append(" ".join(words))
        else:
            after = separators[at:]
            piped_to = parts[at + 1][0][:1] if after[:1] == ["|"] else []
            is_checked = not piped_to and set(after) <= {"&&", "|"}
            is_filtered = "2>&1" in redirections and piped_to not in ([], ["head"], ["tail"])
            is_diverted = any(one[0] in "2&" and one != "2>&1" for one in redirections) or (
                "2>&1" in redirections and any(one[0] == ">" for one in redirections)
            )
            is_heard = not (is_filtered or is_diverted or "||" in after)
            # What follows `||` may never have run.
            if separators[at - 1 : at] == ["||"]:
                is_checked = is_heard = False
            steps.append(Step(words, [*setup, *variables], folder, is_checked, is_heard))
    return steps
