"""What is known of a tool, and what it gives back."""

import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from loopcraft.errors import LoopCraftError

TIMEOUT_SECONDS = 30.0
MAX_BYTES = 8000
KEY_PARAMETER = "idempotency_key"
# After these HTTP statuses, the server behind the gateway may still have done the work.
GATEWAY_GAVE_UP = (502, 504, 524)


class ToolsDown(LoopCraftError):
    """A tool cannot be reached at all. That is not for a model to work around."""

    code = "TOOLS_DOWN"


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    # Only an administrator, or the program that passes a function, can say so.
    only_reads: bool
    # None for a function that the run's caller passed.
    server: str | None = None
    timeout_seconds: float = TIMEOUT_SECONDS
    max_bytes: int = MAX_BYTES
    # It has a parameter KEY_PARAMETER, which is ours to fill and is left out of `parameters`.
    takes_a_key: bool = False

    @property
    def name_for_models(self) -> str:
        """Providers take up to 64 ASCII letters, digits, “_” and “-”."""
        name = self.name.replace(".", "__")
        if re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII) and "__" not in self.name:
            return name
        stem = re.sub(r"\W", "_", name, flags=re.ASCII)[:50]
        return f"_{stem}_{sha256(self.name.encode()).hexdigest()[:8]}"

    def offer(self) -> dict[str, Any]:
        parameters = {"type": "object", "properties": {}} | self.parameters
        about = {"description": self.description, "parameters": parameters}
        return {"type": "function", "function": {"name": self.name_for_models, **about}}


@dataclass(frozen=True)
class Returned:
    text: str
    failed: bool = False


class NoAnswer(Exception):
    """The call was sent, and nothing says what came of it."""
