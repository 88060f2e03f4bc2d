"""Running every detector over a lineage."""

from collections.abc import Callable, Iterable

from rowen.schemas.findings import Candidate
from rowen.schemas.lineage import Lineage

DETECTORS: tuple[Callable[[Lineage], Iterable[Candidate]], ...] = ()


def detect(lineage: Lineage) -> list[Candidate]:
    """Later events may add candidates, but never take one away or change its cause."""
    return [candidate for detector in DETECTORS for candidate in detector(lineage)]
