"""Reading settings from the environment, and refusing junk."""

import os

from loopcraft.errors import UsageError


def whole_number(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip()
    if not text:
        return default
    if not text.isdecimal() or int(text) < 1:
        raise UsageError(f"{name} must be a whole number from 1 up, not “{text}”.")
    return int(text)
