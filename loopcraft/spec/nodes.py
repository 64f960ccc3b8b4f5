"""The schema of each node kind."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from judges.checks.command import Command
from judges.checks.json_data import JsonSchema
from judges.examples import WorkedExample
from judges.fields import Fields, Share, Text, as_list, suggest, validation_error
from judges.llm.holistic import OVERALL, Holistic
from judges.llm.panel import Voting
from judges.llm.routing import Routes
from judges.rubric.criteria import Support
from judges.rubric.references import Reference
from judges.rubric.rubric import Rubric
from judges.text.filenames import FileName
from judges.verdicts import Verdict

DEFAULT_BAND = (Decimal("0.1"), Decimal("0.9"))
DEFAULT_PASSAGES = 5
MAX_PATTERNS = 200
# The keys of a node whose value is a template, which may use other nodes' outputs.
TEMPLATE_KEYS = ("prompt", "system", "ask", "query", "message")
# The keys of a generator that do not apply to an agent.
MODEL_ONLY_KEYS = (
    *("model", "tools", "plan"),
    *("temperature", "reasoning", "max_thinking_tokens", "options"),
)


def _check_model_name(name: str) -> str:
    if "://" in name:
        hint = "Name the model, and set the address in the environment (OPENAI_API_BASE)."
        raise validation_error("A model name cannot be a URL.", hint)
    return name.strip()


def _check_agent_name(name: str) -> str:
    if "://" in name:
        hint = "An administrator registers its address with `loopcraft agents add`."
        raise validation_error("“agent” names a registered agent, and cannot be a URL.", hint)
    return name.strip()


AgentName = Annotated[Text, Field(max_length=500), AfterValidator(_check_agent_name)]
ModelName = Annotated[Text, Field(max_length=500), AfterValidator(_check_model_name)]


class Node(Fields):
    kind: str

    @property
    def calls_a_model(self) -> bool:
        return False

    @property
    def output_token_limit(self) -> int:
        """Return the maximum number of tokens that the node's model may write in one reply."""
        return 0

    @property
    def choices(self) -> tuple[str, ...]:
        """Return the routes that the node's model chooses from."""
        return ()


class Options(Fields):
    """Sampling settings, under their names in OpenAI's protocol."""

    seed: int | None = Field(None, ge=-(2**53), le=2**53)
    top_p: float | None = Field(None, ge=0, le=1)
    top_k: int | None = Field(None, ge=0, le=1_000_000)
    min_p: float | None = Field(None, ge=0, le=1)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    repetition_penalty: float | None = Field(None, gt=0, le=2)
    stop: Annotated[
        tuple[Annotated[str, Field(min_length=1, max_length=200)], ...],
        Field(max_length=4),
        BeforeValidator(as_list),
    ] = ()


class ModelNode(Node):
    model: ModelName | None = None
    max_output_tokens: int | None = Field(None, ge=1, le=1_000_000)
    temperature: float | None = Field(None, ge=0, le=2)
    reasoning: Literal["none", "low", "medium", "high"] | None = None
    max_thinking_tokens: int | None = Field(None, ge=0, le=1_000_000)
    options: Options = Options()

    @property
    def calls_a_model(self) -> bool:
        return True

    @property
    def output_token_limit(self) -> int:
        return self.max_output_tokens or 1024


class Tools(Fields):
    """The registered tools that a generator may call.

    In a name, * matches any characters. A plain list is short for `allow`.
    """

    allow: tuple[Text, ...] = ()
    exclude: tuple[Text, ...] = ()
    first: Text | None = None
    # The maximum number of replies that call tools, in one visit to the node.
    max_steps: int = Field(5, ge=1, le=100)
    # If true, even read-only calls wait for approval.
    approve_all: bool = False
    deadline_seconds: float | None = Field(None, gt=0, le=10**9)

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_list(cls, data: Any) -> Any:
        return {"allow": data} if isinstance(data, list) else data

    @model_validator(mode="after")
    def _check_first_tool(self) -> Self:
        if self.first and matches(self.first, self.exclude):
            raise validation_error(
                f"“{self.first}” must be called first, but is excluded.", "Choose one."
            )
        return self

    def permits(self, name: str) -> bool:
        """Return whether the tool may be called. With only `exclude`, all others are allowed."""
        allowed = self.allow or (("*",) if self.exclude else ())
        return name == self.first or (matches(name, allowed) and not matches(name, self.exclude))


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


