"""Every public name of c855f1a is still there. `make_surface.py` recorded them."""

import inspect
import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from rowen.cli.main import command_parser

SURFACE = json.loads(Path(__file__).with_name("surface.json").read_text())
# Each `nargs`, and those that take all that it took.
WIDER = {None: (None, "?", "+", "*"), "?": ("?", "*"), "+": ("+", "*"), "*": ("*",), 0: (0,)}


def refusals(function, recorded):
    """Why calls that the recorded parameters allowed would now fail, or mean something else."""
    signature = inspect.signature(getattr(function, "fn", function))
    words = recorded.split()
    star = next((at for at, word in enumerate(words) if word.startswith("*")), len(words))
    positional = [word.rstrip("=") for word in words[:star]]
    named = [word.rstrip("=") for word in words if not word.startswith("*")]
    required = [name for name in named if name in words]
    more = ["more"] if any(word[0] == "*" and word[1:2].isalpha() for word in words) else []
    calls = [
        ([], named),
        ([], required),
        (positional + more, [name for name in named if name not in positional]),
    ]
    for by_place, by_name in calls:
        try:
            bound = signature.bind(*by_place, **{name: name for name in by_name}).arguments
        except TypeError as error:
            yield str(error)
        else:
            for name in by_place:
                if name in signature.parameters and name in named and bound.get(name) != name:
                    yield f"{name} has moved"


def breaks(value, recorded):
    if recorded["parameters"] is not None:
        yield from refusals(value, recorded["parameters"])
    for name, parameters in recorded.get("methods", {}).items():
        if hasattr(value, name):
            yield from (f"{name}: {why}" for why in refusals(getattr(value, name), parameters))
        else:
            yield f"{name} is gone"
    for name in recorded.get("attributes", "").split():
        if not hasattr(value, name):
            yield f"{name} is gone"
    for name in recorded.get("bases", "").split():
        if name not in [base.__name__ for base in value.__mro__]:
            yield f"is not caught as {name}"


@pytest.mark.parametrize("path", SURFACE["python"])
def test_a_module_keeps_its_names_and_their_parameters(path):
    module, problems = import_module(path), []
    for name, recorded in SURFACE["python"][path].items():
        found = breaks(getattr(module, name), recorded) if hasattr(module, name) else ["is gone"]
        problems += [f"{name}: {why}" for why in found]
    assert problems == []


def test_the_readers_can_be_imported_from_their_package():
    """In a new process, since an earlier import by the full path would hide a failure."""
    statement = "from rowen.readers import agents, calls, gemini, source"
    done = subprocess.run([sys.executable, "-c", statement], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("function", "is_kept"),
    [
        (lambda a, b=1, *, c=2: None, True),
        (lambda a, b=1, new=0, *, c=2, newer=3: None, True),
        (lambda a, b=1: None, False),
        (lambda a, b, *, c=2: None, False),
        (lambda a, new=0, b=1, *, c=2: None, False),
        (lambda a, *, b=1, c=2: None, False),
        (lambda a, b=1, *, c=2, new: None, False),
    ],
    ids=["same", "optional", "removed", "now required", "moved", "now by name", "required"],
)
def test_only_new_optional_parameters_pass_the_check(function, is_kept):
    assert (not list(refusals(function, "a b= * c="))) == is_kept


def takes(action, recorded):
    return (
        action.nargs in WIDER[recorded["nargs"]]
        and action.required <= recorded["required"]
        and (action.choices is None or {*(recorded["choices"] or [None])} <= {*action.choices})
    )


@pytest.mark.parametrize("command", SURFACE["commands"])
def test_a_command_keeps_its_arguments(command):
    recorded, actions = SURFACE["commands"][command], command_parser(command)._actions
    positionals = [action for action in actions if not action.option_strings]
    now = {str(place): action for place, action in enumerate(positionals)}
    now |= {flag: action for action in actions for flag in action.option_strings}

    assert [key for key in recorded if key not in now or not takes(now[key], recorded[key])] == []
    added = [action for key, action in now.items() if key not in recorded]
    # Before Python 3.12, argparse calls a positional that takes any number of values required.
    assert [action.dest for action in added if action.required and action.nargs != "*"] == []


def test_sql_keeps_its_names_and_columns(query):
    now = query("SELECT table_name, column_name FROM information_schema.columns")
    recorded = {(name, column) for name, columns in SURFACE["sql"].items() for column in columns}
    assert recorded - set(now) == set()
