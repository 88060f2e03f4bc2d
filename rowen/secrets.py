"""Redacting secrets: Kingfisher's rules, and patterns for what they miss."""

import re
from functools import cache

import kingfisher_sdk

REDACTED = "[redacted]"
SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret|token|api[_-]?key|(?:access|private|secret)[_-]?key)"
)
# A value that points to a secret, or stands in for one, is not a secret.
NOT_A_REFERENCE = r"(?![$<{%\[(*])"
# In each pattern, the group `secret` is what gets replaced.
PATTERNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]+-----|\Z))",
        r"\b(?P<secret>(?:AKIA|ASIA)[0-9A-Z]{16})\b",
        r"\b(?P<secret>(?:sk-(?:ant|proj)-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\w-]{16,})",
        r"\b(?P<secret>[sr]k_(?:live|test)_\w{16,}|AIza[\w-]{35}|(?:npm_|hf_|sk-)[A-Za-z0-9]{30,})",
        r"\b(?P<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
        rf"://[^\s/:@]*:{NOT_A_REFERENCE}(?P<secret>[^\s/@]{{3,}})@",
        r"(?i)\b(?:bearer|authorization: *(?:basic|token)) +(?P<secret>[\w.~+/=-]{16,})",
        rf"(?i){SECRET_NAME}\\?[\"']? *[:=] *\\?[\"']{NOT_A_REFERENCE}(?P<secret>[^\s\"'\\]{{6,}})",
        rf"(?:PASS(?:WORD|WD)?|SECRET|TOKEN|_KEY)={NOT_A_REFERENCE}(?P<secret>[^\s\"'\\]{{4,}})",
        rf"(?i){SECRET_NAME}(?: *[:=] *| is | ){NOT_A_REFERENCE}"
        r"(?P<secret>(?=[^\s\"'`(),;]{0,64}\d)(?=[^\s\"'`(),;]{0,64}[a-z])[^\s\"'`(),;]{7,})",
    )
)
# Every pattern needs one of these, and looking for them first is many times faster.
HINTS = (
    "pass", "secret", "token", "key", "akia", "asia", "sk-", "k_live", "k_test", "ghp_", "gho_",
    "ghu_", "ghs_", "ghr_", "_pat_", "glpat", "xox", "aiza", "npm_", "hf_", "eyj", "://", "bearer",
    "authorization",
)  # fmt: skip


@cache
def scanner() -> kingfisher_sdk.Scanner:
    return kingfisher_sdk.Scanner()


def redact(text: str) -> str:
    """`text` with every secret replaced. Redacting twice changes nothing more."""
    data = text.encode(errors="replace")
    found = [finding.location for finding in scanner().scan(data) if finding.visible]
    if found:
        for secret in sorted({data[at["start_offset"] : at["end_offset"]] for at in found})[::-1]:
            data = data.replace(secret, REDACTED.encode())
        text = data.decode(errors="replace")
    if any(map(text.lower().__contains__, HINTS)):
        for pattern in PATTERNS:
            text = pattern.sub(without_secret, text)
    return text


def without_secret(match: re.Match[str]) -> str:
    start, end = (at - match.start() for at in match.span("secret"))
    return match[0][:start] + REDACTED + match[0][end:]
