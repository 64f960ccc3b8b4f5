"""Failures that a person can mend. Each is shown as its message, never as a traceback."""


class LoopCraftError(Exception):
    """The base of every error that LoopCraft raises on purpose."""


class UsageError(LoopCraftError):
    """A wrong call: a missing input, an unknown run, a port in use."""


class StorageError(LoopCraftError):
    """The workspace cannot be read or written."""
