"""Running every detector over a lineage."""

from rowen.schemas.findings import Candidate
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.compactions import compaction_losses
from rowen.tasks.harvest.detectors.corrections import corrections
from rowen.tasks.harvest.detectors.friction import friction
from rowen.tasks.harvest.detectors.injections import injection_attempts
from rowen.tasks.harvest.detectors.loops import retry_loops
from rowen.tasks.harvest.detectors.questions import blocked_questions
from rowen.tasks.harvest.detectors.subagents import subagent_grinds
from rowen.tasks.harvest.detectors.turns import turns_of


def detect(lineage: Lineage) -> list[Candidate]:
    """Later events may add candidates, but never take one away or change its cause."""
    turns = turns_of(lineage)
    return [
        *corrections(lineage, turns),
        *compaction_losses(lineage, turns),
        *injection_attempts(lineage),
        *friction(lineage),
        *subagent_grinds(lineage),
        *retry_loops(lineage),
        *blocked_questions(lineage),
    ]
