"""Reading settings from the environment, and refusing junk."""

import getpass
import os
import re

from loopcraft.errors import UsageError


def whole_number(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip()
    if not text:
        return default
    if not text.isdecimal() or int(text) < 1:
        raise UsageError(f"{name} must be a whole number from 1 up, not “{text}”.")
    return int(text)


def local_person() -> str:
    """Who acts where nobody signs in: this process's user."""
    try:
        return getpass.getuser().encode(errors="replace").decode()
    except (OSError, KeyError):
        return "the local user"


def public_url() -> str:
    url = os.environ.get("LOOPCRAFT_URL", "").strip().removesuffix("/").lower()
    if url and not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?", url):
        raise UsageError(
            f"LOOPCRAFT_URL must be like https://loops.example.com, with no path, not “{url}”."
        )
    return url.removesuffix(":443" if url.startswith("https") else ":80")
