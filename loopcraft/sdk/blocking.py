"""Run work in the workspace while the caller blocks, and stop it cleanly on Ctrl-C."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from django.db import DatabaseError, connection

from loopcraft.base.paths import database_location
from loopcraft.errors import StorageError
from loopcraft.workspace import open_workspace

T = TypeVar("T")


def in_workspace(work: Callable[[threading.Event], T]) -> T:
    """Open the workspace, call `work` on a new thread and return its result.

    `work` receives an event that Ctrl-C sets. KeyboardInterrupt is re-raised once `work` returns.

    The separate thread keeps an interrupt from landing in the middle of a write, and keeps Django
    from refusing to run on the same thread as a notebook's event loop.
    """
    stop = threading.Event()
    future: Future[T] = Future()

    def run_work() -> None:
        try:
            open_workspace()
            try:
                result = work(stop)
            finally:
                connection.close()
            future.set_result(result)
        except DatabaseError as error:
            future.set_exception(
                StorageError(f"Cannot read the workspace in {database_location()}: {error}.")
            )
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run_work, daemon=True).start()
    try:
        # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
        while not future.done():
            wait([future], 0.2)
        return future.result()
    except KeyboardInterrupt:
        stop.set()
        wait([future])
        raise
