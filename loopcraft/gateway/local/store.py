"""Map a local model's name to a GGUF file on this machine, fetching it if necessary."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from loopcraft.errors import UsageError
from loopcraft.gateway.local.paths import stored_path
from loopcraft.gateway.local.progress import LocalModelError, Progress, Report
from loopcraft.gateway.names import HUB_NAME


def is_stored(source: str) -> bool:
    """Return whether the model can be used without a download."""
    return os.path.isabs(source) or stored_path(source).exists()


def remove_stored(source: str) -> None:
    """Delete LoopCraft's copy of the model, never a file or folder that the user named."""

    def refuse(progress: Progress) -> None:
        raise UsageError("The model is being downloaded. Stop the download first.")

    target = stored_path(source)
    with _lock_model(target, refuse):
        try:
            target.unlink(missing_ok=True)
        except OSError as error:
            # Windows refuses to delete a file that a process has loaded.
            raise UsageError(
                f"Cannot delete {target}: {error.strerror}. Restart any LoopCraft process that "
                "has loaded the model, and try again."
            ) from None
        shutil.rmtree(target.with_suffix(".download"), ignore_errors=True)


def gguf_file(source: str, report: Report) -> Path:
    """Return the path of the model's GGUF file, downloading or converting it first if necessary.

    `source` is an absolute path, a hub repository, or a GGUF file in a hub repository.
    """
    path = Path(source)
    if path.is_absolute() and path.is_file():
        return path
    hub_name = HUB_NAME.fullmatch(source)
    if not hub_name and not (path.is_absolute() and path.is_dir()):
        raise LocalModelError(
            f"{source} is not a file, a folder, or a hub name such as owner/model."
        )
    target = stored_path(source)
    if not target.exists():
        with _lock_model(target, report):
            if target.exists():
                return target
            # Imported here, so that an idle server does not hold numpy and httpx in memory.
            from loopcraft.gateway.local import checkpoint, convert, hub_models

            if hub_name:
                hub_models.fetch_model(hub_name[1], hub_name[2], target, report)
            else:
                convert.convert(checkpoint.read_folder(path), target, report)
    return target


@contextmanager
def _lock_model(target: Path, report: Report) -> Iterator[None]:
    """Hold the model's file lock, calling `report` while another process has it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            report(Progress("Waiting for another run that is fetching this model"))
    try:
        yield
    finally:
        lock.release()
