"""The one way to write to the workspace."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import OperationalError, transaction

from loopcraft.errors import StorageError

# SQLite takes one writer at a time, and its own waiting is sleep and retry, which starves some.
_one_writer = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    """A transaction. Raises StorageError when the disk is full or fails."""
    try:
        with _one_writer, transaction.atomic():
            yield
    except OperationalError as error:
        raise StorageError(
            f"Cannot write to the workspace in {settings.LOOPCRAFT_HOME}: {error}. "
            "If the disk is full, free some space. All that was saved before is kept."
        ) from None
