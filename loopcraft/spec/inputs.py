"""Matching what a caller gave to a loop's evaluators and inputs."""

from collections.abc import Mapping

from judges.fields import suggest
from loopcraft.errors import UsageError
from loopcraft.spec import limits
from loopcraft.spec.conditions import tree
from loopcraft.spec.loop import Input, Loop
from loopcraft.spec.templates import variables


def evaluator_named(loop: Loop, named: str | None) -> str:
    evaluators = list(loop.evaluators)
    if not evaluators:
        raise UsageError("The loop has no evaluator to judge with.")
    if named is not None and named not in evaluators:
        raise UsageError(f"The loop has no evaluator “{named}”. {suggest(named, evaluators)}")
    return named or evaluators[0]


def inputs_of(loop: Loop, evaluator: str | None = None) -> dict[str, Input]:
    """Those that the loop needs, or that one evaluator does. Most checks need none."""
    node = loop.evaluators[evaluator] if evaluator else None
    if not (node and node.rubric) or node.asks_a_model:
        return loop.inputs
    if any(check.reads_inputs for check in node.rubric.checks):
        return loop.inputs
    tests = {name for command in node.commands for name in variables(command.tests or "")}
    return {name: details for name, details in loop.inputs.items() if name in tests}


def bind_inputs(
    loop: Loop, given: Mapping[str, object], evaluator: str | None = None
) -> dict[str, str]:
    """Each needed input's text, with defaults filled in. One UsageError names all that is wrong."""
    faults = [
        f"The loop has no input “{name}”. "
        + (suggest(name, loop.inputs) if loop.inputs else "It takes none.")
        for name in given
        if name not in loop.inputs
    ]
    values = {}
    for name, details in inputs_of(loop, evaluator).items():
        try:
            values[name] = text_of(name, given.get(name, details.default))
        except UsageError as error:
            faults.append(str(error))
    if faults:
        raise UsageError(" ".join(faults))
    return values


def check_numbers(loop: Loop, inputs: Mapping[str, str]) -> None:
    """An input that an edge compares by size must be a number. Raises UsageError."""
    ordered = (c for c in loop.graph.comparisons_of_inputs if c.operator not in tree.EQUALITIES)
    compared = {variable.name for comparison in ordered for variable in comparison.variables}
    for name, text in inputs.items():
        if tree.INPUTS + name in compared and tree.number_in(text) is None:
            raise UsageError(
                f"The input “{name}” must be a number such as 12.5, not “{text[:40]}”: "
                "an edge compares its size."
            )


def text_of(name: str, value: object) -> str:
    if value is None:
        raise UsageError(f"The input “{name}” is missing.")
    if not isinstance(value, str | int | float):
        raise UsageError(f"The input “{name}” must be text, not {type(value).__name__}.")
    if (length := len(str(value))) > limits.INPUT_CHARACTERS:
        most = f"{limits.INPUT_CHARACTERS:,}"
        raise UsageError(f"The input “{name}” has {length:,} characters; the limit is {most}.")
    try:
        # Also turns a subclass of str, such as Django's SafeString, into a plain one.
        return str(value).encode().decode()
    except UnicodeError:
        raise UsageError(f"The input “{name}” is not valid Unicode text.") from None
