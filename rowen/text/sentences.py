"""The sentences that a person typed, apart from what they pasted."""

import re

SCANNED_CHARACTERS = 20_000
BRIEF_CHARACTERS = 300
PASTED_BLOCK = re.compile(r'(```|""").*?(?:\1|\Z)', re.DOTALL)
PASTED_LINE = re.compile(
    r"\s{4}|\t|\s*(?:[>$#|{}<\[+❯⏺⎿│]|[-=*]{3}|\d\d[-:/]\d|\d{4}-|at \S+ ?\(|File \"|Traceback"
    r"|\S{1,200}:\d+|\w{0,40}(?:Error|Exception):|ERROR|FAIL|WARN|npm (?:ERR|error)"
    r"|(?:error|fatal|warning|panic)[:\[])"
)
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")
UNSPACED = re.compile("[\u3040-\u9fff\uac00-\ud7af]")


def own_sentences(text: str) -> list[str]:
    """A prompt's sentences, less the code, logs and quotations pasted into it."""
    lines = PASTED_BLOCK.sub("\n", text[:SCANNED_CHARACTERS]).splitlines()
    typed = (line for line in lines if not PASTED_LINE.match(line))
    sentences = (part.strip() for line in typed for part in SENTENCE_END.split(line))
    return [sentence for sentence in sentences if sentence]
