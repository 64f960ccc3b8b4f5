"""Where a local model is stored, and how much of it is there."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from loopcraft.base.paths import models_folder


def stored_path(source: str) -> Path:
    identity = source
    if os.path.isabs(source):
        # A folder whose weights have changed counts as a different model.
        identity += str(
            [file.stat().st_mtime for file in sorted(Path(source).glob("*.safetensors"))]
        )
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    return models_folder() / f"{Path(source).name.removesuffix('.gguf')}-{digest}.gguf"


def stored_bytes(source: str) -> int:
    """Return the model's size in the models folder, including any unfinished download."""
    target = stored_path(source)
    size = 0
    for path in [target, *target.with_suffix(".download").glob("*")]:
        with suppress(OSError):
            size += path.stat().st_size
    return size
