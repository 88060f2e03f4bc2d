"""Makes `home.tar.gz` and `home.json`: a home as c855f1a wrote it, and what c855f1a read from it.

Run it from a checkout of c855f1a, with that checkout's Python and an empty HOME:

    PYTHONPATH=. python PATH/TO/make_home.py
"""

import io
import json
import os
import shutil
import tarfile
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from rowen.cli.main import main
from tests.support.harvesting import noticing, script
from tests.support.model import ScriptedModel
from tests.support.transcripts import Transcript

HERE = Path(__file__).parent
ROOT = Path("/tmp/rowen-c855f1a")
HOME, LOGS = ROOT / "home", ROOT / "transcripts"
PROMOTED = "Never edit the lock file by hand."
AUTOMATIC = "No, always run the migrations before the tests."
REVIEWED = "The billing module has a helper for rounding"
CONFIG = """[models]
budget_usd = 1.5

[projects]
exclude = ["/srv/private/*"]

[projects.aliases]
shop = ["/srv/shop"]

[privacy]
private_tokens = ["moon-shot"]

[feed]
tokens = 600
"""


def rowen(*arguments, home=HOME, stdin=""):
    stream = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    with redirect_stdout(io.StringIO()) as out, patch("sys.stdin", stream):
        assert main([*map(str, arguments), "--home", str(home)]) == 0, out.getvalue()
    return json.loads(out.getvalue())


def session(name, day, *turns, missing=(), folder=LOGS):
    transcript = Transcript(folder, name, start=f"2026-03-{day:02}T10:00:00")
    transcript.prompt(f"Work on ticket {day}.").reply("I have made a start.")
    for program in missing:
        transcript.missing_program(program)
    for turn in turns:
        transcript.prompt(turn).reply("Understood.")
    # Whole seconds, which is all that an archive is sure to keep.
    os.utime(transcript.path, (1_773_000_000, 1_773_000_000))


def find(words, home=HOME):
    findings = rowen("list", "--status", "all", "--json", home=home)
    [found] = [one["id"] for one in findings if words in one["title"] + one["how_to_apply"]]
    return found


def start_session(name):
    message = json.dumps({"session_id": name, "cwd": "/srv/shop", "source": "startup"})
    return rowen("hook", "session-start", stdin=message)


def import_from_a_colleague():
    other = ROOT / "colleague"
    for day in (1, 2):
        session(f"other-{day}", day, "Never push straight to the release branch.", folder=other)
    rowen("harvest", other / "projects", "--json", home=other / "home")
    imported = find("release branch", other / "home")
    rowen("promote", imported, "--json", home=other / "home")
    export = ["export", "--reviewed", "--out", str(ROOT / "team.md"), "--home", str(other / "home")]
    assert main(export) == 0
    rowen("import", ROOT / "team.md", "--project", "shop", "--json")
    return find("release branch")


def fill_home(model):
    """Returns each finding's id, by the part that it plays."""
    HOME.mkdir(parents=True)
    (HOME / "config.toml").write_text(CONFIG)
    session("first", 2, REVIEWED)
    rowen("harvest", LOGS, "--model", model.spec, "--json")
    for day in (3, 4, 5):
        session(f"day-{day}", day, PROMOTED, AUTOMATIC, missing=("pnpm", "terraform"))
    rowen("harvest", LOGS, "--json")
    ids = {
        "reviewed": find(REVIEWED),
        "automatic": find("migrations"),
        "promoted": find("lock file"),
        "closed": find("pnpm"),
        "misfiled": find("terraform"),
        "imported": import_from_a_colleague(),
    }
    rowen("promote", ids["promoted"], "--reason", "It broke the build twice.", "--json")
    rowen("close", ids["closed"], "--reason", "It is installed now.", "--json")
    rowen("misfile", ids["misfiled"], "--reason", "That was only a probe.", "--json")
    start_session("told")
    session("told", 6)
    rowen("harvest", LOGS, "--json")
    return ids


def read_home():
    findings = rowen("list", "--status", "all", "--json")
    names = json.loads((HERE / "surface.json").read_text())["sql"]
    selects = {name: ", ".join(f'"{one}"' for one in columns) for name, columns in names.items()}
    # Not in the manual, but it is the only record of what agents were told.
    selects["deliveries"] = "*"
    return {
        "list": findings,
        "show": {one["id"]: rowen("show", one["id"], "--json") for one in findings},
        "sql": {
            name: rowen("sql", f'SELECT {columns} FROM "{name}" ORDER BY ALL', "--json")
            for name, columns in selects.items()
        },
        # This also leaves a delivery log that no harvest has taken in.
        "hook": start_session("waiting"),
    }


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    ROOT.mkdir()
    try:
        with ScriptedModel() as model:
            model.script = script(noticing(REVIEWED))
            os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY="unused")
            recorded = {"root": str(ROOT), "ids": fill_home(model), **read_home()}
        (HERE / "home.json").write_text(json.dumps(recorded, indent=1) + "\n")
        with tarfile.open(HERE / "home.tar.gz", "w:gz") as archive:
            for folder in (HOME, LOGS):
                archive.add(folder, folder.name, filter=without_owner)
    finally:
        shutil.rmtree(ROOT)
