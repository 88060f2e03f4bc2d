"""Asking Codex which hooks its user has trusted. Rowen never trusts one for them."""

import json
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

from rowen.errors import RowenError

PATIENCE_SECONDS = 20
# These would have Codex go online. They are off for this one question.
NOT_NEEDED = ("analytics.enabled", "features.plugins", "features.apps")
TRUSTED = ("trusted", "managed")


def commands_that_run(program: str) -> set[str]:
    """Those of the hooks that are trusted and turned on, as `codex app-server` lists them."""
    with subprocess.Popen(
        [program, "app-server", *(f"--config={setting}=false" for setting in NOT_NEEDED)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as server:
        assert server.stdin and server.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, _end, [server.pid])
        watchdog.start()
        try:
            return {
                hook.get("command")
                for folder in _list_hooks(server.stdin, server.stdout)["data"]
                for hook in folder["hooks"]
                if hook["trustStatus"] in TRUSTED and hook.get("enabled", True)
            }
        except (OSError, ValueError, KeyError) as error:
            raise RowenError(f"`codex app-server` did not list its hooks ({error}).") from None
        finally:
            # The end of its input lets it shut down tidily, and the watchdog bounds the wait.
            server.communicate()
            watchdog.cancel()


def _list_hooks(requests: IO[bytes], answers: IO[bytes]) -> Any:
    def send(**message: object) -> None:
        requests.write(json.dumps(message).encode() + b"\n")
        requests.flush()

    def ask(method: str, **params: object) -> Any:
        send(id=method, method=method, params=params)
        for answer in map(json.loads, answers):
            if answer.get("id") == method:
                if "error" in answer:
                    raise ValueError(answer["error"]["message"])
                return answer["result"]
        raise ValueError("it gave no answer")

    ask("initialize", clientInfo={"name": "rowen", "version": "1"})
    send(method="initialized")
    return ask("hooks/list", cwds=[str(Path.cwd())])


def _end(process_id: int) -> None:
    """From npm, `codex` is a launcher, whose child would hold the pipes open."""
    with suppress(psutil.Error):
        launcher = psutil.Process(process_id)
        for process in (*launcher.children(recursive=True), launcher):
            process.kill()