_NO_PROMPT = object()


class Generator(ModelNode):
    # An outside agent, which is called in place of a model.
    agent: AgentName | None = None
    # Only an agent can do without one.
    prompt: Text = ""
    system: str = ""
    artifact: FileName | None = None
    plan: bool = False
    drafts: int = Field(1, ge=1, le=16)
    output_schema: JsonSchema | None = None
    tools: Tools = Tools()

    @model_validator(mode="before")
    @classmethod
    def _require_prompt(cls, data: Any) -> Any:
        """Mark a missing prompt, so that its error is reported at that key."""
        lacks_one = isinstance(data, Mapping) and data.get("prompt") is None
        return {**data, "prompt": _NO_PROMPT} if lacks_one and not data.get("agent") else data

    @field_validator("prompt", mode="before")
    @classmethod
    def _report_missing_prompt(cls, prompt: Any) -> Any:
        if prompt is _NO_PROMPT:
            hint = "Tell the model what to write."
            raise validation_error("“prompt” is missing.", hint, "MISSING_VALUE")
        return prompt

    @model_validator(mode="after")
    def _check_agent(self) -> Self:
        for key in MODEL_ONLY_KEYS if self.agent else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                message = f"“{key}” is for a model, and this generator calls an agent."
                raise validation_error(message, "Remove it, and set it up in the agent itself.")
        return self

    @property
    def calls_a_model(self) -> bool:
        return self.agent is None

    def with_default_prompt(self, inputs: Collection[str]) -> Self:
        """Return the node, with a prompt that lists the inputs if it has none."""
        if self.prompt:
            return self
        lines = []
        for name in inputs:
            variable = "{{ " + name + " }}"
            lines.append(f"{name}: {variable}" if len(inputs) > 1 else variable)
        return self.model_copy(update={"prompt": "\n\n".join(lines) or "Write the text."})


class Router(ModelNode):
    ask: Text | None = None
    routes: Routes | None = None

    @model_validator(mode="after")
    def _check_question_and_routes(self) -> Self:
        if self.ask and not self.routes:
            hint = "List the routes that the model chooses from."
            raise validation_error(
                "The router has a question, but no routes.", hint, "MISSING_VALUE"
            )
        if self.routes and not self.ask:
            hint = "Write the question, or remove the routes and test the inputs on its edges."
            raise validation_error("The router has routes, but no question.", hint, "MISSING_VALUE")
        return self

    @property
    def calls_a_model(self) -> bool:
        return self.ask is not None

    @property
    def output_token_limit(self) -> int:
        return self.max_output_tokens or 200

    @property
    def choices(self) -> tuple[str, ...]:
        return self.routes or ()


class Panel(Fields):
    """A panel of judges. Each of `models` (default: the node's model) judges `samples` times."""

    models: tuple[ModelName, ...] = Field((), max_length=9)
    samples: int = Field(1, ge=1, le=9)
    vote: Voting = "majority"


class Escalation(Fields):
    """A second judge, which decides the criteria that the first judge is in doubt about."""

    model: ModelName
    # The lowest and the highest probability that count as doubt.
    between: tuple[Share, ...] = DEFAULT_BAND

    @field_validator("between")
    @classmethod
    def _check_band(cls, band: tuple[Decimal, ...]) -> tuple[Decimal, ...]:
        if len(band) != 2 or band[0] > band[1]:
            raise validation_error(
                "“between” needs two probabilities, the lower one first.",
                "For example 0.1 and 0.9.",
            )
        return band

    def applies_to(self, verdict: Verdict) -> bool:
        if verdict.probability is None:
            return verdict.verdict == "unsure"
        return float(self.between[0]) <= verdict.probability <= float(self.between[1])


