"""How often each similarity method shortlists the right finding among 5,000.

`paraphrases.tsv` holds model-labelled pairs: a finding, and a repeat of it in other words. The
other findings are lines of real rules, commit messages and agents' replies.

Run from the project's folder, with the mem0 extra: python -m benchmarks.shortlist ../shared/corpus
"""

import csv
import json
import random
import re
import sys
import time
from collections import Counter
from pathlib import Path

import numpy
import wordllama

from rowen.text.similarity import Index, terms

FINDINGS = 5000
LIMITS = (5, 12, 60)
NEIGHBOURS = 12
SENTENCE_END = re.compile(r"\n+|(?<=[.!?。]) ")


class Fragments:
    """BM25 over runs of four characters, spelt in hexadecimal so that each is one term."""

    def __init__(self, texts):
        self.index = Index([self.split(text) for text in texts])

    def split(self, text):
        words = [f" {word} " for word in terms(text)]
        runs = (word[at : at + 4] for word in words for at in range(max(1, len(word) - 3)))
        return " ".join(f"{run.encode().hex()}0" for run in runs)

    def nearest(self, query, limit):
        return self.index.nearest(self.split(query), limit)


class Embeddings:
    def __init__(self, texts):
        folder = Path(wordllama.__file__).parent
        self.model = wordllama.WordLlama.load(cache_dir=folder, disable_download=True)
        self.vectors = self.model.embed(texts, norm=True)

    def nearest(self, query, limit):
        scores = self.vectors @ self.model.embed([query], norm=True)[0]
        return [(int(at), scores[at]) for at in numpy.argsort(-scores)[:limit]]


class Fused:
    """Reciprocal rank fusion of the default and embeddings."""

    def __init__(self, texts):
        self.indexes = Index(texts), Embeddings(texts)

    def nearest(self, query, limit):
        scores = Counter()
        for index in self.indexes:
            for rank, (position, _) in enumerate(index.nearest(query, 100)):
                scores[position] += 1 / (60 + rank)
        return scores.most_common(limit)


METHODS = {
    "BM25 on stemmed words": Index,
    "BM25 on character 4-grams": Fragments,
    "WordLlama embeddings": Embeddings,
    "BM25 and WordLlama, fused": Fused,
}


def replies(transcript):
    for line in transcript.read_text(encoding="utf-8", errors="replace").split("\n"):
        if '"assistant"' in line and '"text"' in line:
            try:
                content = json.loads(line)["message"]["content"]
                yield from (block["text"] for block in content if block["type"] == "text")
            except (ValueError, LookupError, TypeError):
                continue


def sentences(texts):
    found = {part.strip("-*# ") for text in texts for part in SENTENCE_END.split(text)}
    return sorted(sentence for sentence in found if 50 <= len(sentence.encode()) <= 300)


def distractors(corpus, count):
    """Every sentence of the rules, which are most like findings, then a sample of the rest."""
    rules = sentences(path.read_text("utf-8") for path in corpus.glob("knowledge/**/*.md"))
    texts = [text for path in corpus.glob("claude/**/*.jsonl") for text in replies(path)]
    for path in corpus.glob("history/*.jsonl"):
        texts += [json.loads(line)["body"] for line in path.read_bytes().splitlines()]
    return rules + random.Random(0).sample(sentences(texts), count - len(rules))


def main(corpus):
    with Path(__file__).with_name("paraphrases.tsv").open(encoding="utf-8") as file:
        pairs = list(csv.DictReader(file, delimiter="\t"))
    # The right findings go last, so that they win no ties.
    others = distractors(corpus, FINDINGS - len(pairs))
    texts = others + [pair["finding"] for pair in pairs]
    kinds = Counter(pair["kind"] for pair in pairs)
    headings = [f"top {limit}" for limit in LIMITS] + [
        f"{kind}, top {NEIGHBOURS}" for kind in kinds
    ]
    print("Method", *headings, "build", "query", sep=" | ")
    for name, method in METHODS.items():
        started = time.process_time()
        index = method(texts)
        built = time.process_time()
        lists = [[at for at, _ in index.nearest(pair["repeat"], max(LIMITS))] for pair in pairs]
        query_ms = (time.process_time() - built) / len(pairs) * 1000

        def found(limit, lists=lists):
            hits = enumerate(zip(pairs, lists, strict=True), start=len(others))
            return Counter(pair["kind"] for at, (pair, best) in hits if at in best[:limit])

        recalls = [f"{found(limit).total() / len(pairs):.2f}" for limit in LIMITS]
        recalls += [f"{found(NEIGHBOURS)[kind]}/{total}" for kind, total in kinds.items()]
        print(name, *recalls, f"{built - started:.2f} s", f"{query_ms:.1f} ms", sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
