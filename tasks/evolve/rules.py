"""The format of a rule file, in English or Chinese: reading its entries, and writing new ones."""

import re

from msgspec import Struct

from rowen.files.edits import Splice, at_end, spliced, without_asides
from rowen.schemas.evolve import Kind
from rowen.schemas.evolve_replies import Draft
from rowen.tasks.evolve.anchors import anchor_symbols, parse_list
from rowen.text import one_line, printable
from rowen.text.similarity import UNSPACED

KIND_WORDS: dict[Kind, tuple[str, ...]] = {
    "rule": ("rule", "protocol", "规则", "規則", "协议"),
    "pitfall": ("pitfall", "陷阱"),
    "reference": ("reference", "参考"),
}
KINDS = {word: kind for kind, words in KIND_WORDS.items() for word in words}
LABEL = re.compile(rf"(?P<word>{'|'.join(KINDS)})(?P<gap>\s*)(?P<number>\d+)", re.IGNORECASE)
TITLE = re.compile(rf"\**{LABEL.pattern}(?P<colon>\s*[:：.\-–—]?\s*)(?P<title>.*)", re.IGNORECASE)
NUMBERED = re.compile(r"\**(?P<number>\d+)(?P<colon>[.):：、](?!\d)\s*)(?P<title>.*)")
RETIRED = re.compile(r"\[RETIRED\]", re.IGNORECASE)
HEADING = re.compile(r"^ {0,3}(#{1,6})[^\S\n]+(.*)$", re.MULTILINE)
DIVIDER = re.compile(r"(?<=\n)[ \t]*\n(?:-{3,}|\*{3,}|\{\{\w+\}\})[ \t]*$|\Z", re.MULTILINE)
LIST_LINE = r"^[ \t]*(?:[-*] +)?\**{}\**[ \t]*[:：](?:\*\*)?(.*)\n?"
ANCHORS = re.compile(LIST_LINE.format("(?:anchors?|锚点)"), re.MULTILINE | re.IGNORECASE)
RELATED = re.compile(LIST_LINE.format("(?:related|关联|相关)"), re.MULTILINE | re.IGNORECASE)
CHARACTER = re.compile(f"[{UNSPACED}]")
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)

# In English, then in Chinese.
HEADINGS = {
    "rule": ("### Rule {}: ", "### 规则{}："),
    "pitfall": ("### Pitfall {}: ", "### 陷阱{}："),
    "reference": ("### Reference {}: ", "### 参考{}："),
}
SECTIONS = {
    "rule": (("Definition", "Check list"), ("定义", "检查清单")),
    "pitfall": (("Symptom", "Guard"), ("现象", "防护")),
    "reference": (("Note", "Use"), ("说明", "用法")),
}
WHY = ("Why: ", "原因：")
ARROWS = str.maketrans({"→": "->", "⇒": "->", "←": "<-", "↔": "<->"})
DECORATION = re.compile("[\u2190-\u21ff\u25a0-\u27bf\u2b00-\u2bff\ufe0f\U0001f000-\U0001faff] ?")
BANS = {
    "a date": r"20[2-3]\d[-/]\d{1,2}[-/]\d{1,2}",
    "a code fence": r"```|~~~",
    "a {{ }} placeholder": r"\{\{.*\}\}",
    "an HTML comment": r"<!--",
    "a heading": r"^\s*#{1,6}\s",
}


class Rule(Struct, frozen=True):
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
    rules: list[Rule] = []
    for at, heading in enumerate(headings):
        is_within_entry = bool(rules) and heading.start() < rules[-1].end
        title = _match_title(heading) or (None if is_within_entry else _numbered(headings, at))
        if title:
            limit = next(
                (
                    h.start()
                    for h in headings[at + 1 :]
                    if len(h[1]) <= len(heading[1]) or _match_title(h)
                ),
                len(text),
            )
            end = next(DIVIDER.finditer(visible, heading.end(), limit)).start()
            rules.append(
                Rule(
                    kind=KINDS[title["word"].lower()],
                    number=int(title["number"]),
                    label=title["word"] + title["gap"] + title["number"],
                    title=one_line(title["title"]).strip("* "),
                    retired=bool(RETIRED.search(heading[2])),
                    heading_form=f"{heading[1]} {title['before']}{{}}{title['colon'] or ': '}",
                    text=_without_last_comment(text[heading.start() : end]),
                    start=heading.start(),
                )
            )
    return rules


def _match_title(heading: re.Match[str]) -> dict[str, str] | None:
    found = TITLE.match(RETIRED.sub("", heading[2]).strip())
    return found.groupdict() | {"before": found["word"] + found["gap"]} if found else None


def _numbered(headings: list[re.Match[str]], at: int) -> dict[str, str] | None:
    """`### 1. Name` is an entry of the kind that its part names, or a rule if it has anchors."""
    heading = headings[at]
    found = NUMBERED.match(RETIRED.sub("", heading[2]).strip())
    if not found:
        return None
    part = next((h[2] for h in reversed(headings[:at]) if 1 < len(h[1]) < len(heading[1])), "")
    word = next((word for word in KINDS if word in part.lower()), None)
    end = headings[at + 1].start() if at + 1 < len(headings) else len(heading.string)
    if not word and not ANCHORS.search(heading.string, heading.end(), end):
        return None
    return found.groupdict() | {"word": (word or "rule").title(), "gap": " ", "before": ""}


