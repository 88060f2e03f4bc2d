"""Reading a rule file, in English or Chinese, and finding where a new entry belongs."""

import re

from msgspec import Struct

from rowen.files.edits import Splice, at_end, spliced, without_asides
from rowen.schemas.evolve import Kind
from rowen.tasks.evolve.anchors import parse_list
from rowen.text.similarity import UNSPACED

KIND_WORDS: dict[Kind, tuple[str, ...]] = {
    "rule": ("rule", "protocol", "规则", "規則", "协议"),
    "pitfall": ("pitfall", "陷阱"),
    "reference": ("reference", "参考"),
}
KINDS = {word: kind for kind, words in KIND_WORDS.items() for word in words}
LABEL = re.compile(rf"(?P<word>{'|'.join(KINDS)})(?P<gap>\s*)(?P<number>\d+)", re.IGNORECASE)
TITLE = re.compile(rf"\**{LABEL.pattern}(?P<colon>\s*[:：.\-–—]?\s*)(?P<title>.*)", re.IGNORECASE)
RETIRED = re.compile(r"\[RETIRED\]", re.IGNORECASE)
HEADING = re.compile(r"^ {0,3}(#{1,6})[^\S\n]+(.*)$", re.MULTILINE)
DIVIDER = re.compile(r"(?<=\n)[ \t]*\n(?:-{3,}|\*{3,}|\{\{\w+\}\})[ \t]*$|\Z", re.MULTILINE)
LIST_LINE = r"^[ \t]*(?:[-*] +)?\**{}\**[ \t]*[:：](?:\*\*)?(.*)\n?"
ANCHORS = re.compile(LIST_LINE.format("(?:anchors?|锚点)"), re.MULTILINE | re.IGNORECASE)
RELATED = re.compile(LIST_LINE.format("(?:related|关联|相关)"), re.MULTILINE | re.IGNORECASE)
CHARACTER = re.compile(f"[{UNSPACED}]")
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


class Rule(Struct):
    """An entry of a rule file: a rule, a pitfall or a reference note."""

    kind: Kind
    number: int
    label: str
    title: str
    retired: bool
    heading_form: str
    """The heading up to its title, with `{}` for the number."""
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def anchors(self) -> list[str]:
        return self._listed(ANCHORS)

    @property
    def related(self) -> list[str]:
        return self._listed(RELATED)

    def _listed(self, line: re.Pattern[str]) -> list[str]:
        found = line.search(without_asides(self.text))
        return parse_list(found[1]) if found else []

    @property
    def body(self) -> str:
        """The text without its heading, Anchors and Related."""
        return RELATED.sub("", ANCHORS.sub("", self.text.partition("\n")[2], 1), 1).strip()

    def is_called(self, name: str) -> bool:
        found = LABEL.search(name)
        if found is None:
            return False
        return (KINDS[found["word"].lower()], int(found["number"])) == (self.kind, self.number)


def parse_rules(text: str) -> list[Rule]:
    """Every entry, retired ones too. Samples in comments and code fences are not entries."""
    visible = without_asides(text)
    headings = list(HEADING.finditer(visible))
    rules = []
    for at, heading in enumerate(headings):
        if title := title_of(heading):
            limit = next(
                (
                    h.start()
                    for h in headings[at + 1 :]
                    if len(h[1]) <= len(heading[1]) or title_of(h)
                ),
                len(text),
            )
            end = next(DIVIDER.finditer(visible, heading.end(), limit)).start()
            rules.append(
                Rule(
                    kind=KINDS[title["word"].lower()],
                    number=int(title["number"]),
                    label=title["word"] + title["gap"] + title["number"],
                    title=title["title"].strip("* "),
                    retired=bool(RETIRED.search(heading[2])),
                    heading_form=f"{heading[1]} {title['word']}{title['gap']}{{}}"
                    + (title["colon"] or ": "),
                    text=without_last_comment(text[heading.start() : end]),
                    start=heading.start(),
                )
            )
    return rules


def title_of(heading: re.Match[str]) -> re.Match[str] | None:
    return TITLE.match(RETIRED.sub("", heading[2]).strip())


def without_last_comment(entry: str) -> str:
    """A template's sample follows the last entry of a part, and is not part of it."""
    entry = entry.rstrip()
    last = entry.rfind("\n<!--")
    return entry[:last].rstrip() if last > 0 and entry.endswith("-->") else entry


def live_rules(text: str) -> list[Rule]:
    return [rule for rule in parse_rules(text) if not rule.retired]


def count_words(text: str) -> int:
    """Words in force: not retired or commented out. A Chinese character counts as one word."""
    retired = [Splice(rule.start, rule.end) for rule in parse_rules(text) if rule.retired]
    spaced = CHARACTER.sub(" x ", COMMENT.sub("", spliced(text, retired)))
    return sum(any(map(str.isalnum, word)) for word in spaced.split())


def is_chinese(text: str) -> bool:
    """By the headings of its entries, or by its prose when it has none."""
    if rules := parse_rules(text):
        return not rules[-1].label.isascii()
    return len(CHARACTER.findall(text)) > len(re.findall("[A-Za-z]+", text))


def insertion(text: str, kind: Kind, entry: str) -> Splice:
    """After the last entry of its kind, else at the end of that kind's part or of the file."""
    rules = parse_rules(text)
    if same := [rule for rule in rules if rule.kind == kind]:
        gap = text[same[-2].end : same[-1].start] if len(same) > 1 else ""
        between = "\n\n---\n\n" if gap.strip() == "---" else "\n\n"
        at = line_end(text, same[-1].end)
        return Splice(at, at, between + entry)
    if (part_end := end_of_part(text, kind)) is not None:
        return Splice(part_end, part_end, f"\n\n{entry}")
    return at_end(text, f"{entry}\n")


def end_of_part(text: str, kind: Kind) -> int | None:
    parts = [heading for heading in HEADING.finditer(without_asides(text)) if len(heading[1]) == 2]
    for at, part in enumerate(parts):
        if any(word in part[2].lower() for word in KIND_WORDS[kind]):
            limit = parts[at + 1].start() if at + 1 < len(parts) else len(text)
            content = text[:limit].rstrip().removesuffix("\n---").rstrip()
            return line_end(text, len(content))
    return None


def line_end(text: str, offset: int) -> int:
    return (text + "\n").index("\n", offset)
