"""The templates in `data/lessons`. Each value goes through the filter for where it lands."""

import json

import jinja2

from rowen.data import DATA
from rowen.tasks.lessons.markup import code, fenced, prose
from rowen.text import counted

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(DATA / "lessons"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters.update(
    code=code,
    fenced=fenced,
    prose=prose,
    counted=counted,
    python=ascii,
    yaml=lambda text: json.dumps(text, ensure_ascii=False),
)


def render(name: str, /, **values: object) -> str:
    return TEMPLATES.get_template(f"{name}.jinja").render(values)
