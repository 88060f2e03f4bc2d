"""Playing the sample: sessions happen, a harvest reads them, a person decides, and so on."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta

import tomlkit

from rowen import clock
from rowen.demo.sample import Decision, Sample, Session, Step, load_sample
from rowen.demo.transcripts import Transcript
from rowen.errors import RowenError
from rowen.feed.text import exported_advice
from rowen.findings import decisions
from rowen.flows.start import start_harvest
from rowen.home import Home
from rowen.home.settings import NO_MODEL
from rowen.register.effects import Delivery, record_deliveries
from rowen.register.queries import describe_finding, findings_citing, reopened_at
from rowen.register.store import Register
from rowen.schemas.harvest import Options, Summary
from rowen.schemas.views import FindingDetail

DECISIONS = {
    "accept": decisions.promote,
    "promote": decisions.promote,
    "close": decisions.close,
    "misfile": decisions.misfile,
}


@dataclass
class PlayedAct:
    harvest: Summary
    reopened: list[FindingDetail]
    decided: list[tuple[Decision, FindingDetail]]
    """Each finding as it was before the decision."""


def play_sample(home: Home) -> list[PlayedAct]:
    """Fill an unused home. The story ends today, whenever that is."""
    if home.path.is_dir() and any(home.path.iterdir()):
        raise RowenError(f"{home.path} is not empty. The demo needs a new or empty folder.")
    return Story(load_sample(), home).play()


class Story:
    def __init__(self, sample: Sample, home: Home) -> None:
        self.sample = sample
        self.home = home
        self.register = Register(home)
        self.transcripts = home.path / "sample"
        self.interval = timedelta(days=sample.days) / len(sample.sessions)
        self.moment = clock.now().replace(microsecond=0) - timedelta(days=sample.days)
        self.entries_by_scene: dict[str, list[str]] = defaultdict(list)
        self.times_played: Counter[str] = Counter()
        self.deliveries: list[Delivery] = []

    def play(self) -> list[PlayedAct]:
        self.home.create()
        aliases = {session.project: [session.directory] for session in self.sample.sessions}
        self.home.config.write_text(tomlkit.dumps({"projects": {"aliases": aliases}}), "utf-8")
        played = []
        for act in self.sample.acts:
            for session in act.sessions:
                self.write_session(session)
                self.moment += self.interval
            with clock.stopped_at(self.moment - self.interval / 2):
                summary = self.harvest()
                with self.register.read() as db:
                    reopened = [describe_finding(db, one) for one in reopened_at(db, clock.now())]
                decided = [(decision, self.decide(decision)) for decision in act.decisions]
            played.append(PlayedAct(summary, reopened, decided))
        return played

    def write_session(self, session: Session) -> None:
        transcript = Transcript(self.transcripts, session, self.moment)
        self.deliveries += [
            Delivery(transcript.session_id, finding_id, self.moment)
            for finding_id in exported_advice(self.home, session.project)
        ]
        transcript.play(Step(user=session.request))
        scenes = session.scenes.split()
        after = [scene for scene in scenes if scene in self.sample.afterwards]
        during = [scene for scene in scenes if scene not in after]
        for scene in ("opening", *during, "ending", *after):
            first = len(transcript.entry_ids)
            for step in self.sample.scenes[scene]:
                transcript.play(Step(step.asks[self.times_played[scene]]) if step.asks else step)
            self.times_played[scene] += 1
            self.entries_by_scene[scene] += transcript.entry_ids[first:]
        transcript.save()

    def harvest(self) -> Summary:
        with self.register.commit() as db:
            record_deliveries(db, self.deliveries)
        options = Options(paths=[self.transcripts], model=NO_MODEL, budget=0, home=self.home.path)
        summary = start_harvest(options)
        if summary.failures:
            raise RowenError(f"The sample could not be harvested: {summary.failures[0]}")
        return summary

    def decide(self, decision: Decision) -> FindingDetail:
        with self.register.read() as db:
            finding_id, *others = findings_citing(db, self.entries_by_scene[decision.about])
            finding = describe_finding(db, finding_id)
        if decision.do == "accept" and not finding.suggestion_rank:
            raise RowenError(f"The sample accepts a finding that is not suggested: {finding.title}")
        if decision.do == "merge":
            decisions.merge(self.register, others, finding_id, decision.reason)
        else:
            DECISIONS[decision.do](self.register, finding_id, decision.reason)
        return finding
