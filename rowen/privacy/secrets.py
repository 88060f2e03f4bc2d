"""Redacting secrets: by Kingfisher's rules, by their shape, their name or their place."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from stringzilla import contains

from rowen.privacy.commands import placed_secrets
from rowen.privacy.pairs import Span, named_secrets

if TYPE_CHECKING:
    import kingfisher_sdk

REDACTED = "[redacted]"
BATCH_TEXTS = 64

KEY_BODY = r"(?:[^-]|-(?!----))*+-----END [A-Z ]{1,40}-----"
KEY_BODY_CUT_SHORT = r"(?:(?:\s|\\[rn])++[\w+/=]{16,}+)*+"
KEY = rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:{KEY_BODY}|{KEY_BODY_CUT_SHORT})"
# A value that points to a secret, or stands in for one, is not a secret.
NOT_A_REFERENCE = r"(?![$<{%\[(*])"
USER = rf"://[^\s/:@]*+:{NOT_A_REFERENCE}"
# A pattern is tried only on text that has one of its marks, which are found many times faster.
# It either consumes what it scans or gives up within a bounded distance. A group is the secret.
SHAPES = (
    ("-----BEGIN", rf"({KEY})"),
    ("AKIA ASIA AIza", r"(A(?:[KS]IA[0-9A-Z]{16}\b|Iza[\w-]{35}))"),
    ("sk-", r"(sk-(?:(?:ant|proj|svcacct|or-v1)-[\w-]{16,}|(?<![a-mo-z]sk-)[A-Za-z0-9]{30,}))"),
    ("ghp_ gho_ ghu_ ghs_ ghr_", r"(gh[pousr]_[\w-]{16,})"),
    ("github_pat_ glpat-", r"(g(?:ithub_pat_|lpat-)[\w-]{16,})"),
    ("xox", r"(xox[abprs]-[\w-]{16,})"),
    ("k_live_ k_test_", r"k_(?<=[sr]k_)(?:live|test)_([A-Za-z0-9]{16,})"),
    ("xai-", r"(xai-[A-Za-z0-9]{40,})"),
    ("npm_", r"(npm_[A-Za-z0-9]{30,})"),
    ("hf_", r"(hf_[A-Za-z0-9]{30,})"),
    ("eyJ", r"(eyJ(?<!(?<!\\)[\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),
    ("://", rf"{USER}([^\s/@]{{3,}}+(?:@[^\s/@]{{1,64}}+(?=@))*+)@(?!sha256:)"),
    # People leave a slash in a password unescaped. A port or a drive is followed by one too.
    ("://", rf"{USER}(?!\d*+/)([^\s@]{{3,64}}+)(?<!/)@(?!sha256:)"),
    ("ookie:", rf"""ookie: [\w.-]{{1,64}}+={NOT_A_REFERENCE}([^\n"'\\]{{12,}})"""),
)


def redact(text: str) -> str:
    """`text` with every secret replaced. Redacting twice changes nothing more."""
    data = text.encode(errors="replace")
    spans = sorted(secret_spans(data))
    return _without(data, spans) if spans else text


def redact_part(part: str, whole: str) -> str:
    """What `redact(whole)` has in place of `part`, which may hold a secret without its name."""
    data, wanted = whole.encode(errors="replace"), part.encode(errors="replace")
    at, size = data.index(wanted), len(wanted)
    spans = ((start - at, end - at) for start, end in sorted(secret_spans(data)))
    inside = [(max(start, 0), end) for start, end in spans if start < size and end > 0]
    return _without(wanted, inside)


def secrets_in(text: str) -> set[str]:
    data = text.encode(errors="replace")
    return {data[start:end].decode(errors="replace") for start, end in secret_spans(data)}


def _without(data: bytes, sorted_spans: list[Span]) -> str:
    kept: list[bytes] = []
    position = 0
    for start, end in sorted_spans:
        if start > position or not kept:
            kept.append(data[position:start])
        position = max(position, end)
    return REDACTED.join(part.decode(errors="replace") for part in [*kept, data[position:]])


def redact_all(texts: Sequence[str]) -> Iterator[str]:
    """What `redact` gives for each text. Secrets are rare, so texts are screened in batches."""
    for start in range(0, len(texts), BATCH_TEXTS):
        batch = texts[start : start + BATCH_TEXTS]
        # By lines, since a private key that is cut short can run on into the next text.
        found = "\n".join(secrets_in("\n".join(batch))).splitlines()
        for text in batch:
            is_suspect = len(found) > BATCH_TEXTS or any(_may_hold(text, line) for line in found)
            yield redact(text) if is_suspect else text


def _may_hold(text: str, line: str) -> bool:
    """What could not be encoded, or was cut in two, is not found as it stands."""
    return line in text or "?" in line or "\ufffd" in line


def secret_spans(data: bytes) -> Iterator[Span]:
    # Kingfisher takes text with many NULs for UTF-16, and then finds nothing in it.
    for finding in scanner().scan(data.replace(b"\0", b" ")):
        if finding.visible:
            yield finding.location["start_offset"], finding.location["end_offset"]
    for pattern in {pattern for mark, pattern in marked_shapes() if contains(data, mark)}:
        for match in pattern.finditer(data):
            yield match.span(1)
    lowered = data.lower()
    yield from named_secrets(data, lowered)
    yield from placed_secrets(data, lowered)


@cache
def marked_shapes() -> list[tuple[str, re.Pattern[bytes]]]:
    marks, sources = zip(*SHAPES, strict=True)
    pairs = zip(marks, compiled(sources), strict=True)
    return [(mark, pattern) for own, pattern in pairs for mark in own.split()]


def compiled(sources: tuple[str, ...]) -> list[re.Pattern[bytes]]:
    return [re.compile(source.encode()) for source in sources]


@cache
def scanner() -> "kingfisher_sdk.Scanner":
    import kingfisher_sdk

    return kingfisher_sdk.Scanner()
