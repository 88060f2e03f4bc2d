"""What a hook adds to a tool call, with 50 guards on: `python -m benchmarks.hooks`.

The commands take turns, so that a busy machine slows them alike. Times are processor time.
"""

import json
import resource
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from statistics import median

from rowen.feed.command import hook_command
from rowen.guards.language import compiled, read_guards
from rowen.home import Home

RUNS = 31
PLUGIN_SCRIPT = Path(__file__).parents[1] / "plugins/rowen/hooks/pre-tool.sh"
PROGRAMS = ("git", "npm", "docker", "kubectl", "gh", "cargo", "uv", "make", "terraform", "helm")
GUARDS = """
[[guard]]
id = "{0}-push"
call = ['run ^{0} push\\b(?!.* --dry-run)']
then = "block"
say = "Leave pushing to the release job."
[[guard]]
id = "{0}-commit"
call = ['run ^{0} (commit|publish)\\b']
unless = ['run ^pytest\\b']
say = "Run the tests first."
[[guard]]
id = "{0}-lock"
call = ["edit **/{0}.lock"]
then = "block"
say = "The lock file is generated."
[[guard]]
id = "{0}-todo"
call = ["edit {0}/**/*.ts"]
text = 'TODO|FIXME'
say = "Open an issue instead."
[[guard]]
id = "{0}-docs"
after = ["edit deploy/{0}/**"]
unless = ["edit docs/**"]
say = "Check whether the docs need this change."
"""


def cpu_seconds(command, message):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    # Agents run a hook through a shell, so every command here has one.
    done = subprocess.run(command, shell=True, input=message, capture_output=True, check=True)
    assert not done.stderr, done.stderr
    return used() - before


def cases(folder):
    home = Home(folder / "home")
    home.feed.mkdir(parents=True)
    guards = read_guards("".join(map(GUARDS.format, PROGRAMS)))
    home.guards.write_text(json.dumps({"*": [compiled(guard) for guard in guards]}))
    # Installed packages can slow Python's start, which would flatter the hook.
    venv.create(folder / "bare", symlinks=True)

    def message(**fields):
        return json.dumps({"session_id": "s", "cwd": str(folder), **fields}).encode()

    def shell(line):
        return message(tool_name="Bash", tool_input={"command": line})

    def hook(event):
        return hook_command(home, event, "claude")

    unmatched = shell("cd src && git status --short | head -20")
    edit = {"file_path": f"{folder}/src/cart.py", "old_string": "a", "new_string": "b = 1\n" * 300}
    places = (home.path, sysconfig.get_path("scripts"), PLUGIN_SCRIPT)
    plugin = "ROWEN_HOME={} PATH={}:$PATH sh {}".format(*(shlex.quote(str(one)) for one in places))
    return {
        "python -c pass, nothing installed": (f"{folder}/bare/bin/python -c pass", b""),
        "python -c pass": (shlex.join([sys.executable, "-c", "pass"]), b""),
        "A command that no guard matches": (hook("pre-tool"), unmatched),
        "An edit that none matches": (hook("pre-tool"), message(tool_name="Edit", tool_input=edit)),
        "After a call that worked": (hook("post-tool"), unmatched),
        "The first, through the plugin": (plugin, unmatched),
        "A command that is blocked": (hook("pre-tool"), shell("git push")),
        "A stop": (hook("stop"), message()),
        "A prompt": (hook("prompt"), message(prompt="Add a total to the cart page.")),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        timed = cases(Path(folder))
        rounds = [[cpu_seconds(*case) for case in timed.values()] for _ in range(RUNS)]
    medians = [median(times) for times in zip(*rounds, strict=True)]
    bare, usual, *_ = medians
    for name, seconds in zip(timed, medians, strict=True):
        print(f"{name:<36}{seconds * 1000:6.1f} ms{seconds / usual:6.2f}×{seconds / bare:6.2f}×")


if __name__ == "__main__":
    main()
