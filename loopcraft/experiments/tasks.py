"""Celery's part in an experiment: its lanes, and keeping enough of them at work."""

import threading
import time
from collections import Counter

from loopcraft.celery import app
from loopcraft.experiments.lanes import is_held, open_outcomes, work
from loopcraft.experiments.models import RUNNING, Experiment, Optimization
from loopcraft.experiments.optimizer.steps import next_step
from loopcraft.runs.leases import LEASE_SECONDS
from loopcraft.runs.tasks import as_a_task, prompt, stopping
from loopcraft.runs.wakeups import wake_watchers

# In one process. Its worker has so many threads more, so that single runs keep all of theirs.
MOST_LANES = 32

_at_work: Counter[int] = Counter()
_counting = threading.Lock()


@app.task(name="loopcraft.work_on_experiment")
def work_on_experiment(experiment_id: int) -> None:
    with _counting:
        if _at_work.total() >= MOST_LANES:
            return
        _at_work[experiment_id] += 1
    try:
        with as_a_task(f"Experiment {experiment_id}"):
            work(experiment_id, stopping, wake_watchers)
    finally:
        with _counting:
            _at_work.subtract([experiment_id])


def send_lanes(experiment: Experiment) -> None:
    for _ in range(experiment.batch.lanes - _at_work[experiment.pk]):
        prompt(work_on_experiment, experiment.pk)


class LaneKeeper:
    """It leaves an experiment to a terminal for as long as that works on it."""

    def __init__(self) -> None:
        self._idle_since: dict[tuple[int, int, int], float] = {}

    def __call__(self) -> None:
        for optimization in Optimization.objects.filter(status=RUNNING, is_attended=False):
            if (step := next_step(optimization)) and not step.started:
                send_lanes(step)
        now, idle = time.monotonic(), {}
        running = Experiment.objects.filter(status=RUNNING).select_related("batch")
        for experiment in running.defer("design_json"):
            key = experiment.pk, experiment.started, experiment.scored
            if not _at_work[experiment.pk]:
                if any(map(is_held, open_outcomes(experiment.pk))):
                    continue
                if now - (since := self._idle_since.get(key, now)) < LEASE_SECONDS:
                    idle[key] = since
                    continue
            send_lanes(experiment)
        self._idle_since = idle
