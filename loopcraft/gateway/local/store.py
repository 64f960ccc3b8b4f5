"""From a local model's name to a GGUF file on this machine."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from loopcraft.errors import UsageError
from loopcraft.gateway.local.progress import LocalModelError, Progress, Report
from loopcraft.home import models_folder

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.gguf))?")
_TOKENIZER_FILES = {"tokenizer.json", "tokenizer_config.json", "chat_template.jinja"}


def is_stored(source: str) -> bool:
    """Whether using the model takes no download."""
    return os.path.isabs(source) or _stored_path(source).exists()


def stored_bytes(source: str) -> int:
    """What it takes up in the models' folder, an unfinished download included."""
    target = _stored_path(source)
    size = 0
    for path in [target, *target.with_suffix(".download").glob("*")]:
        with suppress(OSError):
            size += path.stat().st_size
    return size


def remove_stored(source: str) -> None:
    """Only our own copy: never a file or a folder that a user named."""

    def refuse(progress: Progress) -> None:
        raise UsageError("It is being downloaded. Stop that first.")

    target = _stored_path(source)
    with _only_process(target, refuse):
        target.unlink(missing_ok=True)
        shutil.rmtree(target.with_suffix(".download"), ignore_errors=True)


def gguf_file(source: str, report: Report) -> Path:
    """`source` is an absolute path, a hub repository, or a GGUF file in a hub repository."""
    path = Path(source)
    if path.is_absolute() and path.is_file():
        return path
    hub_name = _HUB_NAME.fullmatch(source)
    if not hub_name and not (path.is_absolute() and path.is_dir()):
        raise LocalModelError(
            f"{source} is not a file, a folder, or a hub name such as owner/model."
        )
    target = _stored_path(source)
    if not target.exists():
        with _only_process(target, report):
            if target.exists():
                return target
            if hub_name:
                _fetch(hub_name[1], hub_name[2], target, report)
            else:
                from loopcraft.gateway.local.convert import convert

                convert(path, target, path.name, report)
    return target


def _stored_path(source: str) -> Path:
    identity = source
    if os.path.isabs(source):
        # A folder whose weights have changed is another model.
        identity += str(
            [file.stat().st_mtime for file in sorted(Path(source).glob("*.safetensors"))]
        )
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    return models_folder() / f"{Path(source).name.removesuffix('.gguf')}-{digest}.gguf"


@contextmanager
def _only_process(target: Path, report: Report) -> Iterator[None]:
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


def _fetch(repository: str, file_name: str | None, target: Path, report: Report) -> None:
    # Imported here: numpy and httpx would add to every idle server.
    from loopcraft.gateway.local.convert import convert, read_config
    from loopcraft.gateway.local.download import Hub

    folder = target.with_suffix(".download")
    folder.mkdir(exist_ok=True)
    hub = Hub(repository)
    with hub.client:
        report(Progress(f"Asking the hub about {repository}"))
        if file_name:
            hub.download([file_name], folder, report)
            (folder / Path(file_name).name).rename(target)
        else:
            names = hub.file_names()
            weights = [name for name in names if re.fullmatch(r"model[\w-]*\.safetensors", name)]
            if not weights:
                raise LocalModelError(
                    f"{repository} has no safetensors weights. "
                    f"If it has GGUF files, name one: local/{repository}/FILE.gguf."
                )
            # The configuration first, so that nobody waits for gigabytes that cannot be used.
            (folder / "config.json").write_bytes(hub.read("config.json"))
            read_config(folder, repository)
            hub.download([*_TOKENIZER_FILES.intersection(names), *weights], folder, report)
            convert(folder, target, repository, report)
    shutil.rmtree(folder)
