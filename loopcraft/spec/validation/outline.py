"""A lenient view of a loop document that reads whatever it can, even if the loop is invalid."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from judges.checks import Check
from judges.checks.command import Command
from judges.fields import as_list, list_or_empty
from judges.llm.holistic import DEFAULT_ROUTES
from judges.llm.routing import MAX_ROUTES
from judges.rubric.references import Reference
from judges.rubric.rubric import read_criterion
from loopcraft.spec.conditions import ALWAYS
from loopcraft.spec.fields import FieldType, list_fields
from loopcraft.spec.graph import ENDS, Graph, GraphEdge, implied_edges
from loopcraft.spec.nodes import PASS_THROUGH_KINDS, TEMPLATE_KEYS
from loopcraft.spec.problems import Place


def _dict_or_empty(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _schema_or_none(written: Any) -> dict[str, Any] | None:
    """Read a JSON Schema, which may be written as a map or as JSON text."""
    with suppress(ValueError, RecursionError):
        written = json.loads(written) if isinstance(written, str) else written
    return written if isinstance(written, dict) else None


class Outline:
    def __init__(self, data: Any) -> None:
        self.data = _dict_or_empty(data)
        self.settings = _dict_or_empty(self.data.get("settings"))
        nodes = _dict_or_empty(self.data.get("nodes"))
        self.nodes = {
            name: _dict_or_empty(node) for name, node in nodes.items() if name not in ENDS
        }
        self.kinds = {name: str(node.get("kind")) for name, node in self.nodes.items()}
        inputs = self.data.get("inputs")
        self.inputs = [
            name
            for name in [*list_or_empty(inputs), *_dict_or_empty(inputs)]
            if isinstance(name, str)
        ]
        self.edges = [_dict_or_empty(edge) for edge in list_or_empty(self.data.get("edges"))]

    @cached_property
    def graph(self) -> Graph:
        routes = {node: self.routes(node) for node in self.nodes}
        if self.data.get("edges") is None:
            return Graph(self.kinds, implied_edges(self.kinds), routes)
        edges = [
            GraphEdge(str(edge.get("from")), str(edge.get("to")), str(edge.get("when") or ALWAYS))
            for edge in self.edges
        ]
        return Graph(self.kinds, edges, routes)

    @property
    def is_imported(self) -> bool:
        return self.data.get("imported_from") is not None

    @cached_property
    def caps(self) -> dict[str, Any]:
        """Return the round cap, as written, of each evaluator and approval that has one."""
        default = self.settings.get("max_rounds")
        caps = {node: self.nodes[node].get("max_rounds") or default for node in self.graph.gates}
        return {node: cap for node, cap in caps.items() if cap is not None}

    def routes(self, node: str) -> list[str]:
        key, method = self.method(node)
        written = self.nodes[node].get("routes") if self.kinds[node] == "router" else None
        if self.kinds[node] == "evaluator" and key == "holistic":
            written = method.get("routes") or list(DEFAULT_ROUTES)
        return list(dict.fromkeys(map(str, list_or_empty(written)[:MAX_ROUTES])))

    def tools(self, node: str) -> Iterator[tuple[Place, str]]:
        """Yield the tools that the node allows or must call first. Excluded ones need not exist."""
        written, place = self.nodes[node].get("tools"), ("nodes", node, "tools")
        allowed = list_or_empty(written) or list_or_empty(_dict_or_empty(written).get("allow"))
        for index, name in enumerate(allowed):
            yield (*place, "allow", index), str(name)
        if first := _dict_or_empty(written).get("first"):
            yield (*place, "first"), str(first)

    def arguments(self, node: str) -> dict[str, Any]:
        return _dict_or_empty(self.nodes[node].get("arguments"))

    def templates(self, node: str) -> Iterator[tuple[Place, str]]:
        """Yield the node's templates that may use inputs, artifacts and other nodes' outputs."""
        written: dict[Place, Any] = {(key,): self.nodes[node].get(key) for key in TEMPLATE_KEYS}
        written |= {("arguments", key): text for key, text in self.arguments(node).items()}
        return ((("nodes", node, *at), t) for at, t in written.items() if isinstance(t, str))

    def judge_templates(self, node: str) -> Iterator[tuple[Place, str]]:
        """Yield an evaluator's questions or instructions, which may use only inputs."""
        key, method = self.method(node)
        written = {(*place, "ask"): c.get("ask") for place, c in self.criteria(node)}
        written["nodes", node, key, "instructions"] = method.get("instructions")
        return ((place, text) for place, text in written.items() if isinstance(text, str))

    def checks(self, node: str) -> Iterator[tuple[Place, Check]]:
        """Yield the node's valid checks."""
        for place, written in self.criteria(node):
            with suppress(ValueError):
                if "check" in written and isinstance(check := read_criterion(written), Check):
                    yield place, check

    def claim_sources(self, node: str) -> Iterator[tuple[Place, str]]:
        """Yield each name in the node's `supported_by` criteria."""
        for place, criterion in self.criteria(node):
            for name in list_or_empty(as_list(criterion.get("supported_by"))):
                yield (*place, "supported_by"), str(name)

    def sources(self, node: str) -> list[str]:
        """Return the names in the rubric's `sources`."""
        rubric = _dict_or_empty(self.nodes[node].get("rubric"))
        return list(map(str, list_or_empty(as_list(rubric.get("sources")))))

    def can_be_a_source(self, name: str) -> bool:
        """Return whether a node of this name can find passages."""
        kind = self.kinds.get(name)
        if kind == "generator":
            return bool(self.nodes[name].get("tools") or self.agent(name))
        return kind == "retriever"

    def agent(self, node: str) -> str | None:
        """Return the name of the agent that a generator calls, if it calls one."""
        name = self.nodes[node].get("agent") if self.kinds[node] == "generator" else None
        return name.strip() if isinstance(name, str) else None

    def documents(self, node: str) -> Iterator[tuple[Place, str]]:
        """Yield a retriever's patterns."""
        for index, pattern in enumerate(list_or_empty(as_list(self.nodes[node].get("documents")))):
            if isinstance(pattern, str) and pattern.strip():
                yield ("nodes", node, "documents", index), pattern

    def output_schema(self, node: str) -> dict[str, Any] | None:
        """Return the node's output contract, if it has one that can be read."""
        return _schema_or_none(self.nodes[node].get("output_schema"))

    def schemas(self, node: str) -> Iterator[tuple[Place, dict[str, Any]]]:
        """Yield the node's output contract and its checks' JSON Schemas, if they can be read."""
        if schema := self.output_schema(node):
            yield ("nodes", node, "output_schema"), schema
        for place, criterion in self.criteria(node):
            if schema := _schema_or_none(criterion.get("schema")):
                yield (*place, "schema"), schema

    def fields(self, node: str) -> dict[str, FieldType]:
        """Return the variable and type of each field that the node's output contract declares."""
        return list_fields(node, self.output_schema(node) or {}) if node in self.nodes else {}

    def commands(self, node: str) -> Iterator[tuple[Place, dict[str, Any]]]:
        return ((place, c) for place, c in self.criteria(node) if c.get("check") == Command.name)

    def calls_a_model(self, node: str) -> bool:
        if self.agent(node):
            return False
        if self.kinds[node] in PASS_THROUGH_KINDS:
            return bool(self.nodes[node].get("ask"))
        if self.kinds[node] != "evaluator" or self.method(node)[0] == "holistic":
            return True
        return any("check" not in criterion for _, criterion in self.criteria(node))

    def models(self, node: str) -> list[tuple[Place, str]]:
        """Return the models that the node calls, as written. An empty name means the default."""
        if not self.calls_a_model(node):
            return []
        if panel := list_or_empty(self.panel(node).get("models")):
            place = ("nodes", node, "panel", "models")
            return [((*place, index), str(name).strip()) for index, name in enumerate(panel)]
        return [(("nodes", node, "model"), str(self.nodes[node].get("model") or "").strip())]

    def all_models(self, node: str) -> list[tuple[Place, str]]:
        """Return `models`, followed by the model that the node escalates to."""
        models = self.models(node)
        if models and (second := _dict_or_empty(self.nodes[node].get("escalate")).get("model")):
            models.append((("nodes", node, "escalate", "model"), str(second).strip()))
        return models

    def named_models(self) -> set[str]:
        """Return the models that any node calls, as written."""
        return {name for node in self.nodes for _, name in self.all_models(node)}

    def panel(self, node: str) -> dict[str, Any]:
        return _dict_or_empty(self.nodes[node].get("panel"))

    def method(self, node: str) -> tuple[str, dict[str, Any]]:
        """Return an evaluator's judging key, “rubric” or “holistic”, and that key's value."""
        key = "rubric" if self.nodes[node].get("holistic") is None else "holistic"
        return key, _dict_or_empty(self.nodes[node].get(key))

    def references(self, node: str) -> Iterator[tuple[Place, str]]:
        key, method = self.method(node)
        for index, reference in enumerate(list_or_empty(method.get("references"))):
            path = reference.get("path") if isinstance(reference, dict) else reference
            if isinstance(path, str) and path.strip():
                yield ("nodes", node, key, "references", index, "path"), path

    @cached_property
    def private_references(self) -> frozenset[str]:
        """Return the paths that any evaluator marks private."""
        written = (self.method(node)[1].get("references") for node in self.nodes)
        paths = set()
        for reference in (item for items in written for item in list_or_empty(items)):
            with suppress(ValueError):
                if (parsed := Reference.model_validate(reference)).private:
                    paths.add(parsed.path)
        return frozenset(paths)

    def criteria(self, node: str) -> Iterator[tuple[Place, dict[str, Any]]]:
        rubric = _dict_or_empty(self.nodes[node].get("rubric"))
        for index, criterion in enumerate(list_or_empty(rubric.get("criteria"))):
            yield ("nodes", node, "rubric", "criteria", index), _dict_or_empty(criterion)
