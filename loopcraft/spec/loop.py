"""The schema of a loop."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from judges.examples import WorkedExample
from judges.fields import Amount, Fields, Text, fault, suggest
from judges.holistic import OVERALL, Holistic
from judges.panel import Voting
from judges.references import Reference
from judges.rubric import Rubric
from loopcraft.spec.conditions import ALWAYS, CONDITIONS, ROUND_OUTCOMES, Outcome
from loopcraft.spec.graph import ENDS, Arrow, Graph, implied_arrows

FORMAT = 1
UNTITLED = "Untitled loop"
MOST_COORDINATE = 1_000_000


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        hint = "Use up to 64 letters, digits, “_” and “-”, with no spaces."
        raise fault(f"“{name}” cannot be a name.", hint, "INVALID_NAME")
    return name


def _node_id(name: str) -> str:
    if name in ENDS:
        raise fault(f"“{name}” is a built-in end.", "Give the node another name.", "INVALID_NAME")
    return check_name(name)


def _model_name(name: str) -> str:
    if "://" in name:
        hint = "Name the model, and set the address in the environment (OPENAI_API_BASE)."
        raise fault("A loop never holds an endpoint.", hint)
    return name.strip()


Name = Annotated[str, AfterValidator(check_name)]
ModelName = Annotated[Text, Field(max_length=500), AfterValidator(_model_name)]


class Input(Fields):
    description: str = ""
    default: str | None = None
    # Part of a generator's instructions, so it is never put between tags there.
    trusted: bool = False


class Settings(Fields):
    max_rounds: int | None = Field(None, ge=1, le=1000)
    budget_usd: Amount | None = None
    max_tokens: int | None = Field(None, ge=0, le=10**12)
    patience: int | None = Field(None, ge=1, le=1000)
    on_limit: Literal["best", "block"] = "best"
    retries: int = Field(3, ge=0, le=20)
    timeout_seconds: float | None = Field(None, gt=0, le=86_400)
    require_calibration: bool = False

    @property
    def has_budget(self) -> bool:
        return self.budget_usd is not None or self.max_tokens is not None


class Node(Fields):
    outcomes: ClassVar[tuple[Outcome, ...]]

    kind: str
    model: ModelName | None = None
    max_output_tokens: int | None = Field(None, ge=1, le=1_000_000)
    temperature: float | None = Field(None, ge=0, le=2)

    @property
    def asks_a_model(self) -> bool:
        return True

    @property
    def room(self) -> int:
        """The most tokens that its model may write in one reply."""
        return self.max_output_tokens or 1024


class Generator(Node):
    outcomes = (Outcome.DONE,)

    prompt: Text
    system: str = ""


class Panel(Fields):
    """Each model judges `samples` times. With no `models`, the node's own model does."""

    models: tuple[ModelName, ...] = Field((), max_length=9)
    samples: int = Field(1, ge=1, le=9)
    vote: Voting = "majority"


class Evaluator(Node):
    outcomes = ROUND_OUTCOMES

    rubric: Rubric | None = None
    holistic: Holistic | None = None
    panel: Panel = Panel()
    one_call_each: bool = False

    @model_validator(mode="after")
    def _judges_one_way(self) -> Self:
        if self.rubric is None and self.holistic is None:
            hint = "Give it a “rubric” with criteria, or “holistic” instructions."
            raise fault("The evaluator has nothing to judge by.", hint, "MISSING_VALUE")
        if self.rubric and self.holistic:
            raise fault("An evaluator has “rubric” or “holistic”, never both.", "Make it two.")
        if self.model and self.panel.models:
            hint = "Move the model into the panel's list, or remove the list."
            raise fault("This evaluator has both a model and a panel of models.", hint)
        return self

    @property
    def asks_a_model(self) -> bool:
        return self.rubric is None or bool(self.rubric.questions)

    @property
    def references(self) -> tuple[Reference, ...]:
        method = self.rubric or self.holistic
        return method.references if method else ()

    @property
    def worked_examples(self) -> dict[str, tuple[WorkedExample, ...]]:
        """For each verdict that a model gives, by its id."""
        if self.holistic:
            return {OVERALL: self.holistic.examples}
        return {q.id: q.examples for q in self.rubric.questions} if self.rubric else {}

    @property
    def room(self) -> int:
        if self.rubric is None:
            return self.max_output_tokens or 600
        questions = 1 if self.one_call_each else len(self.rubric.questions)
        return self.max_output_tokens or 200 + 150 * questions


