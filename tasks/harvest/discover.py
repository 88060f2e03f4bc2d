"""Finding the transcripts that a harvest has to read."""

import os
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from rowen import clock
from rowen.agents import questions
from rowen.agents.adapter import Adapter, FileAdapter, Stamp
from rowen.agents.claude import reader as claude
from rowen.agents.registry import (
    adapters,
    files_under,
    may_be_transcript,
    named_roots,
    note_unreadable,
    reader_for,
    usual_folders,
)
from rowen.agents.specstory import reader as specstory
from rowen.errors import RowenError
from rowen.feed.sightings import seen_identity
from rowen.home.settings import Projects, Settings
from rowen.projects import aliased, find_project, identify_folder, is_excluded
from rowen.projects.joins import Joins, find_joins
from rowen.register.sessions import by_session, load_places
from rowen.register.store import Register
from rowen.register.transcripts import Transcript, load_transcripts
from rowen.schemas.harvest import Options
from rowen.tasks.harvest.idle import real_folders
from rowen.tasks.harvest.passed_over import passed_over_warnings
from rowen.team import root_of


class Filter(Struct, frozen=True):
    """What a run's paths, `--project`, `--since` and the excluded projects leave it to work on."""

    roots: list[str]
    project: str | None
    since: datetime | None
    config: Projects
    may_be_empty: bool = False
    """Whether a root with no transcript is fine, as it is when no person named it."""

    def admits(self, directory: str, identity: str, joins: Joins) -> bool:
        is_wanted = not self.project or aliased(directory, identity, self.config, joins) in (
            self.project,
            joins.get(self.project),
        )
        return is_wanted and not is_excluded(directory, identity, self.config)


class Unread(Struct, frozen=True):
    """A transcript that has changed, or whose reader has."""

    transcript: Transcript
    stamp: Stamp
    reader_version: str

    @property
    def is_outdated(self) -> bool:
        """Whether another version of its reader has read it, so that it is read from the top."""
        known = self.transcript
        has_been_read = known.event_count or known.read_bytes or known.reader_state != "{}"
        return bool(has_been_read) and known.reader_version != self.reader_version

    @property
    def unread_bytes(self) -> int:
        done = 0 if self.is_outdated else self.transcript.read_bytes
        return max(0, self.stamp.size_bytes - done)

    @property
    def stamp_text(self) -> str:
        return ":".join(map(str, (*self.stamp, self.reader_version)))


class Discovery(Struct, frozen=True):
    found: Collection[str] = ()
    unread: Sequence[Unread] = ()
    failures: Sequence[str] = ()
    passed_over: Sequence[str] = ()
    """The JSONL files that no reader knows."""


def make_filter(options: Options, settings: Settings) -> Filter:
    project = os.fspath(options.project) if options.project else None
    if project and project not in settings.projects.aliases:
        if not os.path.isdir(os.path.expanduser(project)):
            raise RowenError(f"--project {project} is neither a folder nor a configured alias.")
        project = find_project(project, settings.projects)
    return Filter(
        named_roots(options.paths),
        project,
        clock.parse_moment(options.since) if options.since else None,
        settings.projects,
    )


def discover(register: Register, wanted: Filter) -> Discovery:
    with register.read() as db:
        known = load_transcripts(db)
    failures: list[str] = []
    roots = wanted.roots or [*usual_folders(), *_history_files(register)]
    found, passed_over = _find_transcripts(roots, known, failures)
    if not (wanted.may_be_empty or failures):
        _require_transcripts(wanted.roots, {*found, *known}, passed_over)
    unread = _find_unread(found, known, failures, wanted)
    return Discovery(found.keys(), _admitted(unread, wanted, register), failures, passed_over)


def discover_histories(register: Register, wanted: Filter, seen: Collection[str]) -> Discovery:
    """SpecStory's files in the projects that have become known since `seen` were found."""
    failures: list[str] = []
    paths = [] if wanted.roots else [one for one in _history_files(register) if one not in seen]
    found, _ = _find_transcripts(paths, {}, failures)
    if not found:
        return Discovery()
    with register.read() as db:
        unread = _find_unread(found, load_transcripts(db), failures, wanted)
    return Discovery(found.keys(), _admitted(unread, wanted, register), failures)


def _history_files(register: Register) -> list[str]:
    """Only SpecStory's own. Another agent's transcript that came with a clone would teach."""
    roots = real_folders(project_histories(register))
    return [path for root in roots for path in files_under(root, []) if specstory.claims(path)]


def project_histories(register: Register) -> list[str]:
    """Where SpecStory would keep the history of each project that the register knows."""
    with register.read() as db:
        folders = {one.directory for one in load_places(db) if os.path.isabs(one.directory)}
    return specstory.history_folders(
        one for folder in folders for one in (os.path.realpath(folder), str(root_of(folder)))
    )


def is_within(path: str, roots: Sequence[str]) -> bool:
    return any(path == root or path.startswith(os.path.join(root, "")) for root in roots)


