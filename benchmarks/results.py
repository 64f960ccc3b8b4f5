"""Keep the results of a slow benchmark in a file, so that a stopped one resumes."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from loopcraft.base.paths import models_folder
from loopcraft.workspace import open_workspace

FOLDER = Path(".benchmarks")

Record = dict[str, Any]


class Results:
    """Records by their id. `depends_on` is hashed, so that different setups are never mixed."""

    def __init__(self, name: str, depends_on: object) -> None:
        FOLDER.mkdir(exist_ok=True)
        fingerprint = sha256(json.dumps(depends_on).encode()).hexdigest()[:12]
        self._file = FOLDER / f"{name}-{fingerprint}.jsonl"
        self._file.touch()
        records = map(json.loads, self._file.read_text().splitlines())
        self.done: dict[str, Record] = {record["id"]: record for record in records}

    def add(self, record: Record) -> None:
        self.done[record["id"]] = record
        with self._file.open("a") as lines:
            print(json.dumps(record), file=lines)


@contextmanager
def scratch_workspace() -> Iterator[Path]:
    """Open a temporary workspace that uses the user's downloaded models."""
    with TemporaryDirectory() as scratch:
        os.environ |= {"LOOPCRAFT_MODELS_DIR": str(models_folder()), "LOOPCRAFT_HOME": scratch}
        open_workspace()
        yield Path(scratch)
