"""What each hook does. Each imports only what it needs, since the agent is waiting."""

import json

from rowen.agents.message import Answer, Message
from rowen.feed.folders import Folder, folder_at
from rowen.guards.calls import typed_skill
from rowen.home import Home


def print_answer(home_folder: str, message: Message) -> None:
    home = Home(home_folder)
    if message.event == "session-end":
        _end_session(home, message)
    elif home.path.exists() or _is_new_to_team(home, message):
        folder = folder_at(home, message.first_directory)
        if folder.project and (answer := ANSWERS[message.event](home, message, folder)):
            print(json.dumps(answer), flush=True)


def _is_new_to_team(home: Home, message: Message) -> bool:
    """Someone who has never run Rowen is told the repository's rules too, and so gets a home."""
    from rowen.feed.team import has_team_file

    if is_new := message.event == "session-start" and has_team_file(message.first_directory):
        home.create()
    return is_new


def _start_session(home: Home, message: Message, folder: Folder) -> Answer | None:
    from rowen.feed.start import for_session
    from rowen.feed.state import SessionState, prune

    if message.source == "startup":
        prune(home)
    text = for_session(home, message, folder)
    if text and not message.hears_at_start:
        SessionState(home, message.session_id).add("unsaid", [text])
        return None
    return message.with_context(text) if text else None


def _start_subagent(home: Home, message: Message, folder: Folder) -> Answer | None:
    from rowen.feed.start import for_subagent

    text = for_subagent(home, message, folder)
    return message.with_briefing(text) if text else None


def _hear_prompt(home: Home, message: Message, folder: Folder) -> Answer | None:
    from rowen.feed.moments import Moment
    from rowen.feed.prompt import hear_prompt

    # A skill that the person types meets a guard's condition, as one that the agent starts does.
    if skill := typed_skill(message.text("prompt")):
        Moment(home, message, folder).follow(skill)
    text = hear_prompt(home, message, folder)
    return message.with_context(text) if text else None


def _before_call(home: Home, message: Message, folder: Folder) -> Answer | None:
    from rowen.feed.moments import Moment

    answer = Moment(home, message, folder).before_call()
    if not answer and message.starts_subagent:
        return _start_subagent(home, message, folder)
    return answer


def _after_call(home: Home, message: Message, folder: Folder) -> Answer | None:
    from rowen.feed.moments import Moment

    return Moment(home, message, folder).after_call()


def _stop(home: Home, message: Message, folder: Folder) -> Answer | None:
    from rowen.feed.moments import Moment

    # Copilot asks at a subagent's end too, and drops the answer. The session's own stop follows.
    return None if message.is_from_subagent else Moment(home, message, folder).at_stop()


def _end_session(home: Home, message: Message) -> None:
    from rowen.feed.end import harvest_in_background
    from rowen.projects.workspaces import is_managed

    # The goal harness harvests its own sessions.
    folders = (message.cwd, message.first_directory)
    if not any(is_managed(message.session_id, folder) for folder in folders):
        harvest_in_background(home, message.transcript)


ANSWERS = {
    "session-start": _start_session,
    "subagent-start": _start_subagent,
    "prompt": _hear_prompt,
    "pre-tool": _before_call,
    "post-tool": _after_call,
    "stop": _stop,
}
