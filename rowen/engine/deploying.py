"""Deployments: registering them, and running what is due, one run at a time."""

import asyncio
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import State, StateType
from prefect.client.schemas.responses import FlowRunResponse
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.states import Cancelled, Completed, Crashed, Failed
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from rowen.engine.dag import hide_error_text
from rowen.home import Home
from rowen.home.schedule import Schedule, deployment_name

Outcome = State

POLL_SECONDS = 3
UNDER_WAY = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]


def outcome(message: str, has_failed: bool = False) -> Outcome:
    """What a deployment's function returns. The server keeps the message."""
    return (Failed if has_failed else Completed)(message=message)


@dataclass(frozen=True)
class Deployment:
    flow_name: str
    function: Callable[..., Outcome]
    """Goes straight to each run's process. The server sees only its parameters."""
    schedule: Schedule
    runs_at_start: bool = False


class Deployments:
    """One home's deployments on a server, which other homes and machines may share."""

    def __init__(self, client: SyncPrefectClient, home: Home) -> None:
        self._client = client
        self.name = deployment_name(home)
        self._ours = filters.DeploymentFilter(name=filters.DeploymentFilterName(any_=[self.name]))
        self._runner = Runner(limit=1, prefetch_seconds=0, pause_on_shutdown=False)
        self._flow_names: dict[UUID, str] = {}

    @contextmanager
    def registered(self, deployments: Sequence[Deployment]) -> Iterator[None]:
        """The schedules are active for this long, and paused afterwards."""
        self._pause()
        self._close_abandoned_runs()
        try:
            for deployment in deployments:
                self._register(deployment)
            yield
        finally:
            self._pause()

    def queue(self, flow_name: str, **parameters: str) -> str:
        """Add a run, and return its name."""
        deployment = self._client.read_deployment_by_name(f"{flow_name}/{self.name}")
        return self._client.create_flow_run_from_deployment(
            deployment.id, parameters=parameters
        ).name

    def work(self, announce: Callable[[str], None]) -> None:
        """Run what is due until Ctrl-C or SIGTERM, which also cancel the run under way."""
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, self._runner.handle_sigterm)
        while not self._runner.stopping:
            if due := self._due_runs():
                asyncio.run(self._runner.start(run_once=True))
                for run in due:
                    state = self._client.read_flow_run(run.id).state
                    if run.deployment_id and state and state.is_final():
                        flow_name = self._flow_names[run.deployment_id]
                        announce(f"{flow_name} {run.name}: {state.name}. {state.message or ''}")
            if not self._runner.stopping:
                time.sleep(POLL_SECONDS)

    def _register(self, deployment: Deployment) -> None:
        schedule = deployment.schedule
        flow = Flow(
            hide_error_text(deployment.function), deployment.flow_name, persist_result=False
        )
        deployment_id = asyncio.run(
            self._runner.aadd_flow(
                flow,
                self.name,
                schedule=Cron(schedule.cron, timezone=get_localzone_name())
                if schedule.cron
                else Interval(schedule.cadence),
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
        )
        self._flow_names[deployment_id] = deployment.flow_name
        if deployment.runs_at_start:
            self.queue(deployment.flow_name)

    def _due_runs(self) -> list[FlowRunResponse]:
        """Runs missed during a long run or a sleep are skipped: the latest does their work.

        Prefect's own concurrency limit is not used, since a killed run keeps its slot.
        """
        now = datetime.now(UTC)
        due = self._client.get_scheduled_flow_runs_for_deployments(list(self._flow_names), now)
        alike: dict[object, list[FlowRunResponse]] = defaultdict(list)
        for run in sorted(due, key=lambda run: run.next_scheduled_start_time or now):
            alike[run.deployment_id, run.parameters.get("since")].append(run)
        for *missed, _ in alike.values():
            for run in missed:
                skipped: State = Cancelled(name="Skipped", message="A later run does its work.")
                self._client.set_flow_run_state(run.id, skipped, force=True)
        return [runs[-1] for runs in alike.values()]

    def _pause(self) -> None:
        for deployment in self._client.read_deployments(deployment_filter=self._ours):
            self._client.pause_deployment(deployment.id)

    def _close_abandoned_runs(self) -> None:
        under_way = filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=UNDER_WAY))
        for run in self._client.read_flow_runs(
            deployment_filter=self._ours, flow_run_filter=filters.FlowRunFilter(state=under_way)
        ):
            crashed: State = Crashed(message="`rowen serve` was killed during this run.")
            self._client.set_flow_run_state(run.id, crashed, force=True)
