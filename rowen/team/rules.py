"""Reading `.rowen/rules.toml`. Hooks do so too, so a guard's patterns are checked elsewhere."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from rowen.errors import RowenError
from rowen.files import read_text
from rowen.files.toml import BadToml, read_toml
from rowen.team import RULES_FILE, own_file
from rowen.text import clip, one_line, printable
from rowen.text.similarity import SIGN, WORD

MAX_FILE_BYTES = 200_000
MAX_RULE_CHARACTERS = 400
KINDS = {"rule": "rule", "rules": "rule", "guard": "guard", "guards": "guard"}
WORD_OR_SIGN = re.compile(f"{WORD.pattern}|{SIGN.pattern}")
ID = re.compile(r"\w[\w.-]{0,79}")
CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
# A reason for retracting is free text, but these are surely meant as "not retracted".
DENIALS = ("", "false", "no")


class Entry(NamedTuple):
    """A `[[rule]]` or a `[[guard]]`."""

    kind: str
    id: str
    fields: dict[str, Any]
    """A rule's `text`, or a guard's own keys. A retracted entry needs none."""
    rule: str = ""
    """The id of the rule that a guard checks."""
    retracted: bool = False
    was: str = ""
    """The `wording` of a retracted rule, which keeps the same words from being shared again."""

    @property
    def text(self) -> str:
        return str(self.fields.get("text", ""))

    @property
    def digest(self) -> str:
        return digest_of(json.dumps(self.fields, sort_keys=True, default=str))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def wording(text: str) -> str:
    """A short digest of a rule's words and signs, whatever their case and punctuation."""
    return digest_of(" ".join(word[0] for word in WORD_OR_SIGN.finditer(text.casefold())))[:10]


def standing(entries: list[Entry], kind: str) -> list[Entry]:
    return [one for one in entries if one.kind == kind and not one.retracted]


def load_entries(root: Path) -> list[Entry]:
    """A checkout's rules and guards; none if it has no such file."""
    if not (root / RULES_FILE).exists():
        return []
    path = own_file(root, RULES_FILE)
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise RowenError(f"{RULES_FILE} must be a file of at most {MAX_FILE_BYTES // 1000} kB.")
    return read_entries(read_text(path))


def read_entries(text: str) -> list[Entry]:
    """One fault refuses the whole file."""
    try:
        return _linked([_entry(*table) for table in _tables(text)])
    except BadToml as error:
        raise RowenError(f"{RULES_FILE}: {error}") from None


def _tables(text: str) -> list[tuple[str, int, dict[str, Any]]]:
    if conflict := CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise BadToml(f"line {line} begins a merge conflict. Resolve it, then run `rowen sync`.")
    tables = []
    for key, value in read_toml(text, "rule").items():
        found = value if isinstance(value, list) else [value]
        if key.lower() not in KINDS or not all(isinstance(one, dict) for one in found):
            raise BadToml(f"`{_shown(key)}` is in no [[rule]] or [[guard]]. Begin each with one.")
        tables += [(KINDS[key.lower()], number, one) for number, one in enumerate(found, 1)]
    return tables


def _entry(kind: str, number: int, table: dict[str, Any]) -> Entry:
    fields = {key.strip().lower(): value for key, value in table.items()}
    name = f"{kind} `{_shown(fields['id'])}`" if "id" in fields else f"{kind} {number}"
    if len(fields) < len(table):
        raise BadToml(f"{name} gives a key twice.")
    retracted = fields.pop("retracted", False)
    if not isinstance(retracted, bool | str) or (
        isinstance(retracted, str) and retracted.strip().lower() in DENIALS
    ):
        raise BadToml(f"{name}: `retracted` is true or false, with no quotes, or a reason.")
    given, was = fields.pop("id", ""), fields.pop("was", "")
    rule = fields.pop("rule", "") if kind == "guard" else ""
    if not all(isinstance(one, str) for one in (given, was, rule, fields.get("text", ""))):
        raise BadToml(f"{name}: `id`, `text`, `rule` and `was` are each one text in quotes.")
    if kind == "rule":
        text = one_line(fields.pop("text", ""))
        if fields:
            key = _shown(next(iter(fields)))
            raise BadToml(f"{name}: `{key}` is not a key of a rule: id, text, retracted.")
        if len(text) > MAX_RULE_CHARACTERS or not (text or retracted):
            raise BadToml(f"{name} needs `text`, of up to {MAX_RULE_CHARACTERS} characters.")
        if text:
            fields, given, was = {"text": text}, given or wording(text), wording(text)
    if not ID.fullmatch(given.strip()):
        raise BadToml(f"{name} needs an `id` of letters, digits, dots and dashes, with no space.")
    return Entry(kind, given.strip(), fields, rule.strip(), bool(retracted), was)


def _linked(entries: list[Entry]) -> list[Entry]:
    """A guard is retracted with its rule."""
    known: dict[tuple[str, str], Entry] = {}
    for one in entries:
        if known.setdefault((one.kind, one.id.lower()), one) is not one:
            raise BadToml(f"two {one.kind}s have the id `{one.id}`. Keep one, or rename one.")
    linked = []
    for one in entries:
        rule = known.get(("rule", one.rule.lower()))
        if one.rule and not rule:
            raise BadToml(f"guard `{one.id}` checks `{_shown(one.rule)}`, which is no rule's id.")
        linked.append(one._replace(retracted=True) if rule and rule.retracted else one)
    return linked


def _shown(value: object) -> str:
    return clip(one_line(printable(str(value))), 80)
