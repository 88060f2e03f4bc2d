"""One name for a repository, however its address is written."""

import re

REMOTE = re.compile(r"^(?:[\w+]+://)?(?:[^/]*@)?([^/:]{2,})(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*$")


def remote_name(url: str) -> str:
    """`host/owner/name`, with no login. Empty for a remote that is only a local folder."""
    address = None if url.startswith((".", "file:")) else REMOTE.match(url.strip())
    return f"{address[1]}/{address[2]}".lower() if address else ""


def is_remote(identity: str) -> bool:
    """Whether an identity is a remote's name, and not a path."""
    return bool(re.match(r"\w[^/:]+/", identity))
