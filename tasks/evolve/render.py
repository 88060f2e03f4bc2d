"""Writing an entry in its file's own format, and checking it against the format's bans."""

import re

from rowen.files.edits import Splice, spliced, without_asides
from rowen.schemas.evolve import Kind
from rowen.schemas.evolve_replies import Draft
from rowen.tasks.evolve.anchors import union
from rowen.tasks.evolve.rules import (
    ANCHORS,
    RELATED,
    Rule,
    is_chinese,
    live_rules,
    parse_rules,
)
from rowen.text import one_line, printable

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


def new_entry(draft: Draft, text: str) -> str:
    """`draft` as the next entry of the file that holds `text`."""
    chinese = is_chinese(text)
    same = [rule for rule in parse_rules(text) if rule.kind == draft.kind]
    number = max((rule.number for rule in same), default=0) + 1
    heading = heading_form(draft.kind, text).format(number) + plain(draft.title)
    lists = list_lines(draft.anchors, related_in(text, draft.related), chinese)
    first, second = SECTIONS[draft.kind][chinese]
    bullet = "- [ ] " if draft.kind == "rule" else "- "
    steps = "\n".join(bullet + plain(step) for step in draft.how)
    what = f"{plain(draft.what)}\n{WHY[chinese]}{plain(draft.why)}"
    sections = f"{section_label(first, text)}{what}\n\n{section_label(second, text).rstrip()}"
    return f"{heading}\n\n{lists}\n\n{sections}\n{steps}".rstrip()


def heading_form(kind: Kind, text: str) -> str:
    rules = parse_rules(text)
    if same := [rule for rule in rules if rule.kind == kind]:
        return same[-1].heading_form
    form = HEADINGS[kind][is_chinese(text)]
    is_spaced = any(" " in rule.label for rule in rules)
    return re.sub(r"\s*\{", " {", form) if is_spaced else form


def section_label(name: str, text: str) -> str:
    """Some files put a label on a line of its own, and some in bold before its text."""
    bold = re.search(rf"^\*\*{name}[:：]?\*\*[:：]? ?", without_asides(text), re.MULTILINE)
    return bold[0] if bold else f"{name}\n"


def merged_entry(rule: Rule, draft: Draft, body: str, text: str) -> str:
    """`rule` with a new body, and with the draft's anchors and related entries added to its own."""
    anchors = union(rule.anchors, draft.anchors)
    added = [name for name in related_in(text, draft.related) if not rule.is_called(name)]
    known = related_in(text, rule.related)
    related = rule.related + [name for name in added if name not in known]
    anchors_line, related_line = list_lines(anchors, related, is_chinese(text)).split("\n")
    if anchors == rule.anchors and (found := ANCHORS.search(rule.text)):
        anchors_line = found[0].rstrip("\n")
    if related == rule.related and (found := RELATED.search(rule.text)):
        related_line = found[0].rstrip("\n")
    kept = {line.rstrip(): line for line in rule.text.split("\n")}
    new_body = RELATED.sub("", ANCHORS.sub("", body)).strip()
    lines = (kept.get(line.rstrip()) or undecorated(line) for line in new_body.split("\n"))
    return "\n".join([rule.text.partition("\n")[0], "", anchors_line, related_line, "", *lines])


def retired_entry(rule: Rule) -> str:
    at = next(re.finditer(r"#+\s+", rule.text)).end()
    return spliced(rule.text, [Splice(at, at, "[RETIRED] ")])


def list_lines(anchors: list[str], related: list[str], chinese: bool) -> str:
    names = "、".join(related) or "无" if chinese else ", ".join(related) or "none"
    return f"Anchors: [{', '.join(map(plain, anchors))}]\nRelated: {names}"


def related_in(text: str, names: list[str]) -> list[str]:
    """The file's own labels for those of `names` that are live entries in it."""
    return [rule.label for rule in live_rules(text) if any(map(rule.is_called, names))]


def plain(text: str) -> str:
    return undecorated(one_line(text))


def undecorated(text: str) -> str:
    return DECORATION.sub("", printable(text).translate(ARROWS))


def banned_in(entry: str, before: str) -> str | None:
    """What the lines that `entry` adds hold that a rule file may not."""
    heading, *lines = entry.split("\n")
    added = [line for line in lines if line not in before.split("\n")]
    if not before:
        added.append(heading.lstrip("# "))
    found = (what for what, ban in BANS.items() if any(re.search(ban, line) for line in added))
    return next(found, None)
