"""Reading a file that a person saved."""

import json
from pathlib import Path

from loopcraft.errors import UsageError

MAX_BYTES = 2_000_000


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def decode(content: bytes, name: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    if len(content) > MAX_BYTES:
        raise UsageError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB.")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name} is not UTF-8 text (line {line}). Save it as UTF-8.") from None
