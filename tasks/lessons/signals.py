"""Finding signals: keywords in commit subjects and run logs, and reviewed findings."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.files import encoding_of
from rowen.findings.intake import taken_from
from rowen.privacy.leaks import LeakCheck
from rowen.register.memories import reviewed_findings
from rowen.schemas.lessons import Scan, Signal, Source, Window
from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.screening import PRIVATE, WITHHELD, order_in, public_line
from rowen.tasks.lessons.setup import Setup
from rowen.tasks.lessons.window import log_arguments
from rowen.text import clip

# Each keyword with its strength: how surely it marks a mistake that cost something.
STRENGTHS = {
    "revert": 3, "regress": 3, "crash": 3, "broke": 3, "footgun": 3,
    "defect": 2, "park": 2, "needs-fix": 2, "swr": 2, "missed": 2, "drift": 2, "fix!:": 2,
    "fix(": 1, "fix:": 1,
}  # fmt: skip
DEFAULT_KEYWORDS = tuple("SWR" if keyword == "swr" else keyword for keyword in STRENGTHS)
OWN_KEYWORD_STRENGTH = 2
FIX = "Fix …"
# The verb opens the subject, or follows a tag, a ticket or an area: `[ui]`, `AB-12`, `net/http:`.
FIX_SUBJECT = re.compile(
    r"(?:\[[^\]]*\]:?\s*|[a-z]+-\d+\s+|[^:]{1,40}:\s+|[^\w\s]++\s*){0,2}fix(?:e[sd]|ing)?:?\s",
    re.IGNORECASE,
)
RUN_LOGS = "docs/skill-iterate-runs"
CONTEXT_LINES, CONTEXT_LINE_CHARACTERS = 15, 400
REVIEWED_STRENGTH = 100
# A model sees only the signals, so of the other commits just the newest are checked for orders.
COMMITS_READ_FOR_ORDERS = 1_000


class Keywords:
    """Matches whole tokens and their inflections, in any letter case."""

    def __init__(self, keywords: Iterable[str] | None = None) -> None:
        self._is_default = keywords is None
        chosen = DEFAULT_KEYWORDS if keywords is None else map(str.strip, keywords)
        spellings = {keyword.lower(): keyword for keyword in chosen if keyword}
        self._keywords = {
            form: keyword for keyword in spellings.values() for form in forms(keyword)
        }
        self._keywords.update(spellings)
        tokens = "|".join(
            re.escape(form) + (r"\b" if re.match(r"\w", form[-1], re.ASCII) else "")
            for form in sorted(self._keywords, key=len, reverse=True)
        )
        self._pattern = re.compile(rf"(?<!\w)(?:{tokens or '(?!)'})")
        # Most lines hold no keyword, and ruling them out by the stems alone is much faster.
        stems = (re.escape(keyword.removesuffix("e") or keyword) for keyword in spellings)
        self._stems = re.compile("|".join(stems))

    def found_in(self, line: str) -> list[str]:
        """The distinct keywords of a line, the strongest first."""
        lowered = line.lower()
        if not self._stems.search(lowered):
            return []
        found = dict.fromkeys(self._keywords[form] for form in self._pattern.findall(lowered))
        return sorted(found, key=_keyword_strength, reverse=True)

    def found_in_subject(self, subject: str) -> list[str]:
        """In other text, "fix" is too common a word to be a sign."""
        found = self.found_in(subject)
        if self._is_default and "fix:" not in found and FIX_SUBJECT.match(subject):
            found.append(FIX)
        return found


def forms(keyword: str) -> list[str]:
    """Regular English inflections. Made-up forms do no harm, but `-er` would match `broker`."""
    word = keyword.lower()
    if not word[-1].isalpha():
        return []
    if word.endswith("e"):
        return [word[:-1] + ending for ending in ("es", "ed", "en", "ing", "ion", "ions")]
    endings = ("s", "es", "ed", "ing", "ion", "ions", "ive", f"{word[-1]}ed", f"{word[-1]}ing")
    return [word + ending for ending in endings]


def _keyword_strength(keyword: str) -> int:
    return 1 if keyword == FIX else STRENGTHS.get(keyword.lower(), OWN_KEYWORD_STRENGTH)


@task
def find_signals(setup: Setup, window: Window) -> Scan:
    scan = scan_window(setup.repo, window, Keywords(setup.settings.lessons.keywords))
    return replace(scan, signals=[_make_public(signal, setup.leaks) for signal in scan.signals])


@task
def add_reviewed_findings(setup: Setup, scan: Scan) -> Scan:
    with setup.register.read() as db:
        own = taken_from(db, "lessons")
        findings = [
            each
            for each in reviewed_findings(db)
            if each.project == setup.report.project and each.id not in own
        ]
    signals, texts = [], dict(scan.texts)
    for each in sorted(findings, key=lambda each: (-each.sessions, each.id)):
        signal = Signal("register", each.id, "human-reviewed", each.title, REVIEWED_STRENGTH)
        signals.append(_make_public(signal, setup.leaks))
        texts[each.id] = f"{each.title}\nWhy: {each.why}\nHow to apply: {each.how_to_apply}"
    return replace(scan, signals=signals + scan.signals, texts=texts)


def scan_window(repo: Repository, window: Window, keywords: Keywords) -> Scan:
    """The window's signals, newest commit first and run logs last."""
    scan = Scan([], {}, [])
    log = repo.git("log", "-z", "--format=%H %P%n%s%n%b", *log_arguments(window), "--")
    commits: set[str] = set()
    parents: set[str] = set()
    for entry in log.split("\0")[:-1]:
        ids, _, message = entry.partition("\n")
        commit, *its_parents = ids.split()
        commits.add(commit)
        parents.update(its_parents)
        subject = message.partition("\n")[0]
        if found := keywords.found_in_subject(subject):
            scan.signals.append(_make_signal("commit", commit, found, subject))
            scan.texts[commit] = message
        if (found or len(commits) <= COMMITS_READ_FOR_ORDERS) and (
            order := order_in(commit, message)
        ):
            scan.orders.append(order)
    if commits:
        for path, blob in _changed_logs(repo, window.head, parents - commits).items():
            _scan_log(scan, path, repo.blob(blob), keywords)
    return replace(scan, commits=len(commits))


