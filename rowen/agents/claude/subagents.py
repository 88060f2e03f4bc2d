"""Which of Claude Code's subagents an entry belongs to, and whether it is evidence."""

from msgspec import Struct

from rowen.agents.calls import forget_oldest, text_of
from rowen.agents.claude.entries import Content, Entry, Message
from rowen.agents.ids import digest

# Subagents that Claude Code runs for itself: the compaction's summariser and input suggestions.
HOUSEKEEPING_AGENTS = ("acompact", "aprompt_suggestion")


class Subagents(Struct, omit_defaults=True):
    inline_tips: dict[str, str] = {}
    """The latest entry of each subagent that shares the main file, and that subagent's id."""
    warm_ups: list[str] = []

    def owner_of(self, entry: Entry) -> str:
        if entry.agent_id:
            return entry.agent_id
        tips = self.inline_tips
        subagent_id = tips.pop(entry.parent_uuid or "", None)
        if not subagent_id:
            opens_task = (
                entry.type == "user" and not entry.parent_uuid and is_only_text(content_of(entry))
            )
            latest = None if opens_task else next(reversed(tips.values()), None)
            subagent_id = latest or f"inline-{digest(entry.uuid)[:8]}"
        tips[entry.uuid or ""] = subagent_id
        forget_oldest(tips)
        return subagent_id

    def is_housekeeping(self, subagent_id: str, entry: Entry, opens_file: bool) -> bool:
        content = content_of(entry) if entry.parent_uuid is None else None
        if entry.type == "user" and text_of(content).strip() == "Warmup":
            self.warm_ups.append(subagent_id)
            forget_oldest(self.warm_ups)
        # Some versions leave out the prompt, and then a warm-up is this one reply.
        if opens_file and entry.type == "assistant" and is_only_text(content):
            return True
        return subagent_id.startswith(HOUSEKEEPING_AGENTS) or subagent_id in self.warm_ups


def content_of(entry: Entry) -> Content:
    return entry.message.content if isinstance(entry.message, Message) else entry.message


def is_only_text(content: Content) -> bool:
    if isinstance(content, list):
        return all(block.type == "text" for block in content)
    return bool(content)