class Evaluator(ModelNode):
    rubric: Rubric | None = None
    holistic: Holistic | None = None
    panel: Panel = Panel()
    one_call_each: bool = False
    # If omitted, each judge model's own default applies.
    method: Literal["probability", "reasoning"] | None = None
    escalate: Escalation | None = None
    # Overrides the loop's round cap.
    max_rounds: int | None = Field(None, ge=1, le=1000)

    @model_validator(mode="after")
    def _check_judging_method(self) -> Self:
        if self.rubric is None and self.holistic is None:
            hint = "Give it a “rubric” with criteria, or “holistic” instructions."
            raise validation_error("The evaluator has nothing to judge by.", hint, "MISSING_VALUE")
        if self.rubric and self.holistic:
            raise validation_error(
                "An evaluator has “rubric” or “holistic”, never both.",
                "Split it into two evaluators.",
            )
        if self.holistic and (self.method == "probability" or self.escalate):
            key = "escalate" if self.escalate else "method: probability"
            raise validation_error(
                f"“{key}” is for a rubric's questions.", "Remove it, or use a rubric."
            )
        if self.model and self.panel.models:
            hint = "Move the model into the panel's list, or remove the list."
            raise validation_error("This evaluator has both a model and a panel of models.", hint)
        return self

    @property
    def calls_a_model(self) -> bool:
        return self.rubric is None or bool(self.rubric.model_judged)

    @property
    def choices(self) -> tuple[str, ...]:
        return self.holistic.routes if self.holistic else ()

    @property
    def has_claims(self) -> bool:
        return bool(self.rubric and any(isinstance(c, Support) for c in self.rubric.criteria))

    @property
    def commands(self) -> list[Command]:
        return self.rubric.commands if self.rubric else []

    @property
    def references(self) -> tuple[Reference, ...]:
        method = self.rubric or self.holistic
        return method.references if method else ()

    @property
    def sources(self) -> tuple[str, ...]:
        return self.rubric.sources if self.rubric else ()

    @property
    def worked_examples(self) -> dict[str, tuple[WorkedExample, ...]]:
        """Return the worked examples for each verdict that a model gives, by verdict id."""
        if self.holistic:
            return {OVERALL: self.holistic.examples}
        return {q.id: q.examples for q in self.rubric.questions} if self.rubric else {}

    @property
    def output_token_limit(self) -> int:
        if self.rubric is None:
            return self.max_output_tokens or 600
        questions = 1 if self.one_call_each else len(self.rubric.questions)
        return self.max_output_tokens or 200 + 150 * questions


class Retriever(Node):
    # The names of documents or folders. In a name, * matches any characters.
    documents: Annotated[
        tuple[Annotated[Text, Field(max_length=500)], ...],
        Field(min_length=1, max_length=MAX_PATTERNS),
        BeforeValidator(as_list),
    ]
    query: Text
    passages: int = Field(DEFAULT_PASSAGES, ge=1, le=50)


class Approval(Node):
    message: Text = "May this go on?"
    # After this deadline, the request counts as rejected.
    deadline_seconds: float | None = Field(None, gt=0, le=10**9)
    # The maximum number of decisions. Overrides the loop's round cap.
    max_rounds: int | None = Field(None, ge=1, le=1000)


class Action(Node):
    tool: Text
    arguments: dict[str, str] = Field(default_factory=dict)


NODE_KINDS: dict[str, type[Node]] = {
    "generator": Generator,
    "evaluator": Evaluator,
    "router": Router,
    "retriever": Retriever,
    "approval": Approval,
    "action": Action,
}
# The node kinds that neither write a draft nor judge one.
PASS_THROUGH_KINDS = NODE_KINDS.keys() - {"generator", "evaluator"}


def parse_node(data: Any, info: ValidationInfo) -> Any:
    """Validate a node with the class that its `kind` names."""
    if not isinstance(data, Mapping):
        return data
    kind = data.get("kind")
    if kind is None:
        hint = f"Add “kind”, one of: {', '.join(NODE_KINDS)}."
        raise validation_error("The node has no kind.", hint, "MISSING_VALUE")
    if str(kind) not in NODE_KINDS:
        raise validation_error(
            f"There is no kind “{kind}”.", suggest(kind, NODE_KINDS), "UNKNOWN_KIND"
        )
    return NODE_KINDS[kind].model_validate(data, context=info.context)