NODE_KINDS: dict[str, type[Node]] = {"generator": Generator, "evaluator": Evaluator}


def _of_its_kind(data: Any, info: ValidationInfo) -> Any:
    if not isinstance(data, Mapping):
        return data
    kind = data.get("kind")
    if kind is None:
        hint = f"Add “kind”, one of: {', '.join(NODE_KINDS)}."
        raise fault("The node has no kind.", hint, "MISSING_VALUE")
    if str(kind) not in NODE_KINDS:
        raise fault(f"There is no kind “{kind}”.", suggest(kind, NODE_KINDS), "UNKNOWN_KIND")
    return NODE_KINDS[kind].model_validate(data, context=info.context)


class Edge(Fields):
    source: str = Field(alias="from")
    to: str
    when: str = ALWAYS

    @field_validator("when")
    @classmethod
    def _is_known(cls, when: str) -> str:
        if when not in CONDITIONS:
            message = f"There is no condition “{when}”."
            raise fault(message, suggest(when, CONDITIONS), "UNKNOWN_CONDITION")
        return when


Coordinate = Annotated[float, Field(ge=-MOST_COORDINATE, le=MOST_COORDINATE)]


class Position(Fields):
    x: Coordinate
    y: Coordinate


class Loop(Fields):
    loopcraft: int
    name: Text = Field(UNTITLED, max_length=200)
    description: str = ""
    inputs: dict[Name, Input] = Field(default_factory=dict)
    settings: Settings = Settings()
    nodes: dict[
        Annotated[str, AfterValidator(_node_id)],
        Annotated[SerializeAsAny[Node], BeforeValidator(_of_its_kind)],
    ]
    edges: tuple[Edge, ...] | None = None
    layout: dict[str, Position] = Field(default_factory=dict)

    @field_validator("loopcraft")
    @classmethod
    def _is_our_format(cls, version: int) -> int:
        if version != FORMAT:
            hint = f"This LoopCraft reads format {FORMAT}. Upgrade it for a later one."
            raise fault(f"The file is in format {version}.", hint, "UNKNOWN_FORMAT")
        return version

    @field_validator("inputs", mode="before")
    @classmethod
    def _as_a_map(cls, inputs: Any) -> Any:
        if isinstance(inputs, list) and all(isinstance(name, str) for name in inputs):
            return {name: {} for name in inputs}
        if isinstance(inputs, Mapping):
            return {name: {} if details is None else details for name, details in inputs.items()}
        raise fault(
            "“inputs” is neither a list of names nor a map.",
            "Write “inputs: [topic]”, or map each name to its description and default.",
        )

    @cached_property
    def graph(self) -> Graph:
        kinds = {node_id: node.kind for node_id, node in self.nodes.items()}
        if self.edges is None:
            return Graph(kinds, implied_arrows(kinds))
        return Graph(kinds, [Arrow(edge.source, edge.to, edge.when) for edge in self.edges])

    @cached_property
    def evaluators(self) -> dict[str, Evaluator]:
        return {name: node for name, node in self.nodes.items() if isinstance(node, Evaluator)}

    @cached_property
    def private_references(self) -> frozenset[str]:
        """Private for one evaluator is private for all."""
        evaluators = self.evaluators.values()
        return frozenset(r.path for node in evaluators for r in node.references if r.private)

    def document(self) -> dict[str, Any]:
        """The one spelling of this loop: edges written out, defaults and layout left out."""
        document = self.model_dump(mode="json", exclude_defaults=True, exclude={"edges", "layout"})
        edges = [{"from": a.source, "to": a.target, "when": a.when} for a in self.graph.arrows]
        return {**document, "edges": edges}
