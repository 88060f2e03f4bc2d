"""How strongly a name, such as `DB_PASSWORD_PROD` or `sortKey`, says that its value is secret."""

import re
from enum import IntEnum
from functools import lru_cache


class Hint(IntEnum):
    NONE = 0
    WEAK = 1
    """Mostly names something else, as `key` does."""
    TOKEN = 2
    """Often names a secret that a machine made."""
    SECRET = 3
    """Names a secret, which a person may have typed into a setting."""
    PASSWORD = 4
    """Names a secret that a person chose, and may mention in a sentence."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
OTHER_LANGUAGES = word_set(
    "contraseña senha kennwort wachtwoord hasło пароль Пароль 密码 密碼 パスワード 비밀번호"
)
# Every name that gives a hint holds one of these.
STEMS = word_set("pass pw secret token key auth credential sig salt bearer") | OTHER_LANGUAGES
ENDINGS = {
    Hint.PASSWORD: ("password", "passwd", "passphrase", "passwort", "passcode"),
    Hint.SECRET: ("secret",),
    Hint.TOKEN: ("token", "authorization", "bearer"),
}
SHORT_FOR_PASSWORD = re.compile(r"(?:db|pg|ssh|store|key|require|user|admin|root)?(?:passe?|pwd?)")
WEAK_WORDS = word_set("auth credential credentials sig signature salt")
# Before `key` or `token`, these say what it opens, or that it opens nothing.
OPENING = word_set(
    """api access account private secret signing encryption auth master license client app
    refresh bot session admin subscription"""
)
NOT_OPENING = word_set(
    """public pub publishable primary foreign sort partition cache idempotency row event object
    design color colour page next continuation cancellation first second"""
)
# After the telling word, these make it a fact about the secret, or leave it the secret itself.
ABOUT = word_set(
    """url uri endpoint path file dir name names id ids arn ref type kind length len min max count
    limit size ttl timeout expiry expires at label field header prefix pattern regex env var
    algorithm method version fingerprint address error message stdin"""
)
SAME = word_set("prod production live dev staging stage test local old new value key base salt")


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    if name.lower().endswith(tuple(OTHER_LANGUAGES)):
        return Hint.PASSWORD
    words = [word.lower() for word in WORD.findall(name) if not word.isdigit()]
    hints = [Hint.NONE]
    for index, word in enumerate(words):
        before, after = words[index - 1] if index else "", words[index + 1 :]
        if ABOUT.isdisjoint(after):
            hint = _hint_of_word(before, word, name.isupper() and len(words) > 1)
            hints.append(hint if SAME.issuperset(after) else min(hint, Hint.TOKEN))
    return max(hints)


def _hint_of_word(before: str, word: str, is_variable: bool) -> Hint:
    if word.endswith(("key", "token")):
        kind = word.removesuffix("key").removesuffix("token") or before
        if kind in OPENING:
            return Hint.SECRET
        if kind in NOT_OPENING:
            return Hint.NONE
        if word.endswith("key"):
            return Hint.TOKEN if is_variable else Hint.WEAK
        return Hint.SECRET if is_variable else Hint.TOKEN
    if SHORT_FOR_PASSWORD.fullmatch(word):
        # Tests pass too.
        return Hint.SECRET if word == "pass" and not is_variable else Hint.PASSWORD
    if word in WEAK_WORDS:
        return Hint.WEAK
    return next((hint for hint, ends in ENDINGS.items() if word.endswith(ends)), Hint.NONE)
