"""The exact strings in a text by which someone could find it again."""

import re


def pattern(*forms: str) -> re.Pattern[str]:
    # ASCII, so that an identifier is found right beside Chinese text.
    return re.compile(rf"(?<![\w-])(?:{'|'.join(forms)})(?!\w)", re.ASCII)


SHA = r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}"
ERROR_CODE = (
    r"[A-Z]{1,6}\d{3,5}|ERR_[A-Z0-9_]+|[A-Z]\w+(?:Error|Exception)|SIG(?:ABRT|KILL|SEGV|TERM)"
    r"|E(?:ACCES|ADDR|AGAIN|BUSY|CONN|EXIST|HOST|INVAL|ISDIR|MFILE|NET|NOENT|NOMEM|NOSPC|NOT"
    r"|PERM|PIPE|RESOLVE|TIMEDOUT)[A-Z_]*"
)
STATUS_CODE = r"(?:HTTP|[Ee]xit(?: code| status)?) \d{1,3}"
REFERENCE = pattern(SHA, ERROR_CODE, STATUS_CODE)
# Nobody writes these by way of paraphrase, so one that the source lacks was made up.
EXACT = pattern(
    SHA,
    ERROR_CODE,
    r"[\w-]{2,}(?:\.[\w-]+)*\.[a-z][a-z0-9]{1,4}",  # a file or a host
    r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+",  # snake_case
    r"--[a-z][\w-]*",  # a flag
    r"\d+(?:\.\d+){2,}",  # a version
    r"#\d+",  # an issue
)
# These may be worded a little differently from the source, so they are not held against a fact.
LOOSE = pattern(
    STATUS_CODE,
    r"[A-Za-z][a-z0-9]+[A-Z]\w*",  # camelCase
    r"[A-Za-z][\w-]*\d[\w.-]*",  # a numbered name
    r"\d{4}-\d\d-\d\d[\w-]*",  # a date or a run id
    r"(?:[Rr]ule|[Ss]ection|[Aa]rticle|§) ?\d+(?:\.\d+)*",
    r"[\w.~-]*/[\w.-]+/[\w./-]*",  # a path
    r"[A-Z][a-z]+ \d+\.\d+",  # a product's version
)
CODE_SPAN = re.compile(r"`([^`\n]+)`")


def references_in(text: str) -> list[str]:
    """Commit SHAs and error codes, each once."""
    return list(dict.fromkeys(REFERENCE.findall(text)))


def identifiers_in(text: str) -> list[str]:
    return [*EXACT.findall(text), *LOOSE.findall(text), *CODE_SPAN.findall(text)]