def stray_anchor_lines(text: str) -> list[int]:
    """The numbers of the `Anchors:` lines under a heading that is not an entry's."""
    rules = parse_rules(text)
    starts = (found.start() for found in ANCHORS.finditer(without_asides(text)))
    stray = (at for at in starts if not any(rule.start <= at < rule.end for rule in rules))
    return [text.count("\n", 0, at) + 1 for at in stray]


def _without_last_comment(entry: str) -> str:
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
        at = _line_end(text, same[-1].end)
        return Splice(at, at, between + entry)
    if (part_end := _end_of_part(text, kind)) is not None:
        return Splice(part_end, part_end, f"\n\n{entry}")
    return at_end(text, f"{entry}\n")


def _end_of_part(text: str, kind: Kind) -> int | None:
    parts = [heading for heading in HEADING.finditer(without_asides(text)) if len(heading[1]) == 2]
    for at, part in enumerate(parts):
        if any(word in part[2].lower() for word in KIND_WORDS[kind]):
            limit = parts[at + 1].start() if at + 1 < len(parts) else len(text)
            content = text[:limit].rstrip().removesuffix("\n---").rstrip()
            return _line_end(text, len(content))
    return None


def _line_end(text: str, offset: int) -> int:
    return (text + "\n").index("\n", offset)


def referring_to(rule: Rule, text: str) -> list[str]:
    return [other.label for other in live_rules(text) if any(map(rule.is_called, other.related))]


def new_entry(draft: Draft, text: str) -> str:
    """`draft` as the next entry of the file that holds `text`."""
    chinese, rules = is_chinese(text), parse_rules(text)
    same = [rule for rule in rules if rule.kind == draft.kind]
    number = max((rule.number for rule in same), default=0) + 1
    form = HEADINGS[draft.kind][chinese]
    if same:
        form = same[-1].heading_form
    elif any(" " in rule.label for rule in rules):
        form = re.sub(r"\s*\{", " {", form)
    heading = form.format(number) + plain(draft.title)
    lists = _list_lines(draft.anchors, _related_in(text, draft.related), chinese)
    first, second = SECTIONS[draft.kind][chinese]
    bullet = "- [ ] " if draft.kind == "rule" else "- "
    steps = "\n".join(bullet + plain(step) for step in draft.how)
    what = f"{plain(draft.what)}\n{WHY[chinese]}{plain(draft.why)}"
    sections = f"{_section_label(first, text)}{what}\n\n{_section_label(second, text).rstrip()}"
    return f"{heading}\n\n{lists}\n\n{sections}\n{steps}".rstrip()


def _section_label(name: str, text: str) -> str:
    """Some files put a label on a line of its own, and some in bold before its text."""
    bold = re.search(rf"^\*\*{name}[:：]?\*\*[:：]? ?", without_asides(text), re.MULTILINE)
    return bold[0] if bold else f"{name}\n"


def merged_entry(rule: Rule, draft: Draft, body: str, text: str) -> str:
    """`rule` with a new body, and with the draft's anchors and related entries added to its own."""
    symbols = anchor_symbols(rule.anchors)
    anchors = rule.anchors + [new for new in draft.anchors if not anchor_symbols([new]) <= symbols]
    added = [name for name in _related_in(text, draft.related) if not rule.is_called(name)]
    known = _related_in(text, rule.related)
    related = rule.related + [name for name in added if name not in known]
    anchors_line, related_line = _list_lines(anchors, related, is_chinese(text)).split("\n")
    if anchors == rule.anchors and (found := ANCHORS.search(rule.text)):
        anchors_line = found[0].rstrip("\n")
    if related == rule.related and (found := RELATED.search(rule.text)):
        related_line = found[0].rstrip("\n")
    kept = {line.rstrip(): line for line in rule.text.split("\n")}
    new_body = RELATED.sub("", ANCHORS.sub("", body)).strip()
    lines = (kept.get(line.rstrip()) or _undecorated(line) for line in new_body.split("\n"))
    return "\n".join([rule.text.partition("\n")[0], "", anchors_line, related_line, "", *lines])


def retired_entry(rule: Rule) -> str:
    at = next(re.finditer(r"#+\s+", rule.text)).end()
    return spliced(rule.text, [Splice(at, at, "[RETIRED] ")])


def _list_lines(anchors: list[str], related: list[str], chinese: bool) -> str:
    names = "、".join(related) or "无" if chinese else ", ".join(related) or "none"
    return f"Anchors: [{', '.join(map(plain, anchors))}]\nRelated: {names}"


def _related_in(text: str, names: list[str]) -> list[str]:
    """The file's own labels for those of `names` that are live entries in it."""
    return [rule.label for rule in live_rules(text) if any(map(rule.is_called, names))]


def plain(text: str) -> str:
    return _undecorated(one_line(text))


def _undecorated(text: str) -> str:
    return DECORATION.sub("", printable(text).translate(ARROWS))


def banned_in(entry: str, before: str) -> str | None:
    """What the lines that `entry` adds hold that a rule file may not."""
    heading, *lines = entry.split("\n")
    added = [line for line in lines if line not in before.split("\n")]
    if not before:
        added.append(heading.lstrip("# "))
    found = (what for what, ban in BANS.items() if any(re.search(ban, line) for line in added))
    return next(found, None)
