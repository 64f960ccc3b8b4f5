"""Opening the workspace in this process: Django set up, and the database made or upgraded."""

import importlib
import os
import threading
from contextlib import suppress

import django
from django.conf import settings
from django.db import DatabaseError, connection

from loopcraft.errors import StorageError
from loopcraft.home import database_file, first_start_lock, home

_opening = threading.Lock()
_is_open = False


def can_open_here() -> bool:
    """False where Django's one set of settings is another project's, or another workspace's."""
    if settings.configured:
        return getattr(settings, "LOOPCRAFT_HOME", None) == home()
    return "DJANGO_SETTINGS_MODULE" not in os.environ


def open_if_there() -> bool:
    """Whether there is one. Validating a file makes none."""
    if is_there := os.path.exists(database_file()):
        open_workspace()
    return is_there


def open_workspace() -> None:
    global _is_open
    with _opening:
        if _is_open:
            return
        try:
            if not settings.configured:
                ours = vars(importlib.import_module("loopcraft.settings"))
                settings.configure(**{name: ours[name] for name in ours if _is_setting(name)})
            django.setup()
            with first_start_lock():
                _migrate()
        except (OSError, DatabaseError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StorageError(
                f"Cannot open the workspace in {home()}: {cause}. "
                "Mend that, or set LOOPCRAFT_HOME to another folder."
            ) from None
        _is_open = True
        # With no server running, this is the only chance. A full disk must not keep readers out.
        with suppress(StorageError):
            importlib.import_module("loopcraft.runs.forgetting").forget_what_is_due()


def _is_setting(name: str) -> bool:
    return name.isupper() and not name.startswith("_")


def _migrate() -> None:
    from django.db.migrations.executor import MigrationExecutor

    with connection.cursor() as cursor:
        # Readers then never wait for a writer. The mode stays with the file.
        cursor.execute("PRAGMA journal_mode=WAL")
    executor = MigrationExecutor(connection)
    if executor.loader.applied_migrations.keys() - executor.loader.graph.nodes.keys():
        raise StorageError(f"A newer LoopCraft wrote the workspace in {home()}. Upgrade this one.")
    newest = executor.loader.graph.leaf_nodes()
    if executor.migration_plan(newest):
        executor.migrate(newest)
