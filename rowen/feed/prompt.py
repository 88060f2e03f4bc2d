"""The prompt hook: keeping the rules that a person states, for after a compaction."""

from rowen.agents.claude.text import SLASH_COMMAND, typed_words
from rowen.agents.message import Message
from rowen.feed.folders import Folder
from rowen.feed.start import said_earlier
from rowen.feed.state import SessionState
from rowen.home import Home
from rowen.text.rules import stated_rule
from rowen.text.sentences import own_sentences


def hear_prompt(home: Home, message: Message, folder: Folder) -> str:
    """Keep the prompt's rule, if it has one. Returns what the agent is told with the prompt."""
    words = "" if message.is_subagents else typed_words(message.text("prompt"))
    if not words:
        return ""
    state = SessionState(home, message.session_id)
    state.take("sent-back")  # The person may have cut short the turn that a reminder began.
    # An agent that does not say when it has compacted is reminded with every later prompt.
    is_due = not message.announces_compaction
    reminder = said_earlier(home, message.session_id, folder, ()) if is_due else ""
    if line := rule_in(words):
        state.add("rules", [{"project": folder.project, "line": line}])
    return "\n".join([*state.take("unsaid"), *filter(None, [reminder])])


def rule_in(words: str) -> str | None:
    """The lasting rule that a person's words state, with no secret in it."""
    if command := SLASH_COMMAND.match(words):
        words = words[command.end() :]
    if not stated_rule(words, own_sentences(words)):
        return None
    # Loading the scanner takes longer than all the rest, and few prompts state a rule.
    from rowen.privacy.secrets import redact

    # A secret may be known only by the words around it, which the rule's line leaves out.
    words = redact(words)
    rule = stated_rule(words, own_sentences(words))
    return rule.line if rule else None
