"""Warn of beginners' mistakes that only the editor points out."""

from collections.abc import Iterator

from judges.checks.input_variables import variables_in
from loopcraft.spec.graph import FINISH
from loopcraft.spec.problems import Problem
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.variables import variables


def editor_warnings(outline: Outline) -> Iterator[Problem]:
    yield from _unused_inputs(outline)
    yield from _unapproved_output(outline)


def _unused_inputs(outline: Outline) -> Iterator[Problem]:
    """Yield a warning if no generator's prompt and no retriever's query uses any input.

    One unused input is not enough, because it may be meant for a judge or a router. An input that
    a check uses is never reported.
    """
    generators = {name: n for name, n in outline.nodes.items() if n.get("kind") == "generator"}
    texts = [str(node.get(key, "")) for node in generators.values() for key in ("prompt", "system")]
    texts += [str(node.get("query", "")) for node in outline.nodes.values()]
    used = {name for text in texts for name in variables(text)}
    first = next((name for name, node in generators.items() if node.get("prompt")), None)
    checks = (check for node in outline.nodes for _, check in outline.checks(node))
    checked = {name for check in checks for name in variables_in(check)}
    name = next((name for name in outline.inputs if name not in checked), None)
    # An agent is sent every input.
    has_agent = any(map(outline.agent, generators))
    if first and name and not has_agent and used.isdisjoint(outline.inputs):
        message = f"“{first}” never sees the input “{name}”."
        hint = f"Put `{{{{ {name} }}}}` in its prompt."
        yield Problem("UNUSED_INPUT", message, hint, ("nodes", first, "prompt"))


def _unapproved_output(outline: Outline) -> Iterator[Problem]:
    """Yield a warning if every finished run is approved, but one that hits a limit is not."""
    graph = outline.graph
    if not (graph.approvals and graph.evaluators) or outline.settings.get("on_limit") == "block":
        return
    if FINISH not in graph.reached_from(graph.entry, stop_at=graph.approvals):
        message = "A run that reaches its cap or budget returns a draft that nobody approved."
        hint = "To prevent that, set “At a limit” to “Withhold the output”, under Loop settings."
        yield Problem("UNAPPROVED_OUTPUT", message, hint, ("nodes", min(graph.approvals)))
