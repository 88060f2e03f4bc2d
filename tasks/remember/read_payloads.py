"""The way in that needs no model: payloads given as JSON."""

import sys
from pathlib import Path

from pydantic_core import from_json

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import decode, read_text
from rowen.schemas.memories import Batch, Draft
from rowen.tasks.remember.sources import LARGEST_FILE_BYTES, check_file, check_size

LARGEST_BATCH = 1_000


@task
def read_payloads(payload: object, batch: object) -> Batch:
    """Each is JSON text, `@file`, `-` for standard input, or the parsed value itself."""
    items = [parse(payload, "--payload")] if batch is None else parse(batch, "--batch")
    if not isinstance(items, list):
        raise RowenError("--batch takes a JSON array of payloads. For one object, use --payload.")
    if len(items) > LARGEST_BATCH:
        raise RowenError(f"The batch is over the limit of {LARGEST_BATCH:,} payloads. Split it.")
    return Batch(drafts=[Draft(item) for item in items])


def parse(given: object, flag: str) -> object:
    if not isinstance(given, str):
        return given
    source, text = flag, given
    if given == "-":
        source = "Standard input"
        data = sys.stdin.buffer.read(LARGEST_FILE_BYTES + 1)
        check_size(len(data), source)
        text = decode(data, source)
    elif given.startswith("@"):
        path = Path(given[1:]).expanduser()
        check_file(path)
        source, text = str(path), read_text(path)
    try:
        return from_json(text.encode(errors="surrogatepass"))
    except ValueError as error:
        hint = f" To read a file, write {flag} @FILE." if source == flag else ""
        raise RowenError(f"{source} is not valid JSON: {error}.{hint}") from None
