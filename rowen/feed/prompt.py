"""The prompt hook: keeping the rules that a person states, for after a compaction."""

from rowen.agents.claude.text import SLASH_COMMAND, typed_words
from rowen.agents.message import Message
from rowen.feed.folders import Folder
from rowen.feed.start import said_earlier
from rowen.feed.state import SessionState
from rowen.home import Home
from rowen.text.rules import stated_rule, stated_rules
from rowen.text.sentences import own_sentences


def hear_prompt(home: Home, message: Message, folder: Folder) -> str:
    """Keep the prompt's rules. Returns what the agent is told with the prompt."""
    words = "" if message.is_from_subagent else typed_words(message.text("prompt"))
    if not words:
        return ""
    state = SessionState(home, message.session_id)
    state.take("sent-back")  # The person may have cut short the turn that a reminder began.
    # An agent that does not say when it has compacted is reminded with every later prompt.
    is_due = not message.announces_compaction
    reminder = said_earlier(home, message.session_id, folder, ()) if is_due else ""
    state.add("rules", [{"project": folder.project, "line": line} for line in rules_in(words)])
    return "\n".join([*state.take("unsaid"), *filter(None, [reminder])])


def rules_in(words: str) -> list[str]:
    """The lasting rules that a person's words state, with no secret in them."""
    if command := SLASH_COMMAND.match(words):
        words = words[command.end() :]
    if not stated_rule(words, own_sentences(words)):
        return []
    # Loading the scanner takes longer than all the rest, and few prompts state a rule.
    from rowen.privacy.secrets import redact

    # A secret may be known only by the words around it, which the rule's line leaves out.
    words = redact(words)
    return list(dict.fromkeys(rule.line for rule in stated_rules(words, own_sentences(words))))
