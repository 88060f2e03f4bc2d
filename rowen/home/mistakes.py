"""What is wrong with `config.toml`, in plain words: the key, what it holds and what is wanted."""

from collections.abc import Iterator
from typing import Any, get_args

import msgspec
import tomlkit
from msgspec import inspect, structs

from rowen.text import clip, one_line

SHOWN_CHARACTERS = 60
BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def mistakes(value: object, kind: Any, key: str = "") -> Iterator[str]:
    """A sentence for each part of `value` that does not fit its part of the type `kind`."""
    try:
        msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        shape = inspect.type_info(kind)
        if isinstance(value, dict) and isinstance(shape, inspect.StructType):
            yield from _section_mistakes(value, kind, f"{key}." if key else "")
        elif isinstance(value, dict) and isinstance(shape, inspect.DictType):
            for name, item in value.items():
                yield from mistakes(item, get_args(kind)[1], f"{key}.{tomlkit.key(name)}")
        else:
            yield f"`{key}` is {_shown(value)}, but must be {_wanted(shape)}."


def _section_mistakes(table: dict[str, object], section: Any, prefix: str) -> Iterator[str]:
    fields = {field.name: field for field in structs.fields(section)}
    homes = {
        inner.name: outer.name
        for outer in fields.values()
        if isinstance(shape := inspect.type_info(outer.type), inspect.StructType)
        for inner in shape.fields
    }
    for name, value in table.items():
        if name in fields:
            yield from mistakes(value, fields[name].type, prefix + name)
        elif name in homes:
            yield f"`{name}` belongs under the heading [{prefix}{homes[name]}]."
        else:
            yield f"`{prefix}{name}` is not a setting. The names there are {', '.join(fields)}."
    for name, field in fields.items():
        if field.required and name not in table:
            wanted = _wanted(inspect.type_info(field.type))
            yield f"`{prefix}{name}` is missing, and must be {wanted}."


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "a table"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "a list of tables"
    return clip(one_line(tomlkit.item(value).as_string()), SHOWN_CHARACTERS)


def _wanted(shape: inspect.Type) -> str:
    match shape:
        case inspect.IntType() | inspect.FloatType():
            noun = "a whole number" if isinstance(shape, inspect.IntType) else "a number"
            limits = ((words, getattr(shape, name)) for name, words in BOUNDS.items())
            within = " and ".join(f"{words} {at:g}" for words, at in limits if at is not None)
            return f"{noun} that is {within}" if within else noun
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType():
            return "text in quotes"
        case inspect.LiteralType():
            return " or ".join(map(_shown, shape.values))
        case inspect.ListType():
            return f"a list in [brackets], each item {_wanted(shape.item_type)}"
        case inspect.UnionType():
            return " or ".join(_wanted(one) for one in shape.types if one != inspect.NoneType())
        case inspect.StructType():
            return f"a table with the names {', '.join(field.name for field in shape.fields)}"
        case _:
            return "a table"
