"""Running the detectors on a transcript, without a register."""

from msgspec.structs import asdict

from rowen.schemas.events import StoredEvent
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.detect import detect
from tests.support.reading import events_of


def read_lineage(transcript):
    events = [
        StoredEvent(**asdict(event), transcript_id=1, position=position)
        for position, event in enumerate(events_of(transcript.path))
    ]
    return Lineage(transcript.session_id, transcript.cwd, events)


def detected(transcript, class_):
    """The transcript's candidates of one class."""
    return [one for one in detect(read_lineage(transcript)) if one.class_ == class_]
