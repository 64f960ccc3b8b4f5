"""Part of stage two: check that every condition parses, and uses only values set at its edge."""

from collections.abc import Collection, Iterator

from judges.fields import suggest
from loopcraft.spec.conditions import InvalidCondition, parse_condition, tree
from loopcraft.spec.conditions.parser import format_excerpt
from loopcraft.spec.fields import parse_field
from loopcraft.spec.graph import GraphEdge, find_impossible_word
from loopcraft.spec.problems import Problem
from loopcraft.spec.validation.fields import check_compared_field
from loopcraft.spec.validation.outline import Outline

# For each variable, the kind of node that sets it and a hint for when there is none.
_SETTER_HINTS = {
    tree.JUDGE_ROUTE: ("holistic evaluator", "A checklist has no routes: use passed and failed."),
    tree.ROUTE: ("router with a question", "A judge's choice is judge.route."),
    **dict.fromkeys(tree.NUMBERS, ("evaluator", "Put the condition on an evaluator's edge.")),
}


def condition_problems(outline: Outline) -> Iterator[Problem]:
    scope = _Scope(outline)
    for index, edge in enumerate(outline.graph.edges):
        try:
            scope.check(edge)
        except InvalidCondition as error:
            place, excerpt = ("edges", index, "when"), format_excerpt(edge.when, error.column)
            yield Problem(error.code, error.message, error.hint, place, excerpt=excerpt)


class _Scope:
    """Knows which variables have a value after each node."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self.inputs, self.graph = outline, outline.inputs, outline.graph
        graph = self.graph
        choosers = frozenset(node for node, routes in graph.routes.items() if routes)
        self.setters = {
            tree.JUDGE_ROUTE: choosers & graph.evaluators,
            tree.ROUTE: choosers - graph.evaluators,
            **dict.fromkeys(tree.NUMBERS, graph.evaluators),
            tree.ROUND: graph.gates,
        }
        self.has_a_value = {
            name: nodes | graph.after(nodes) for name, nodes in self.setters.items()
        }

    def check(self, edge: GraphEdge) -> None:
        """Raise InvalidCondition if the edge's condition is invalid at its source node."""
        condition, node = parse_condition(edge.when), edge.source
        if node not in self.graph.kinds:
            return
        if word := find_impossible_word(edge.when, self.graph.exit_coverage[node]):
            kind = "an approval" if word.word in ("approved", "rejected") else "an evaluator"
            message = f"“{node}” is not {kind}, so “{word.word}” is never true after it."
            raise InvalidCondition("IMPOSSIBLE_CONDITION", message, "Remove it.", word.column)
        for comparison in tree.comparisons(condition):
            for variable in comparison.variables:
                if field := parse_field(variable.name):
                    check_compared_field(self.outline, comparison, variable, field)
                    self._check_has_run(field.node, node, variable)
                else:
                    self._check_variable(variable, node)
            if comparison.left.name in tree.ROUTES and isinstance(comparison.right, str):
                known = self._routes(comparison.left.name, node)
                if comparison.right not in known:
                    message = f"There is no route “{comparison.right}”."
                    hint = suggest(comparison.right, known)
                    raise InvalidCondition("UNKNOWN_ROUTE", message, hint, comparison.column)

    def _check_has_run(self, writer: str, node: str, variable: tree.Variable) -> None:
        if node not in self.graph.reached_from(writer):
            message = (
                f"“{variable.name}” has no value here: “{writer}” never runs before this edge."
            )
            hint = f"Put the condition on an edge after “{writer}”."
            raise InvalidCondition("IMPOSSIBLE_CONDITION", message, hint, variable.column)

    def _check_variable(self, variable: tree.Variable, node: str) -> None:
        name = variable.name
        if name.startswith(tree.INPUTS):
            if (input_name := name.removeprefix(tree.INPUTS)) not in self.inputs:
                hint = (
                    suggest(input_name, self.inputs)
                    if self.inputs
                    else "Add it to the loop's inputs."
                )
                message = f"There is no input “{input_name}”."
                raise InvalidCondition("UNKNOWN_VARIABLE", message, hint, variable.column)
            return
        is_a_checklist = node in self.graph.evaluators and node not in self.setters[name]
        if node not in self.has_a_value[name] or (name == tree.JUDGE_ROUTE and is_a_checklist):
            setter, hint = _SETTER_HINTS[name]
            message = f"“{name}” has no value here: no {setter} comes just before this edge."
            raise InvalidCondition("IMPOSSIBLE_CONDITION", message, hint, variable.column)

    def _routes(self, variable: str, node: str) -> Collection[str]:
        setters = [node] if node in self.setters[variable] else sorted(self.setters[variable])
        return dict.fromkeys(route for setter in setters for route in self.graph.routes[setter])
