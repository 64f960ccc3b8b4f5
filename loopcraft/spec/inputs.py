"""Matching what a caller gave to the inputs that a loop takes."""

from collections.abc import Mapping

from judges.fields import suggest
from loopcraft.errors import UsageError
from loopcraft.spec.loop import Loop


def bind_inputs(loop: Loop, given: Mapping[str, object]) -> dict[str, str]:
    """Every input's text, with defaults filled in. One UsageError names all that is wrong."""
    faults = [
        f"The loop has no input “{name}”. "
        + (suggest(name, loop.inputs) if loop.inputs else "It takes none.")
        for name in given
        if name not in loop.inputs
    ]
    values = {}
    for name, details in loop.inputs.items():
        value = given.get(name, details.default)
        if value is None:
            faults.append(f"The input “{name}” is missing.")
        elif not isinstance(value, str | int | float):
            faults.append(f"The input “{name}” must be text, not {type(value).__name__}.")
        elif str(value).encode(errors="replace").decode() != str(value):
            faults.append(f"The input “{name}” is not valid Unicode text.")
        else:
            values[name] = str(value)
    if faults:
        raise UsageError(" ".join(faults))
    return values