def _find_transcripts(
    roots: Sequence[str], known: Mapping[str, Transcript], failures: list[str]
) -> tuple[dict[str, str], list[str]]:
    """The agent of each transcript under `roots`, by path, and the JSONL that no reader knows."""
    found, passed_over = {}, []
    for root in roots:
        for path in files_under(root, failures):
            if os.path.basename(path) == questions.LOG_NAME:
                # Only a harvest that names the goal harness's log takes it in.
                if path == root:
                    found[path] = claude.AGENT
            elif path in known and not _may_be_mistaken(known[path]):
                found[path] = known[path].agent
            elif reader := reader_for(path):
                if path.encode(errors="replace").decode() == path:
                    found[path] = reader.AGENT
                else:
                    failures.append(f"Cannot read {path!a}: its name is not UTF-8. Rename it.")
            elif may_be_transcript(path):
                passed_over.append(path)
    return found, passed_over


def _may_be_mistaken(transcript: Transcript) -> bool:
    """A file is taken for Claude Code's while it is empty, as every unknown one used to be."""
    return transcript.agent == claude.AGENT and not transcript.event_count


def _require_transcripts(
    roots: Sequence[str], paths: Collection[str], passed_over: Sequence[str]
) -> None:
    """`paths` are the transcripts on disk and those that the register has events from."""
    for root in roots:
        if not any(is_within(path, [root]) for path in paths):
            problem = "holds no transcript" if os.path.exists(root) else "does not exist"
            mend = f"{root} {problem}. Name a transcript, or a folder above some."
            inside = [path for path in passed_over if is_within(path, [root])]
            raise RowenError("\n".join([mend, *passed_over_warnings(inside)]))
    if not paths:
        looked = ", ".join(usual_folders())
        mend = f"Found no transcripts in {looked}. Name a folder, or try `rowen demo`."
        raise RowenError("\n".join([mend, *passed_over_warnings(passed_over)]))


def _find_unread(
    found: Mapping[str, str], known: Mapping[str, Transcript], failures: list[str], wanted: Filter
) -> list[Unread]:
    """In the order in which to read them. In a backfill, those set aside are among them."""
    new_ids = count(max((transcript.transcript_id for transcript in known.values()), default=0) + 1)
    agents = adapters()
    versions = {name: adapter.version() for name, adapter in agents.items()}
    found = {path: agent for path, agent in found.items() if agent in agents}
    unread = []
    for path in sorted(found, key=lambda path: (agents[found[path]].is_subagent(path), path)):
        try:
            stamp = agents[found[path]].stamp(path)
        except OSError as error:
            note_unreadable(failures, error)
            continue
        transcript = known.get(path) or Transcript(next(new_ids), path, found[path])
        if transcript.agent != found[path]:
            transcript = replace(transcript, agent=found[path], reader_state="{}")
        if transcript.agent == specstory.AGENT and path not in known:
            transcript.only_suggests = not wanted.roots
        elif transcript.only_suggests and wanted.roots:
            transcript = replace(transcript, only_suggests=False, stamp="")
        item = Unread(transcript, stamp, versions[transcript.agent])
        if item.stamp_text != transcript.stamp or (wanted.since and transcript.problem):
            unread.append(item)
    return unread


def _admitted(unread: list[Unread], wanted: Filter, register: Register) -> list[Unread]:
    """A subagent goes with its session, wherever it started. Parents come first in `unread`."""
    if not (unread and (wanted.project or wanted.config.exclude)):
        return unread
    with register.read() as db:
        directories, identities = by_session(db, "directory"), by_session(db, "identity")
    places = {id_: (directory, identities[id_]) for id_, directory in directories.items()}
    agents, identify = adapters(), cache(identify_folder)
    place_of, private = {}, set()
    for item in unread:
        path = item.transcript.path
        if first := first_place(agents[item.transcript.agent], path):
            session_id, own, remote = first
            identity = remote or seen_identity(register.home, session_id, own) or identify(own)
            place_of[path] = places.setdefault(session_id or path, (own, identity))
            if any(is_excluded(own, one, wanted.config) for one in (identity, identify(own))):
                private.add(path)
    joins = find_joins(places.values())

    def is_admitted(item: Unread) -> bool:
        path = item.transcript.path
        return path not in place_of or (
            path not in private and wanted.admits(*place_of[path], joins)
        )

    return list(filter(is_admitted, unread))


def first_place(adapter: Adapter, path: str) -> tuple[str, str, str] | None:
    """A transcript's session, folder and remote. None leaves it to be judged when it is stored."""
    try:
        if isinstance(adapter, FileAdapter):
            session_id, directory, remote = adapter.first_place(path)
            return session_id or "", directory, remote
        first = adapter.first_session(path)
    except Exception:
        return None  # Reading it will say what is wrong.
    return (first[0] or "", first[1], "") if first else None
