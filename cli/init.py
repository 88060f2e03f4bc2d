"""`rowen init`: harvest, offer a model, review the best suggestions, and set up each agent."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from rowen.agents.hooks_file import HooksFile
from rowen.agents.installed import INSTALLERS, found_agents, user_file
from rowen.agents.installer import END
from rowen.agents.server_file import NAME, ServerFile, server_file
from rowen.cli import news
from rowen.cli.harvest import harvest_showing_progress, model_sentence, price
from rowen.cli.options import add_dry_run, add_json
from rowen.cli.output import say, say_json, warn
from rowen.dialogue import Terminal, approves
from rowen.errors import RowenError, UsageError
from rowen.feed.setup import (
    Change,
    about_untold,
    deregistration,
    has_transcripts,
    installation,
    is_server_refused,
    models_change,
    note_server_wish,
    registration,
    removal,
    suggested_models,
)
from rowen.home import Home
from rowen.home.settings import AGENT_PROGRAMS, NO_MODEL, Models, check_spec, load_settings
from rowen.schemas.harvest import Estimate, Options, Summary

WITHOUT_A_TERMINAL = "Nothing was changed. Add --yes to go ahead without being asked."
ABOUT_THE_SERVER = (
    "An MCP server lets the agent search the project's history, and record a rule that you state.\n"
    "--no-mcp leaves it out."
)


def add_init(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="SPEC", help="the model for both tiers, or none")
    parser.add_argument(
        "--session-end",
        action=BooleanOptionalAction,
        help="whether to harvest in the background whenever a session ends",
    )
    parser.add_argument(
        "--mcp",
        action=BooleanOptionalAction,
        help="whether to have the MCP server (default: as last chosen, else yes)",
    )
    parser.add_argument("--no-hooks", action="store_true", help="only set the model")
    parser.add_argument(
        "--agent",
        action="append",
        choices=INSTALLERS,
        type=str.lower,
        metavar="NAME",
        help="only claude, codex, gemini or copilot; may be repeated (default: each that is found)",
    )
    parser.add_argument(
        "--settings",
        metavar="FILE",
        help="change only this file: Claude Code's settings, or those of the one --agent",
    )
    parser.add_argument("--undo", action="store_true", help="remove Rowen's hooks and MCP server")
    parser.add_argument("-y", "--yes", action="store_true", help="ask nothing, and call no model")
    add_dry_run(parser, "show the changes")
    add_json(parser)
    parser.set_defaults(run=_run_init)


def _run_init(arguments: Namespace) -> int:
    choices = (arguments.model, arguments.session_end, arguments.no_hooks)
    if arguments.undo and (any(choices) or arguments.mcp is not None):
        raise UsageError("--undo only removes the hooks and the server: run it by itself.")
    setup = Setup(arguments)
    # A file that cannot be read is reported before anything is harvested or paid for.
    setup.leave_out_unreadable()
    setup.find_servers()
    _diffs(setup.changes())
    if not arguments.undo:
        setup.learn()
        setup.name_untold()
    changes = [change for change in setup.changes() if change.diff()]
    diffs = _diffs(changes)
    is_applied = bool(diffs) and setup.approves_of(changes, diffs)
    if is_applied:
        setup.apply(changes)
    if is_applied or not (diffs or arguments.dry_run):
        setup.note_server_wishes()
    if arguments.json:
        say_json({"applied": is_applied, "changes": diffs, "harvest": setup.harvested})
    else:
        say(setup.last_words(bool(diffs), is_applied))
    if setup.failures:
        raise RowenError("\n".join(setup.failures))
    return 0


def _hooks_files(arguments: Namespace) -> list[HooksFile]:
    named = [INSTALLERS[name] for name in dict.fromkeys(arguments.agent or [])]
    if arguments.no_hooks:
        return []
    if arguments.settings:
        if len(named) > 1:
            raise UsageError("--settings is one agent's file: give at most one --agent with it.")
        [installer] = named or [INSTALLERS["claude"]]
        return [HooksFile(installer, Path(arguments.settings).expanduser())]
    return [user_file(installer) for installer in named or found_agents()]


def _diffs(changes: list[Change]) -> dict[str, str]:
    """Gemini's one file has two changes."""
    diffs: dict[str, list[str]] = {}
    for change in changes:
        if diff := change.diff():
            diffs.setdefault(str(change.path), []).append(diff)
    return {path: "\n".join(parts) for path, parts in diffs.items()}


