"""A program that an administrator has registered, and how a run of it went."""

from dataclasses import dataclass

from loopcraft.errors import LoopCraftError

# In a program's arguments, they stand for the file with the draft's code, and for the one with its
# tests. With no tests, that is the draft's too.
FILE, TESTS = "{file}", "{tests}"
TAIL_BYTES = 2000


class CannotStart(LoopCraftError):
    """It says nothing about the draft."""

    code = "CANNOT_START"


@dataclass(frozen=True)
class Program:
    name: str
    argv: tuple[str, ...]
    timeout_seconds: float = 60
    memory_mb: int = 1024
    max_output_bytes: int = 1_000_000
    # What it may read besides the system's folders and its own installation.
    mounts: tuple[str, ...] = ()
    isolated: bool = True


@dataclass(frozen=True)
class Ran:
    # None when it was stopped, for the reason in `stopped`.
    status: int | None
    tail: str
    stopped: str | None
    isolated: bool
