"""Finding signals in commit subjects, run logs and the register."""

from rowen.engine.dag import task
from rowen.files import encoding_of
from rowen.privacy.leaks import LeakCheck
from rowen.register.rows import select
from rowen.register.store import Register
from rowen.schemas.lessons import Scan, Signal, Source, Window
from rowen.tasks.lessons.keywords import Keywords, strength_of
from rowen.tasks.lessons.orders import order_in
from rowen.tasks.lessons.privacy import PRIVATE, WITHHELD, public_line
from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.window import revisions_of
from rowen.text import clip

RUN_LOGS = "docs/skill-iterate-runs"
CONTEXT_LINES, CONTEXT_LINE_CHARACTERS = 15, 400
REVIEWED_STRENGTH = 100
# A message that is no signal reaches no model, so only the newest are checked for orders.
COMMITS_READ_FOR_ORDERS = 1_000


@task
def find_signals(
    repo: Repository, window: Window, keywords: list[str] | None, leaks: LeakCheck
) -> Scan:
    return make_public(scan_window(repo, window, Keywords(keywords)), leaks)


@task
def add_reviewed_findings(scan: Scan, register: Register, project: str, leaks: LeakCheck) -> None:
    reviewed = make_public(reviewed_findings(register, project), leaks)
    scan.signals[:0] = reviewed.signals
    scan.texts.update(reviewed.texts)


def scan_window(repo: Repository, window: Window, keywords: Keywords) -> Scan:
    """The window's signals, newest commit first and run logs last. Counts its commits."""
    scan = Scan([], {}, [])
    log = repo.git("log", "-z", "--format=%H %P%n%s%n%b", *revisions_of(window), "--")
    commits: set[str] = set()
    parents: set[str] = set()
    for entry in log.split("\0")[:-1]:
        ids, _, message = entry.partition("\n")
        commit, *its_parents = ids.split()
        commits.add(commit)
        parents.update(its_parents)
        subject = message.partition("\n")[0]
        if found := keywords.found_in(subject):
            scan.signals.append(signal_of("commit", commit, found, subject))
            scan.texts[commit] = message
        if (found or len(commits) <= COMMITS_READ_FOR_ORDERS) and (
            order := order_in(commit, message)
        ):
            scan.orders.append(order)
    window.commits = len(commits)
    if commits:
        for path, blob in changed_logs(repo, window.head, parents - commits).items():
            scan_log(scan, path, repo.blob(blob), keywords)
    return scan


def changed_logs(repo: Repository, head: str, starts: set[str]) -> dict[str, str]:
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


def scan_log(scan: Scan, path: str, data: bytes, keywords: Keywords) -> None:
    lines = data.decode(encoding_of(data), errors="replace").replace("\r\n", "\n").split("\n")
    for index, line in enumerate(lines):
        reference = f"{path}:{index + 1}"
        if found := keywords.found_in(line):
            scan.signals.append(signal_of("run-log", reference, found, line))
            around = lines[max(0, index - CONTEXT_LINES) : index + CONTEXT_LINES + 1]
            scan.texts[reference] = "\n".join(
                clip(each, CONTEXT_LINE_CHARACTERS) for each in around
            )
        if order := order_in(reference, line):
            scan.orders.append(order)


def signal_of(source: Source, reference: str, keywords: list[str], subject: str) -> Signal:
    return Signal(source, reference, keywords[0], subject, sum(map(strength_of, keywords)))


def reviewed_findings(register: Register, project: str) -> Scan:
    with register.read() as db:
        rows = select(
            db,
            """SELECT id, title, why, how_to_apply FROM findings
               WHERE project = ? AND tier = 'human-reviewed' AND status IN ('open', 'win')
                 AND class != 'injection-attempt'
               ORDER BY sessions DESC, id""",
            [project],
        )
    signals = [
        Signal("register", row["id"], "human-reviewed", row["title"], REVIEWED_STRENGTH)
        for row in rows
    ]
    texts = {
        row["id"]: f"{row['title']}\nWhy: {row['why']}\nHow to apply: {row['how_to_apply']}"
        for row in rows
    }
    return Scan(signals, texts, [])


def make_public(scan: Scan, leaks: LeakCheck) -> Scan:
    """Scrub the subjects. A signal that names a private token is counted, and goes no further."""
    for signal in scan.signals:
        signal.subject = public_line(signal.subject, leaks)
        if leaks.finds(signal.reference):
            signal.reference = signal.subject = WITHHELD
        if signal.subject == WITHHELD:
            signal.verdict, signal.reason = "WITHHELD", PRIVATE
    return scan
