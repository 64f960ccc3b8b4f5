"""Fetch a model from the hub as a GGUF file if there is one, and otherwise convert it."""

import re
import shutil
import sys
from pathlib import Path

from loopcraft.gateway.local.checkpoint import read_checkpoint, read_config
from loopcraft.gateway.local.config import Unconvertible
from loopcraft.gateway.local.convert import convert, converted_bytes
from loopcraft.gateway.local.download import Hub, NotServedError
from loopcraft.gateway.local.progress import LocalModelError, Progress, Report
from loopcraft.gateway.names import DEFAULT_LOCAL_MODEL, GRANITE

# A model's official four-bit GGUF, as its repository and file.
PUBLISHED_GGUFS = {
    DEFAULT_LOCAL_MODEL: ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf"),
    GRANITE: ("ibm-granite/granite-3.3-2b-instruct-GGUF", "granite-3.3-2b-instruct-Q4_0.gguf"),
}
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def fetch_model(repository: str, file_name: str | None, target: Path, report: Report) -> None:
    """Store the model as the GGUF file `target`. An unfinished download stays beside it."""
    folder = target.with_suffix(".download")
    folder.mkdir(exist_ok=True)
    report(Progress(f"Asking the hub about {repository}"))
    published = (repository, file_name) if file_name else _find_published_gguf(repository, folder)
    if published:
        _download_gguf(*published, folder, report).replace(target)
    else:
        try:
            _download_and_convert(repository, folder, target, report)
        except Unconvertible:
            # Otherwise its files would show as a download that can be resumed.
            shutil.rmtree(folder)
            raise
    shutil.rmtree(folder)


def _find_published_gguf(repository: str, folder: Path) -> tuple[str, str] | None:
    """Return the publisher's GGUF, if the hub serves it and it is the smaller download.

    An outage raises instead of returning None, so that it never starts the larger download.
    """
    if repository not in PUBLISHED_GGUFS:
        return None
    gguf_repository, file_name = PUBLISHED_GGUFS[repository]
    with Hub(gguf_repository) as hub:
        if not _serves_gguf(hub, file_name):
            print(f"The hub does not serve {gguf_repository}; converting instead.", file=sys.stderr)
            return None
        gguf_bytes = hub.remaining_bytes([file_name], folder)
    if any(folder.glob("model*.safetensors*")):
        with Hub(repository) as hub:
            if hub.remaining_bytes(_weight_files(hub.file_names()), folder) < gguf_bytes:
                return None
    return gguf_repository, file_name


def _serves_gguf(hub: Hub, file_name: str) -> bool:
    try:
        # A proxy may answer for a blocked file with a page of its own.
        return hub.read_start(file_name, 4) == b"GGUF"
    except NotServedError:
        return False


def _download_gguf(repository: str, file_name: str, folder: Path, report: Report) -> Path:
    with Hub(repository) as hub:
        hub.download([file_name], folder, report)
    return folder / Path(file_name).name


def _download_and_convert(repository: str, folder: Path, target: Path, report: Report) -> None:
    with Hub(repository) as hub:
        names = hub.file_names()
        if not (weights := _weight_files(names)):
            example = next((name for name in names if name.endswith(".gguf")), "FILE.gguf")
            raise LocalModelError(
                f"{repository} has no safetensors weights. "
                f"If it has GGUF files, name one: local/{repository}/{example}."
            )
        if "config.json" in names:
            (folder / "config.json").write_bytes(hub.read("config.json"))
        # The config is checked first, because a tokenizer is several megabytes.
        read_config(repository, folder)
        for name in set(_TOKENIZER_FILES).intersection(names):
            (folder / name).write_bytes(hub.read(name))
        checkpoint = read_checkpoint(repository, folder, weights, hub.read_start)
        hub.download(weights, folder, report, extra_bytes=converted_bytes(checkpoint))
    convert(checkpoint, target, report)


def _weight_files(names: list[str]) -> list[str]:
    return sorted(name for name in names if re.fullmatch(r"model[\w-]*\.safetensors", name))
