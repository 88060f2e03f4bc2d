"""Redacting secrets: Kingfisher's rules, and patterns for what they miss."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import kingfisher_sdk

REDACTED = "[redacted]"
BATCH_TEXTS = 64

# Every pattern starts with fixed text, which `re` finds many times faster than a choice, and
# either consumes what it scans or gives up within a bounded distance. A group is the secret.
KEY_BODY = r"(?:[^-]|-(?!----))*+-----END [A-Z ]{1,40}-----"
KEY_BODY_CUT_SHORT = r"(?:(?:\s|\\[rn])++[\w+/=]{16,}+)*+"
SHAPES = (
    rf"(-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:{KEY_BODY}|{KEY_BODY_CUT_SHORT}))",
    r"(A(?:[KS]IA[0-9A-Z]{16}\b|Iza[\w-]{35}))",
    r"(sk-(?:(?:ant|proj|svcacct|or-v1)-[\w-]{16,}|(?<![a-mo-z]sk-)[A-Za-z0-9]{30,}))",
    r"(g(?:h[pousr]_|ithub_pat_|lpat-)[\w-]{16,})",
    r"(xox[abprs]-[\w-]{16,})",
    r"k_(?<=[sr]k_)(?:live|test)_(\w{16,})",
    r"(npm_[A-Za-z0-9]{30,})",
    r"(hf_[A-Za-z0-9]{30,})",
    r"(eyJ(?<!(?<!\\)[\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})",
)
# A value that points to a secret, or stands in for one, is not a secret.
NOT_A_REFERENCE = r"(?![$<{%\[(*])"
BARE = r"""[^\s"'`\\(){},;]"""
QUOTED_VALUE = rf"""\\?["']? *+(?::=|=>|[:=]) *+\\?["']{NOT_A_REFERENCE}([^\s"'\\]{{6,}})"""
# Without quotes, only a mix of letters and digits tells a value from code or prose.
BARE_VALUE = (
    rf"(?: *+[:=] *+| is:? | ){NOT_A_REFERENCE}"
    rf"(?={BARE}{{0,64}}\d)(?={BARE}{{0,64}}[a-z])({BARE}{{7,}})"
)
KEY_KINDS = ("api", "access", "account", "private", "secret", "signing", "encryption")
NAMED_KEY = "key(?:" + "|".join(f"(?<={kind}key)|(?<={kind}[ _-]key)" for kind in KEY_KINDS) + ")"
QUOTED_WORDS = (
    rf"""(?:\\?"{NOT_A_REFERENCE}([^"\\\n]{{4,200}}+)\\?"|'{NOT_A_REFERENCE}([^'\n]{{4,200}}+)')"""
)
SHELL_WORD = rf"""(?:{QUOTED_WORDS}|{NOT_A_REFERENCE}([^\s"'\\]{{4,}}))"""
SETTINGS = (
    rf"://[^\s/:@]*+:{NOT_A_REFERENCE}([^\s/@]{{3,}}+(?:@[^\s/@]{{1,64}}+(?=@))*+)@",
    # People leave a slash in a password unescaped. A port or a drive is followed by one too.
    rf"://[^\s/:@]*+:{NOT_A_REFERENCE}(?!\d*+/)([^\s@]{{3,64}}+)(?<!/)@",
    rf"=(?:(?<=PASS=)|(?<=PASSWD=)|(?<=PASSWORD=)|(?<=SECRET=)|(?<=TOKEN=)|(?<=_KEY=)){SHELL_WORD}",
    rf"mysql\w{{0,5}} [^\n|&;]{{0,200}}?(?<= )-p{SHELL_WORD}",
    rf"sshpass -p ?{SHELL_WORD}",
)
# These are matched against the text in lower case.
NAMES = (
    r"bearer ++([\w.~+/=-]{16,})",
    r"""zation\\?["']?: *+\\?["']?(?:basic|token) ++([\w.~+/=-]{12,})""",
    rf"""curl [^\n]{{0,200}}?(?<= )(?:-u|--user) ["']?[\w.@-]++:{NOT_A_REFERENCE}({BARE}{{4,}})""",
    rf"pwd=(?:(?<=;pwd=)|(?<=; pwd=))(?!/){NOT_A_REFERENCE}({BARE}{{4,}})",
    rf"""cookie: [\w.-]{{1,64}}+={NOT_A_REFERENCE}([^\n"'\\]{{12,}})""",
    rf"""pass(?:word|wd|phrase)(?:\\?["'])? *+[:=] *+{QUOTED_WORDS}""",
    *(
        f"{name}(?:{QUOTED_VALUE}|{BARE_VALUE})"
        for name in ("pass(?:word|wd|phrase)", "secret", "token", NAMED_KEY)
    ),
)


def redact(text: str) -> str:
    """`text` with every secret replaced. Redacting twice changes nothing more."""
    data = text.encode(errors="replace")
    kept: list[bytes] = []
    position = 0
    for start, end in sorted(secret_spans(data)):
        if start > position or not kept:
            kept.append(data[position:start])
        position = max(position, end)
    if not kept:
        return text
    return REDACTED.join(part.decode(errors="replace") for part in [*kept, data[position:]])


def redact_all(texts: Sequence[str]) -> Iterator[str]:
    """What `redact` gives for each text. Secrets are rare, so texts are screened in batches."""
    for start in range(0, len(texts), BATCH_TEXTS):
        batch = texts[start : start + BATCH_TEXTS]
        has_secret = any(secret_spans("\n".join(batch).encode(errors="replace")))
        yield from map(redact, batch) if has_secret else batch


def secret_spans(data: bytes) -> Iterator[tuple[int, int]]:
    # Kingfisher takes text with many NULs for UTF-16, and then finds nothing in it.
    for finding in scanner().scan(data.replace(b"\0", b" ")):
        if finding.visible:
            yield finding.location["start_offset"], finding.location["end_offset"]
    for sources, searched in ((SHAPES + SETTINGS, data), (NAMES, data.lower())):
        for pattern in compiled(sources):
            for match in pattern.finditer(searched):
                yield match.span(match.lastindex or 0)


@cache
def compiled(sources: tuple[str, ...]) -> list[re.Pattern[bytes]]:
    return [re.compile(source.encode()) for source in sources]


@cache
def scanner() -> "kingfisher_sdk.Scanner":
    import kingfisher_sdk

    return kingfisher_sdk.Scanner()
