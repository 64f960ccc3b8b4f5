"""Carrying an experiment out while the caller waits, as the terminal and Python do."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from django.db import connection

from loopcraft.experiments import control, lanes
from loopcraft.experiments.models import Experiment
from loopcraft.runs.leases import LOOK_SECONDS


def carry_out(
    experiment: Experiment, stop: threading.Event, on_progress: Callable[[Experiment], None]
) -> None:
    """Until it has ended. `stop` cancels it, and the calls in flight get a moment to end."""
    most = experiment.batch.lanes

    def lane() -> None:
        try:
            lanes.work(experiment.pk, stop, lambda run: None)
        finally:
            connection.close()

    working: set[Future[None]] = set()
    with ThreadPoolExecutor(most) as pool:
        while not experiment.ended:
            if stop.is_set():
                control.cancel(experiment)
            working |= {pool.submit(lane) for _ in range(most - len(working))}
            ended, working = wait(working, LOOK_SECONDS)
            for one in ended:
                if error := one.exception():
                    stop.set()
                    raise error
            experiment.refresh_from_db(fields=["status", "reason", "scored"])
            on_progress(experiment)
            if not working and not experiment.ended:
                # Another process holds its last runs.
                threading.Event().wait(LOOK_SECONDS)
