"""Failures that a person can mend. Each is shown as its message, never as a traceback."""


class LoopCraftError(Exception):
    """The base of every error that LoopCraft raises on purpose."""

    code = "ERROR"

    def to_list(self) -> list[dict[str, str]]:
        """For a program: each fault's code, message, place and hint."""
        return [{"code": self.code, "message": str(self), "where": "", "hint": ""}]


class UsageError(LoopCraftError):
    """A wrong call: a missing input, an unknown run, a port in use."""

    code = "WRONG_CALL"


class StorageError(LoopCraftError):
    """The workspace cannot be read or written."""

    code = "STORAGE_ERROR"


class JudgeError(LoopCraftError):
    """The model gave no reply that could be read, so there is no verdict."""

    code = "JUDGE_ERROR"


class NotCalibrated(UsageError):
    """The loop demands a current calibration, and an evaluator has none."""

    code = "NOT_CALIBRATED"
