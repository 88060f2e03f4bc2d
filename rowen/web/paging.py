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
