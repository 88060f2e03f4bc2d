"""Passwords that have no name, because a program knows them by their place."""

import re
from collections.abc import Iterator

from stringzilla import find

from rowen.privacy.pairs import Span, secret_at
from rowen.privacy.values import Look

# Later in the same command, at the start of a word.
LATER = r"[\w-]{0,12}+(?= )(?:[^\n|&;]|(?<=\\)\n){0,200}?(?<= )"
# A word that marks the place, in lower case, and what lies between it and the password.
PLACES = {
    "mysql": rf"{LATER}-p(?!rint|rune|ath)",
    "mariadb": rf"{LATER}-p",
    "redis-cli": rf"{LATER}-a ",
    "mongo": rf"{LATER}-p (?![\d.]+:)",
    " login": rf"(?! [a-z]++,? [a-z]++[ ,.]){LATER}-p ",  # Two plain words make it a sentence.
    "sshpass": r" -p ?",
    "ldap": rf"{LATER}-w ",
    "sqlcmd": rf"{LATER}-P ?",
    "zip -": r"(?:\w{1,4} -)?P ",
    "curl": rf"""{LATER}(?:-u|--user) ["']?[\w.@-]{{1,64}}+:""",
    "sqlplus": rf"{LATER}\w{{1,64}}+/",
    "htpasswd": r" -\w{0,4}b\w{0,4}(?: [^\s|&;>]{1,99}+){1,2} (?=[^\s|&;>])",
    "identified by": r" (?=['\"])",
    " pass:": "",
    "securestring": r" (?:-String )?(?=[\"'])",
    "auth": r"""(?: ?= ?)?\(["'][^"'\n]{1,64}+["'], ?(?=["'])""",
    "echo ": (
        r"(?:-n )?(?=[^\s|]{4,200}+ ?\|[^\n|]{0,200}?(?:-stdin|sudo -S|--with-token|chpasswd))"
    ),
}
COMPILED = {word.encode(): re.compile(between.encode()) for word, between in PLACES.items()}


def placed_secrets(data: bytes, lowered: bytes) -> Iterator[Span]:
    for word, between in COMPILED.items():
        start = find(lowered, word)
        while start >= 0:
            end = start + len(word)
            place = between.match(data, end)
            if place and (span := secret_at(data, place.end(), Look.PLAIN)):
                yield span
                end = span[1]
            start = find(lowered, word, end)
