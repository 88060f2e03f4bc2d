"""The user's proxy and certificates: where they apply, and what to say when they are at fault."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from urllib.parse import urlsplit

VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")
HIDDEN_CERT_FILE = "ROWEN_STALE_SSL_CERT_FILE"


def is_on_this_machine(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host in ("localhost", "0.0.0.0") or ip_address(host).is_loopback
    except ValueError:
        return False


def variables_hint() -> str:
    """Names only: a proxy's address may hold a password."""
    names = sorted(
        name for name, value in os.environ.items() if value and name.upper() in VARIABLES
    )
    return f" Check {', '.join(names)} too." if names else ""


def certificate_problem() -> str | None:
    if path := os.environ.get("SSL_CERT_FILE") or os.environ.get(HIDDEN_CERT_FILE):
        try:
            ssl.create_default_context(cafile=path)
        except OSError as error:
            why = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
            return f"SSL_CERT_FILE names {path}, which cannot be used: {why}. Correct or unset it."
    return None


@contextmanager
def hiding_stale_certificates() -> Iterator[None]:
    """Prefect cannot be imported with a stale SSL_CERT_FILE. A model's call still reports it."""
    if not (os.environ.get("SSL_CERT_FILE") and certificate_problem()):
        yield
        return
    os.environ[HIDDEN_CERT_FILE] = os.environ.pop("SSL_CERT_FILE")
    try:
        yield
    finally:
        os.environ["SSL_CERT_FILE"] = os.environ.pop(HIDDEN_CERT_FILE)
