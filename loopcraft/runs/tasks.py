"""Celery's part: take a run up, if nobody else has."""

import logging
import threading

from django.db import DatabaseError, connection

from loopcraft.celery import app
from loopcraft.errors import StorageError
from loopcraft.runs.leases import claim
from loopcraft.runs.runner import advance
from loopcraft.runs.wakeups import wake_watchers

log = logging.getLogger(__name__)

# Set when the worker is to end. Its runs are then handed back.
stopping = threading.Event()


@app.task(name="loopcraft.advance_run")
def advance_run(run_id: str) -> None:
    try:
        if not stopping.is_set() and (lease := claim(run_id)):
            advance(lease, stopping, wake_watchers)
    except (StorageError, DatabaseError) as error:
        log.error("Run %s is held up, and will be tried again. %s", run_id, error)
    finally:
        connection.close()
