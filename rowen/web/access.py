"""Who may use the app: whoever has its sign-in address, from its own pages, on this machine."""

import secrets
import time
from http import HTTPStatus

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from rowen.web.rendering import local_address

LOOPBACK = "127.0.0.1"
MAX_FORM_BYTES = 256 << 10
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Under `no-referrer`, a browser would send the app's own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
SIGN_IN = "Open the address that `rowen ui` printed. It is new each time that Rowen starts."


class Access:
    def __init__(self, port: int) -> None:
        self.origin = f"http://{LOOPBACK}:{port}"
        self.last_used = time.monotonic()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
        self._token = secrets.token_urlsafe(32)
        self._single_use: set[str] = set()
        # A browser keeps one set of cookies for all of a host's ports. So the name keeps two
        # apps apart, and the value is not the token.
        self._cookie, self._session = f"rowen-{port}", secrets.token_urlsafe(32)

    @property
    def sign_in_address(self) -> str:
        return f"{self.origin}/?token={self._token}"

    def single_use_address(self) -> str:
        """For a browser's command line, which the machine's other users can read."""
        self._single_use.add(token := secrets.token_urlsafe(32))
        return f"{self.origin}/?token={token}"

    async def check(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        """Stands before every route."""
        response = self._refusal(request) or self._sign_in(request)
        if response is None:
            self.last_used = time.monotonic()
            response = await call_next(request)
        response.headers.update(HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        if (host := headers.get("host", "").lower()) not in self._hosts:
            return _refused("Rowen answers only at its own address.")
        origin, is_reading = headers.get("origin"), request.method in ("GET", "HEAD")
        is_foreign = headers.get("sec-fetch-site") in ("same-site", "cross-site")
        is_link = is_reading and headers.get("sec-fetch-dest") == "document"
        if (origin != f"http://{host}" and (origin or not is_reading)) or (
            is_foreign and not is_link
        ):
            return _refused("Rowen takes requests only from its own pages.")
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or int(length) > MAX_FORM_BYTES:
            limit = f"A form states its length, and holds up to {MAX_FORM_BYTES:,} bytes."
            return _refused(limit, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        return None

    def _sign_in(self, request: Request) -> Response | None:
        """None if the request may pass. A token is traded for a cookie, and leaves the address."""
        is_signed_in = _same(request.cookies.get(self._cookie, ""), self._session)
        token = request.query_params.get("token")
        if token is None or request.method != "GET":
            return None if is_signed_in else _refused(SIGN_IN)
        if not (is_signed_in or _same(token, self._token) or token in self._single_use):
            return _refused(SIGN_IN)
        self._single_use.discard(token)
        address = request.url.remove_query_params("token")
        onward = local_address(f"{address.path}?{address.query}".removesuffix("?"))
        response = RedirectResponse(onward, HTTPStatus.SEE_OTHER)
        response.set_cookie(self._cookie, self._session, httponly=True, samesite="lax")
        return response


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refused(why: str, status: int = HTTPStatus.FORBIDDEN) -> Response:
    return PlainTextResponse(f"{why}\n", status)
