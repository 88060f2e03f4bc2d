"""Writing Markdown and the templates in `data/lessons`, so that text stays text."""

import json
import re

import jinja2

from rowen.data import DATA
from rowen.text import counted, one_line

CODE_SPAN = re.compile(r"((?<![`\\])`[^`]+`(?!`))")
# On GitHub these notify people or close issues, and in a rule file `@path` imports that file.
ACTIVE = re.compile(r"(?<![\w`])(?:@[\w~./-]*\w|(?:[\w.-]+/[\w.-]+)?#\d+|GH-\d+|https?://[^\s`]+)")
BLOCK_START = re.compile(r"^(?=[#>]|[-+*] |[-=~*_]{3})")


def code(text: str) -> str:
    """One line as a code span that the text cannot close."""
    line = one_line(text)
    ticks = "`" * (_longest_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _fenced(text: str) -> str:
    ticks = "`" * max(3, _longest_ticks(text) + 1)
    return f"{ticks}markdown\n{text.strip()}\n{ticks}"


def prose(text: str) -> str:
    """One paragraph that keeps its emphasis and code, but has no HTML, link or mention."""
    parts = CODE_SPAN.split(one_line(text))
    for index in range(0, len(parts), 2):
        escaped = re.sub(r"[\\`<\[\]]", r"\\\g<0>", parts[index])
        parts[index] = ACTIVE.sub(r"`\g<0>`", escaped)
    return BLOCK_START.sub(r"\\", "".join(parts))


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(DATA / "lessons"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters.update(
    code=code,
    fenced=_fenced,
    prose=prose,
    counted=counted,
    python=ascii,
    yaml=lambda text: json.dumps(text, ensure_ascii=False),
)


def render(name: str, /, **values: object) -> str:
    return TEMPLATES.get_template(f"{name}.jinja").render(values)
