"""Messages typed while Claude Code works. Each counts once, in whichever record it shows.

A message is enqueued, then either dequeued as an ordinary prompt or removed to join the running
turn. Of a removed one, old versions keep only the queue's rows, later ones add an attachment, and
the latest may keep either or both, in either order.

Most rows do not say which message they mean, and some notifications never leave the queue. So only
a person's messages are followed, and a dequeued one is known by the prompt that it becomes.
"""

from msgspec import Struct

from rowen.agents.calls import forget_oldest
from rowen.agents.claude.text import SLASH_COMMAND
from rowen.agents.ids import digest
from rowen.privacy.secrets import redact
from rowen.schemas.events import Event


class Queue(Struct, omit_defaults=True):
    waiting: list[str] = []
    was_dequeued: bool = False
    held: list[Event] = []
    """Removed messages, held until the agent's next entry in case another record repeats them."""
    has_attachments: bool = False
    given_by_row: list[str] = []
    given_by_attachment: list[str] = []
    """Digests of messages already given, so that their other record is not."""

    def apply(self, operation: str | None, text: str | None) -> str:
        """Follow a queue row, and return the message that it sent into the running turn."""
        if operation == "enqueue" and text and not SLASH_COMMAND.match(text):
            self.waiting.append(redact(text))
            forget_oldest(self.waiting)
        elif operation == "popAll":
            self.waiting.clear()
        elif operation == "dequeue":
            self.was_dequeued = True
        elif operation == "remove":
            removed = next(iter(self.waiting), "") if text is None else redact(text)
            _take(self.waiting, removed)
            is_message = removed and not SLASH_COMMAND.match(removed)
            if is_message and not _take(self.given_by_attachment, digest(removed)):
                return removed
        return ""

    def delivered(self, typed: str) -> None:
        """Follow a user entry, given the words that were typed in it, if any."""
        if typed and self.waiting and self.was_dequeued and not SLASH_COMMAND.match(typed):
            # Several may be joined into one prompt, and one may have been expanded.
            redacted = redact(typed)
            left = [message for message in self.waiting if message not in redacted]
            self.waiting = left[1:] if left == self.waiting else left
        self.was_dequeued = False
        self.drop_held(typed)

    def removed(self, prompt: Event, is_absorbed: bool) -> list[Event]:
        if is_absorbed:
            self.given_by_row.append(digest(prompt.text))
            forget_oldest(self.given_by_row)
            return [prompt]
        if not self.has_attachments:
            self.held.append(prompt)
            forget_oldest(self.held)
        return []

    def attached(self, prompt: Event) -> list[Event]:
        given = digest(redact(prompt.text))
        if _take(self.given_by_row, given):
            return []
        self.drop_held(prompt.text)
        self.given_by_attachment.append(given)
        forget_oldest(self.given_by_attachment)
        return [prompt]

    def drop_held(self, text: str) -> None:
        if self.held:
            redacted = redact(text)
            self.held = [prompt for prompt in self.held if prompt.text != redacted]

    def release(self) -> list[Event]:
        held, self.held = self.held, []
        return held


def _take(items: list[str], item: str) -> bool:
    """Remove one copy of an item, and say whether there was one."""
    if is_there := item in items:
        items.remove(item)
    return is_there
