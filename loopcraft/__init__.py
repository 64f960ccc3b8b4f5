"""Evaluator loops that never invent a verdict, overspend or lose a run.

Only the names in `__all__` are public. Each is loaded on first use, so this import is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loopcraft.api import run
    from loopcraft.engine.result import Result
    from loopcraft.errors import LoopCraftError
    from loopcraft.spec.problems import InvalidLoopError

__all__ = ["InvalidLoopError", "LoopCraftError", "Result", "run"]

_MODULES = {
    "InvalidLoopError": "loopcraft.spec.problems",
    "LoopCraftError": "loopcraft.errors",
    "Result": "loopcraft.engine.result",
    "run": "loopcraft.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'loopcraft' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