class Setup:
    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.home = Home(arguments.home)
        self.files = _hooks_files(arguments)
        self.servers: list[ServerFile] = []
        """The lists of MCP servers that can be changed."""
        self.failures: list[str] = []
        """Why some agents' files were left out. The others go ahead."""
        self.show: Callable[[str], None] = warn if arguments.json else say
        self.is_asking = sys.stdin.isatty() and not arguments.yes
        named = arguments.model and check_spec(arguments.model)
        self.specs: Mapping[str, str] = dict.fromkeys(("fast", "strong"), named) if named else {}
        """The models that are to be written to the config."""
        self.harvested: Summary | None = None

    def leave_out_unreadable(self) -> None:
        for file in list(self.files):
            try:
                file.parse(file.read())
            except (RowenError, OSError) as error:
                self.files.remove(file)
                self.failures.append(str(error))
        if self.failures and not self.files:
            raise RowenError("\n".join(self.failures))

    def find_servers(self) -> None:
        for hooks in [] if self.arguments.settings else self.files:
            file = server_file(hooks.installer)
            try:
                self.server_change(file).diff()
            except (RowenError, OSError) as error:
                if not self.refuses_server(file):
                    self.failures.append(str(error))
                continue
            self.servers.append(file)
            if self.wants_server(file) and file.is_name_taken(file.read()):
                warn(f"{file.path} has a server of your own named {NAME}. It is left as it is.")

    def wants_server(self, file: ServerFile) -> bool:
        """The plugin has the server too."""
        hooks = user_file(file.installer)
        is_refused = self.arguments.undo or self.refuses_server(file)
        return not (is_refused or hooks.has_plugin_for(hooks.read()))

    def refuses_server(self, file: ServerFile) -> bool:
        wish = self.arguments.mcp
        return is_server_refused(self.home, file.installer.agent) if wish is None else not wish

    def note_server_wishes(self) -> None:
        if self.arguments.mcp is not None and not self.arguments.settings:
            for file in self.files:
                note_server_wish(self.home, file.installer.agent, self.arguments.mcp)

    def server_change(self, file: ServerFile) -> Change:
        return (registration if self.wants_server(file) else deregistration)(self.home, file)

    def learn(self) -> None:
        arguments = self.arguments
        is_guided = self.is_asking and not arguments.dry_run
        may_harvest = (is_guided or arguments.yes) and not (arguments.dry_run or arguments.no_hooks)
        if may_harvest and has_transcripts():
            self.show("Reading your sessions so far, with no model. Nothing leaves this machine.")
            self.harvest(Options(model=NO_MODEL, budget=0))
        elif may_harvest:
            self.show("There are no sessions to learn from yet. `rowen demo` shows an example.")
        suggested = {} if self.specs or self.has_model() else suggested_models(self.home)
        if is_guided:
            self.offer_model(suggested)
            if may_harvest and news.count_waiting(self.home).get("suggestion"):
                self.review()
        elif suggested:
            warn(
                f"No model is set. {_agent_of(suggested['fast'])} is installed, so "
                f"{_named(suggested)} could read your sessions. "
                "Name one with --model, or run `rowen init` at a terminal."
            )

    def name_untold(self) -> None:
        from rowen.register.store import Register
        from rowen.register.transcripts import load_transcripts

        agents = set()
        # SpecStory's files are in the projects, which only a harvest finds.
        if self.harvested:
            with Register(self.home).read() as db:
                agents = {one.agent for one in load_transcripts(db).values()}
        if self.files and (untold := about_untold(agents)):
            self.show(f"\n{untold}")

    def run(self, options: Options) -> Summary | None:
        """None if the harvest could not run, which is no reason to go without the hooks."""
        try:
            return harvest_showing_progress(replace(options, home=self.home.path))
        except RowenError as error:
            warn(f"The harvest stopped: {error}")
            return None

    def harvest(self, options: Options) -> None:
        # The first report lists all the advice, since a newcomer has seen none of it.
        before = news.told_now(self.home) if self.harvested else {}
        if summary := self.run(options):
            self.harvested = summary
            if summary.model:
                self.show(model_sentence(summary))
            self.show(news.found(self.home, before, news.told_now(self.home)))

    def models(self) -> Models:
        return load_settings(self.home, self.arguments.model).models

    def has_model(self) -> bool:
        return load_settings(self.home, self.specs.get("fast"), budget=0).models.fast != NO_MODEL

    def offer_model(self, suggested: Mapping[str, str]) -> None:
        """A model costs money, so it is called only after a person has seen the price."""
        models = replace(self.models(), **suggested)
        if models.fast == NO_MODEL:
            if self.harvested and not self.specs:
                self.show("\nA model learns far more. `rowen init --model SPEC` prices one first.")
            return
        options = Options(model=models.fast, strong_model=models.strong)
        estimate = None
        if self.harvested:
            self.show("\nChecking what a model would have to read. None is called for that.")
            dry = self.run(replace(options, dry_run=True))
            estimate = dry.estimate if dry and dry.estimate and dry.estimate.input_tokens else None
        if not (estimate or suggested):
            return
        self.show(offer(models, estimate, is_suggested=bool(suggested)))
        if approves(Terminal(WITHOUT_A_TERMINAL), "Use them?" if suggested else "Read it now?"):
            self.specs = suggested or self.specs
            if estimate:
                self.harvest(options)

    def review(self) -> None:
        from rowen.debrief.walk import review_suggestions
        from rowen.register.store import Register

        self.show("\nThe best suggestions follow. What you accept is told; q goes on to the hooks.")
        if done := review_suggestions(Register(self.home), Terminal(WITHOUT_A_TERMINAL)):
            figures = ", ".join(f"{number} {decision}" for decision, number in done.items())
            self.show(f"Suggestions: {figures}. `rowen undo` takes a decision back.")

    def changes(self) -> list[Change]:
        # The server goes in last and comes out first: it may share the hooks' file or folder.
        servers = [self.server_change(file) for file in self.servers]
        if self.arguments.undo:
            return servers + [removal(self.home, file) for file in self.files]
        models = [models_change(self.home, self.specs)] if self.specs else []
        hooks = [
            installation(self.home, file, self.wants_automatic_harvest(file)) for file in self.files
        ]
        return models + hooks + servers

    def wants_automatic_harvest(self, file: HooksFile) -> bool | None:
        """None leaves it as it is: unasked, nothing may start to spend, or undo an earlier no."""
        if self.arguments.session_end is not None:
            return bool(self.arguments.session_end)
        if self.is_asking:
            return True
        set_up = [one for one in self.files if one.has_hook(one.read())]
        was_refused = set_up and not any(one.has_hook(one.read(), END) for one in set_up)
        return None if self.has_model() or file in set_up or was_refused else True

    def will_harvest(self, file: HooksFile) -> bool:
        wish = self.wants_automatic_harvest(file)
        return file.has_hook(file.read(), END) if wish is None else wish

    def apply(self, changes: list[Change]) -> None:
        last_steps = {}
        if not self.arguments.undo:
            self.home.create()
            last_steps = {file.path: file.installer.last_step for file in self.files}
        failed = []
        for change in changes:
            try:
                change.apply()
            except (RowenError, OSError) as error:
                failed.append(f"{change.path} could not be changed: {error}")
                continue
            if step := last_steps.get(change.path):
                self.show(step)
        self.failures += failed
        if len(failed) == len(changes):
            raise RowenError("\n".join(self.failures))

    def approves_of(self, changes: list[Change], diffs: Mapping[str, str]) -> bool:
        if not (self.is_asking or self.arguments.yes or self.arguments.dry_run):
            raise RowenError(
                f"This needs a person at a terminal. {WITHOUT_A_TERMINAL}\n"
                f"--dry-run shows what would change in {', '.join(diffs)}."
            )
        subjects = [change.subject for change in changes]
        changing = [file for file in self.files if file in subjects]
        if changing and not self.arguments.undo:
            self.show(f"\n{self.about_hooks(changing)}\n")
        if any(file in subjects and self.wants_server(file) for file in self.servers):
            self.show(f"{ABOUT_THE_SERVER}\n")
        if any(subjects):
            self.show("Only Rowen's entries are shown. The rest of each file stays as it is.\n")
        self.show("\n\n".join(diffs.values()) + "\n")
        if self.arguments.dry_run:
            return False
        return self.arguments.yes or approves(Terminal(WITHOUT_A_TERMINAL), "Make these changes?")

    def about_hooks(self, files: list[HooksFile]) -> str:
        start = (
            f"Hooks for {', '.join(file.installer.title for file in files)}.\n"
            "They give each session its project's advice, and a known fix after an error.\n"
            "They also apply any guard that you turn on."
        )
        if not any(map(self.will_harvest, files)):
            return f"{start}\nWith --session-end, another harvests each session as it ends."
        cap = price(self.models().budget_usd)
        cost = f"with the model, for at most {cap} each time" if self.has_model() else "at no cost"
        return f"{start}\nAnother harvests each session as it ends, {cost}."

    def last_words(self, had_changes: bool, is_applied: bool) -> str:
        if had_changes and not is_applied:
            kept = "No settings were changed. What was learnt is kept."
            return kept if self.harvested else "Nothing was changed."
        if self.failures:
            return "The rest is done." if is_applied else "The rest needs no change."
        if self.arguments.undo and is_applied:
            where = self.home.path
            return f"Rowen is out of your agents. Its settings and register are still in {where}."
        result = "Done." if is_applied else "There is nothing to change."
        if self.arguments.undo or self.arguments.no_hooks or self.arguments.dry_run:
            return result
        return f"{result}\n{news.next_step(self.home, is_set_up=True)}"


def offer(models: Models, estimate: Estimate | None, is_suggested: bool) -> str:
    names = _named({"fast": models.fast, "strong": models.strong})
    lines = ["A model finds the lessons that you taught in passing, and words them better."]
    if is_suggested:
        agent = _agent_of(models.fast)
        lines.append(f"{agent} is installed, so Rowen can use its models, on your account.")
    lines.append(f"Parts of your sessions, with secrets redacted, would be sent to {names}.")
    if estimate:
        alias = f", priced as {estimate.priced_as}" if estimate.priced_as else ""
        lines.append(
            f"Your history is about {estimate.input_tokens:,} tokens to read "
            f"({price(estimate.cost_usd)}{alias}), and sorting what is found comes on top."
        )
    cap = estimate.passes_cap if estimate and estimate.passes_cap else price(models.budget_usd)
    lines.append(f"A run stops at its cap of {cap}, and the next one carries on.")
    return "\n".join(lines)


def _agent_of(spec: str) -> str:
    return AGENT_PROGRAMS[spec.partition(":")[0]]


def _named(specs: Mapping[str, str]) -> str:
    return " and ".join(dict.fromkeys(specs.values()))
