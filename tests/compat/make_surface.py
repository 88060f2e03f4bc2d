"""Makes `surface.json`: the Python names, command-line arguments and SQL names of c855f1a.

Run it from a checkout of c855f1a, with that checkout's Python and an empty HOME:

    python PATH/TO/make_surface.py
"""

import inspect
import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from rowen.cli.main import COMMANDS, command_parser

PACKAGES = ("rowen.flows", "rowen.schemas")
MODULES = (
    "rowen.dialogue",
    "rowen.edits",
    "rowen.engine.asking",
    "rowen.errors",
    "rowen.files",
    "rowen.leaks",
    "rowen.quotes",
    "rowen.readers.agents",
    "rowen.readers.calls",
    "rowen.readers.gemini",
    "rowen.readers.source",
    "rowen.secrets",
    "rowen.similarity",
)


def parameters(function):
    """As in a signature: `name`, `name=` if it is optional, `*` before the keyword-only ones."""
    words = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, "")
        words.append(stars + one.name + ("" if one.default is one.empty else "="))
    return " ".join(words)


def describe_class(cls):
    public = [name for name in vars(cls) if not name.startswith("_")]
    methods = [name for name in public if callable(getattr(cls, name))]
    fields = getattr(cls, "__struct_fields__", ())
    is_built = bool(fields) or ("__init__" in vars(cls) and not getattr(cls, "_is_protocol", False))
    return {
        "parameters": parameters(cls) if is_built else None,
        "methods": {name: parameters(getattr(cls, name)) for name in methods},
        "attributes": " ".join(sorted({*public, *fields} - {*methods})),
        "bases": " ".join(base.__name__ for base in cls.__mro__ if issubclass(base, Exception)),
    }


def describe_module(name):
    described = {}
    for key, value in vars(import_module(name)).items():
        value = getattr(value, "fn", value)  # A Prefect flow or task.
        if key.startswith("_") or getattr(value, "__module__", None) != name:
            continue
        if inspect.isclass(value):
            described[key] = describe_class(value)
        elif inspect.isroutine(value):
            described[key] = {"parameters": parameters(value)}
    return described


def module_names():
    yield from MODULES
    for package in PACKAGES:
        for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
            yield module.name


def describe_command(name):
    """A positional argument is named by its place."""
    described = {}
    actions = command_parser(name)._actions
    positionals = [action for action in actions if not action.option_strings]
    for action in actions:
        for key in action.option_strings or [str(positionals.index(action))]:
            facts = {"nargs": action.nargs, "required": action.required}
            described[key] = facts | {"choices": action.choices and list(action.choices)}
    return described


def sql_names():
    rows = re.findall(r"^\| (`.+`) \| `(.+)` \|$", Path("docs/sql.md").read_text(), re.MULTILINE)
    return {
        name: columns.split(", ") for names, columns in rows for name in re.findall(r"\w+", names)
    }


def as_json(value, depth=3, indent=""):
    """One line for each name or argument."""
    if not (depth and value and isinstance(value, dict)):
        return json.dumps(value)
    inner = f"{indent} "
    lines = [f'{inner}"{key}": {as_json(one, depth - 1, inner)}' for key, one in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    surface = {
        "python": {name: describe_module(name) for name in sorted(module_names())},
        "commands": {name: describe_command(name) for name in COMMANDS},
        "sql": sql_names(),
    }
    Path(__file__).with_name("surface.json").write_text(as_json(surface) + "\n")