def _changed_logs(repo: Repository, head: str, starts: set[str]) -> dict[str, str]:
    """The committed run logs whose content was in none of the commits just before the window."""
    logs = {
        path: blob
        for path, blob in repo.files_at(head, RUN_LOGS).items()
        if blob and path.lower().endswith(".md")
    }
    for start in starts:
        if logs:
            before = set(repo.files_at(start, RUN_LOGS).items())
            logs = dict(entry for entry in logs.items() if entry not in before)
    return logs


def _scan_log(scan: Scan, path: str, data: bytes, keywords: Keywords) -> None:
    lines = data.decode(encoding_of(data), errors="replace").replace("\r\n", "\n").split("\n")
    for index, line in enumerate(lines):
        reference = f"{path}:{index + 1}"
        if found := keywords.found_in(line):
            scan.signals.append(_make_signal("run-log", reference, found, line))
            around = lines[max(0, index - CONTEXT_LINES) : index + CONTEXT_LINES + 1]
            scan.texts[reference] = "\n".join(
                clip(each, CONTEXT_LINE_CHARACTERS) for each in around
            )
        if order := order_in(reference, line):
            scan.orders.append(order)


def _make_signal(source: Source, reference: str, keywords: list[str], subject: str) -> Signal:
    return Signal(source, reference, keywords[0], subject, sum(map(_keyword_strength, keywords)))


def _make_public(signal: Signal, leaks: LeakCheck) -> Signal:
    """Scrub the subject. A signal that names a private token is counted, but never judged."""
    if leaks.finds(signal.reference):
        signal = replace(signal, reference=WITHHELD, subject=WITHHELD)
    else:
        signal = replace(signal, subject=public_line(signal.subject, leaks))
    is_private = signal.subject == WITHHELD
    return replace(signal, verdict="WITHHELD", reason=PRIVATE) if is_private else signal
