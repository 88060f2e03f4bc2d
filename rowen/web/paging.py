"""Where in a long list a page starts."""

from starlette.requests import Request

from rowen.errors import UsageError

MAX_DIGITS = 9


def whole_number(request: Request, name: str, default: int = 0) -> int:
    """A parameter of the address."""
    text = request.query_params.get(name, "").strip() or str(default)
    if not text.isdecimal() or len(text) > MAX_DIGITS:
        raise UsageError(f"`{name}` in the address must be a number of up to {MAX_DIGITS} digits.")
    return int(text)


def page_start(request: Request, total: int, size: int) -> int:
    """An `offset` past the end gives the last page, since a decision can shorten the list."""
    offset = whole_number(request, "offset")
    return offset if offset < total else max(total - 1, 0) // size * size
