"""What a command's words mean: which are wrappers, which are only text, which files it writes."""

import re
from itertools import takewhile

TEXT = '"…"'
MAX_WRAPPERS = 8
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)\+?=")
SPACE = re.compile(r"\s")
SHELLS = {"ash", "bash", "dash", "ksh", "sh", "zsh"}
# Programs that run the rest of their words, with their options that take a value.
WRAPPERS = {
    "builtin": "",
    "caffeinate": "-t -w",
    "command": "",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "gtimeout": "-k -s --kill-after --signal",
    "nice": "-n",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -L -n -P -s --max-args --max-procs",
}
GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env"
# All that these are given is text, or the name of a program that they do not run.
ONLY_MENTION = {":", "alias", "command", "echo", "printf"}
ONLY_MENTION |= {"hash", "man", "tldr", "type", "whereis", "which"}
# The first operand of these is a pattern or a script. Beside each, its options that take a value.
GREP_OPTIONS = (
    "-A -B -C -m --after-context --before-context --context --max-count --include --exclude "
    "--exclude-dir"
)
SEARCHERS = {
    "ack": GREP_OPTIONS,
    "ag": GREP_OPTIONS,
    "awk": "-F -v",
    "egrep": GREP_OPTIONS,
    "fd": "-d -E -t --exclude --max-depth --type",
    "fgrep": GREP_OPTIONS,
    "git grep": GREP_OPTIONS,
    "grep": GREP_OPTIONS,
    "jq": "",
    "pgrep": "-u",
    "rg": f"{GREP_OPTIONS} -g -M -r -t -T --color --glob --max-depth --sort --type --type-not",
    "sed": "",
    "zgrep": GREP_OPTIONS,
}
# Options whose value is text.
TEXT_OPTIONS = {
    "find": re.compile(r"(-i?name|-i?path|-regex)()"),
    "gh": re.compile(r"(-[bt]|--(?:body|title|notes|search|comment))(=.*)?"),
    "git": re.compile(r"(--message|--grep)(=.*)?"),
    "git commit": re.compile(r"(-[aeinqsv]*m|--message)(.*)"),
    "git log": re.compile(r"(-[SG]|--grep)(.*)"),
    **dict.fromkeys(("git merge", "git stash", "git tag"), re.compile(r"(-a?m|--message)(=.*)?")),
    **dict.fromkeys(("hg", "jj", "svn"), re.compile(r"(-m|--message)(=.*)?")),
    **dict.fromkeys(SEARCHERS, re.compile(r"(-e|--regexp|--expression)(=.*)?")),
}


def name_of(program: str) -> str:
    return program.rpartition("/")[2]


def after_options(words: list[str], with_value: str, start: int = 1) -> int:
    """The place of the first word that is neither an option nor an option's value."""
    options = with_value.split()
    while start < len(words) and words[start].startswith("-"):
        start += 2 if words[start] in options else 1
    return start


def unwrap(words: list[str]) -> tuple[list[str], list[str]]:
    """The wrappers, such as `timeout 5`, and the command that they run. `A=1` is in neither."""
    wrappers: list[str] = []
    at = 0
    while True:
        while at < len(words) and ASSIGNMENT.match(words[at]):
            at += 1
        name = name_of(words[at]) if at < len(words) else ""
        if name not in WRAPPERS or len(wrappers) == MAX_WRAPPERS:
            return wrappers, words[at:]
        end = after_options(words, WRAPPERS[name], at + 1) + name.endswith("timeout")
        if end >= len(words) or (name == "command" and words[at + 1] in ("-v", "-V")):
            return wrappers, words[at:]
        wrappers.append(" ".join([name, *map(_unless_prose, words[at + 1 : end])]))
        at = end


def split_git(words: list[str]) -> tuple[list[str], list[str]]:
    """The folders after `git -C`, and the command without git's own options."""
    end = after_options(words, GIT_OPTIONS)
    if end >= len(words):
        return [], words
    folders = [words[at + 1] for at in range(1, end) if words[at] == "-C"]
    return folders, [words[0], *words[end:]]


def script_of(words: list[str], stdin: str) -> str:
    """The shell code that a command is handed to run, if any."""
    name = name_of(words[0])
    if name == "eval":
        return " ".join(words[1:])
    if name not in SHELLS:
        return ""
    end = 1
    while end < len(words) and words[end].startswith(("-", "+")):
        end += 2 if re.fullmatch("[-+][a-zA-Z]*[oO]", words[end]) else 1  # -euo pipefail
    if end >= len(words):
        return stdin
    return words[end] if any(re.fullmatch("-[a-z]+", w) and "c" in w for w in words[1:end]) else ""


def found_command(words: list[str]) -> list[str]:
    """The command after `find -exec`."""
    if name_of(words[0]) == "find":
        for at, word in enumerate(words):
            if word in ("-exec", "-execdir"):
                return list(takewhile(lambda word: word not in (";", "+"), words[at + 1 :]))
    return []


def arguments_of(words: list[str]) -> list[str]:
    """The words after the program, with a mark in place of each that is only text."""
    name = name_of(words[0])
    if name in ONLY_MENTION:
        return [TEXT] if words[1:] else []
    words, start = list(words), 1
    if len(words) > 1 and f"{name} {words[1]}" in TEXT_OPTIONS:
        name, start = f"{name} {words[1]}", 2
    has_text = False
    for at in range(start, len(words)) if name in TEXT_OPTIONS else ():
        if option := TEXT_OPTIONS[name].match(words[at].partition("\n")[0]):
            if option.end() < len(option.string):
                continue
            has_text = True
            if option[2]:
                words[at] = f"{option[1]}\0"
            elif at + 1 < len(words):
                words[at + 1] = TEXT
    if name in SEARCHERS and not has_text:
        at = after_options(words, SEARCHERS[name], start)
        at += words[at : at + 1] == [""]  # macOS: sed -i '' SCRIPT
        words[at : at + 1] = [TEXT] if at < len(words) else []
    return [_unless_prose(word).replace("\0", f" {TEXT}") for word in words[1:]]


def written_files(words: list[str], outputs: list[str], stdin: str) -> list[tuple[str, str]]:
    """The files that a command plainly edits, each with the text added, where that shows."""
    name = name_of(words[0])
    if name in ("cat", "echo", "printf"):
        return [(path, stdin if name == "cat" else " ".join(words[1:])) for path in outputs]
    operands = [word for word in words[1:] if word not in ("", "{}") and word[0] != "-"]
    if name == "tee" and stdin:
        return [(path, stdin) for path in operands]
    if name == "sed" and any(word.startswith(("-i", "-Ei", "--in-place")) for word in words):
        return [(path, "") for path in operands[max(words.count("-e"), 1) :]]
    return []


def _unless_prose(word: str) -> str:
    return TEXT if SPACE.search(word) else word or '""'
