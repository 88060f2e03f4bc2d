"""The agents' real clients, each pointed at a loopback stand-in, with telemetry and updates off.

Each knows its own tools, so one script serves them all:

    with Codex(user_home, project) as client:
        requests = client.session("Build it.", client.shell("make"), "It is built.")
"""

import json
import os
import shutil
import subprocess
import sysconfig
import time
from contextlib import contextmanager

import pexpect
import pytest

from tests.support.anthropic import ScriptedAnthropic, ToolUse
from tests.support.services import ScriptedChat, ScriptedGemini, ScriptedResponses

PATIENCE_SECONDS = 180


class Client:
    """A client whose user has the home folder `user_home`, and works in `project`."""

    subagent_reply = "The task is done."

    def __init__(self, user_home, project):
        if not shutil.which(self.name):
            pytest.skip(f"needs {self.name} on PATH: run .ci/install {self.name}")
        self.user_home, self.project = user_home, project
        self.folder = user_home / f".{self.name}"
        self.folder.mkdir(exist_ok=True)
        self.service = self.service_type()
        self.service.script = lambda asked: "Done."
        self.configure()

    def __enter__(self):
        self.service.__enter__()
        return self

    def __exit__(self, *_):
        self.service.__exit__()

    def configure(self):
        """Write the settings that no variable can give."""

    def variables(self):
        return {}

    def trust_hooks(self):
        """Do what a person must before new hooks run."""

    @property
    def environment(self):
        path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
        return os.environ | {"HOME": str(self.user_home), "PATH": path} | self.variables()

    def run(self, *arguments):
        done = subprocess.run(
            [self.name, *map(str, arguments)],
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def session(self, prompt, *replies, delegated=()):
        """Run a headless session, and return the requests that the model got.

        The model gives `replies` in turn, and then "Done." A request without the prompt is a
        subagent's, which makes the `delegated` calls and then ends its task.
        """
        own, subagents = iter(replies), iter(delegated)
        self.service.requests = []
        self.service.script = lambda asked: (
            next(own, "Done.") if prompt in asked.text else next(subagents, self.subagent_reply)
        )
        self.run(*self.headless, prompt)
        return self.service.requests

    @contextmanager
    def typing(self, arguments, ready):
        """An interactive session. Gives `say(words, shown)`, which types and waits for `shown`."""
        options = {"cwd": self.project, "env": self.environment | {"TERM": "xterm"}}
        options |= {"encoding": "utf-8", "timeout": PATIENCE_SECONDS}
        with pexpect.spawn(self.name, list(arguments), **options) as tty:

            def say(words, shown):
                tty.send(self.pasted(words))
                # An Enter that comes together with the words is taken for part of a paste.
                tty.expect_exact(words.split()[-1].lstrip("/"))
                tty.send("\r")
                tty.expect_exact(shown)

            tty.expect_exact(ready)
            yield say
            say("/exit", pexpect.EOF)

    def pasted(self, words):
        return words


class Claude(Client):
    name = "claude"
    service_type = ScriptedAnthropic
    allowed = ("--allowed-tools", "Bash,Write,mcp__rowen", "--permission-mode", "default")
    # A headless session starts no MCP server, not even a plugin's.
    headless = (*allowed, "--strict-mcp-config", "-p")

    def variables(self):
        return self.service.environment

    def shell(self, command):
        return ToolUse("Bash", {"command": command})

    def write(self, name, text):
        return ToolUse("Write", {"file_path": str(self.project / name), "content": text})

    def delegate(self, task):
        kind = {"subagent_type": "general-purpose", "run_in_background": False}
        return [ToolUse("Agent", {"description": "A task", "prompt": task, **kind})]

    def ask_rowen(self, tool, **arguments):
        return ToolUse(f"mcp__rowen__{tool}", arguments)

    def answer_first_questions(self):
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.variables()["ANTHROPIC_API_KEY"]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        state = self.user_home / ".claude.json"
        before = json.loads(state.read_text()) if state.exists() else {}
        state.write_text(json.dumps(before | answered))

    def terminal(self):
        self.answer_first_questions()
        return self.typing(self.allowed, ready="❯")


class Codex(Client):
    """With its default model, which calls most tools from JavaScript."""

    name = "codex"
    service_type = ScriptedResponses
    headless = ("exec", "--skip-git-repo-check", "--sandbox", "workspace-write")

    def configure(self):
        (self.folder / "config.toml").write_text(f"""\
model_provider = "scripted"
model_providers.scripted = {{name = "Scripted", base_url = "{self.service.url}"}}
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
features = {{plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false}}
""")

    def call(self, tool, argument):
        return ToolUse("functions.exec", f"text(await tools.{tool}({json.dumps(argument)}))")

    def shell(self, command):
        return self.call("exec_command", {"cmd": command, "login": False})

    def write(self, name, text):
        patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch"
        return self.call("apply_patch", patch)

    def delegate(self, task):
        spawn = {"task_name": "worker", "message": task, "fork_turns": "none"}
        wait = {"timeout_ms": PATIENCE_SECONDS * 1000}
        return [
            ToolUse("collaboration.spawn_agent", spawn),
            ToolUse("collaboration.wait_agent", wait),
        ]

    def ask_rowen(self, tool, **arguments):
        return self.call(f"mcp__rowen__{tool}", arguments)

    def terminal(self):
        with (self.folder / "config.toml").open("a") as config:
            config.write(f'[projects."{self.project}"]\ntrust_level = "trusted"\n')
            config.write('[mcp_servers.rowen.tools.record]\napproval_mode = "approve"\n')
        # On a busy machine, Codex would otherwise go on without a server that is still starting.
        waits = ("required=true", "startup_timeout_sec=120")
        options = [f"--config=mcp_servers.rowen.{setting}" for setting in waits]
        return self.typing(["--no-alt-screen", *options], ready="›")

    def pasted(self, words):
        """Codex takes fast keys for a paste that goes on, unless the terminal marks its end."""
        return f"\x1b[200~{words}\x1b[201~"

    def trust_hooks(self):
        """Store what `/hooks` stores when a person approves them all."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([self.name, "app-server"], env=self.environment, **pipes) as server:

            def ask(method, **params):
                request = {"id": method, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                replies = map(json.loads, server.stdout)
                return next(reply for reply in replies if reply.get("id") == method)["result"]

            ask("initialize", clientInfo={"name": "tests", "version": "1"})
            [listed] = ask("hooks/list", cwds=[str(self.project)])["data"]
            server.terminate()
        with (self.folder / "config.toml").open("a") as config:
            for hook in listed["hooks"]:
                config.write(f'[hooks.state."{hook["key"]}"]\n')
                config.write(f'trusted_hash = "{hook["currentHash"]}"\n')


class Gemini(Client):
    name = "gemini"
    service_type = ScriptedGemini
    headless = ("--model", "gemini-2.5-pro", "--approval-mode", "yolo", "-p")
    subagent_reply = ToolUse("complete_task", {"result": {"response": Client.subagent_reply}})

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (self.folder / "settings.json").write_text(json.dumps(settings, indent=2))

    def variables(self):
        return {
            "GEMINI_API_KEY": "unused",
            "GOOGLE_GEMINI_BASE_URL": self.service.url.removesuffix("/v1"),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def shell(self, command):
        return ToolUse("run_shell_command", {"command": command})

    def write(self, name, text):
        return ToolUse("write_file", {"file_path": name, "content": text})

    def delegate(self, task):
        return [ToolUse("invoke_agent", {"agent_name": "generalist", "prompt": task})]


class Copilot(Client):
    name = "copilot"
    service_type = ScriptedChat
    headless = ("--allow-all-tools", "-p")

    def variables(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": self.service.url,
            "COPILOT_MODEL": "gpt-4.1",
        }

    def shell(self, command):
        return ToolUse("bash", {"command": command, "description": "Run a command"})

    def write(self, name, text):
        return ToolUse("create", {"path": str(self.project / name), "file_text": text})

    def delegate(self, task):
        kind = {"agent_type": "general-purpose", "name": "worker", "mode": "sync"}
        return [ToolUse("task", {"description": "A task", "prompt": task, **kind})]

    def ask_rowen(self, tool, **arguments):
        return ToolUse(f"rowen-{tool}", arguments)

    @contextmanager
    def terminal(self, prompt):
        """An interactive session that opens with a prompt. Gives `say(words, until)`.

        Copilot redraws only the cells that change, so `until` is a test, and not text on screen.
        """
        (self.folder / "config.json").write_text(
            json.dumps({"trustedFolders": [str(self.project)]})
        )
        options = {"cwd": self.project, "env": self.environment | {"TERM": "xterm"}}
        with pexpect.spawn(self.name, ["--allow-all-tools", "-i", prompt], **options) as tty:

            def say(words, until):
                if words:
                    tty.send(f"\x1b[200~{words}\x1b[201~")
                deadline = time.monotonic() + PATIENCE_SECONDS
                while not until():
                    assert time.monotonic() < deadline, tty.before
                    tty.expect([pexpect.TIMEOUT, pexpect.EOF], timeout=0.5)
                    if words and tty.isalive():
                        tty.send("\r")  # One that comes too soon is lost, and a spare does nothing.

            tty.ptyproc.delayafterterminate = 1
            yield say
            say("/exit", lambda: not tty.isalive())


class Pi(Client):
    """Rowen reads its sessions, and has no hooks for it."""

    name = "pi"
    service_type = ScriptedChat
    headless = ("--model", "scripted/any", "-p")

    def configure(self):
        provider = {"baseUrl": self.service.url, "api": "openai-completions", "apiKey": "unused"}
        models = {"providers": {"scripted": provider | {"models": [{"id": "any"}]}}}
        (self.folder / "agent").mkdir()
        (self.folder / "agent" / "models.json").write_text(json.dumps(models))

    def variables(self):
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def shell(self, command):
        return ToolUse("bash", {"command": command})


CLIENTS = (Claude, Codex, Gemini, Copilot)
