"""Joining projects on a person's word: an alias in the settings, and the history moved at once."""

from collections.abc import Sequence

import tomlkit

from rowen.errors import RowenError
from rowen.feed.setup import spelling
from rowen.files import edits
from rowen.findings.grouping import group_by_cause
from rowen.findings.lifecycle import PERSON
from rowen.findings.moving import due_moves, move
from rowen.findings.publishing import changing_findings
from rowen.home.locks import hold
from rowen.home.settings import read_config
from rowen.register.sessions import load_places
from rowen.register.store import Register

HARVEST_WAIT_SECONDS = 10


def join_projects(register: Register, projects: Sequence[str]) -> None:
    """The first keeps its name. Joining again changes nothing."""
    home = register.home
    with hold(home, "harvest", HARVEST_WAIT_SECONDS):
        _check(register, projects)
        edits.edit(home.config, lambda text: edits.changed_lines(text, _with_alias(text, projects)))
        with changing_findings(register, PERSON) as findings:
            if moves := due_moves(findings.db, read_config(home).projects):
                move(findings, moves)
                group_by_cause(findings)


def _check(register: Register, projects: Sequence[str]) -> None:
    with register.read() as db:
        places = load_places(db)
    known = {*read_config(register.home).projects.aliases, *(place.project for place in places)}
    for project in projects:
        if project not in known:
            raise RowenError(f"The register has no project called {project}. Nothing was joined.")


def _with_alias(text: str, projects: Sequence[str]) -> str:
    document = tomlkit.parse(text)
    section = document.setdefault(spelling(document, "projects"), tomlkit.table(True))
    aliases = section.setdefault(spelling(section, "aliases"), {})
    patterns = [one for name in projects for one in aliases.get(name, [f"={name}"])]
    for name in projects[1:]:
        aliases.pop(name, None)
    aliases[projects[0]] = list(dict.fromkeys(map(str, patterns)))
    return tomlkit.dumps(document)
