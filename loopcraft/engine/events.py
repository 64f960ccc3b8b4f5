"""The events that make up a run. They are stored permanently, so a new field needs a default."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, model_validator

from judges.diagnoses import Diagnosis
from judges.fields import plain_number
from judges.guardrails.flags import Flag
from judges.guardrails.guardrails import Catch
from judges.llm.probability import Alternative
from judges.llm.routing import Choice
from judges.rubric.references import Edition
from judges.rubric.sources import Passage
from judges.verdicts import Verdict
from loopcraft.agents.calls import PinnedAgent
from loopcraft.engine.calibration_status import Standing
from loopcraft.engine.conversation import Conversation
from loopcraft.gateway.calls import Failure, Thinking, ToolCall, Usage
from loopcraft.gateway.prices import Price
from loopcraft.gateway.profiles import Profile
from loopcraft.sandbox.program import ProgramResult
from loopcraft.spec.conditions import Outcome
from loopcraft.spec.loop import Loop, Settings, stored_loop
from loopcraft.spec.output_contract import with_output_contract
from loopcraft.tools.tool import Tool

Dollars = Annotated[Decimal, PlainSerializer(plain_number, when_used="json")]
# The `when` of the jump back to the entry node in a best-of-N run. No loop has this as an edge.
RESTART_EDGE = "start afresh"
# What makes a draft unusable. "misfit" means that it breaks its output contract.
Flaw = Literal["empty", "cut_off", "misfit"]


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    PASSED = "passed"
    FINISHED = "finished"
    FAILED = "failed"
    CAPPED = "capped"
    OUT_OF_BUDGET = "out_of_budget"
    STALLED = "stalled"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    ERROR = "error"


# ACTIVE runs need a worker. UNFINISHED adds those that are waiting for a person.
ACTIVE = (Status.QUEUED, Status.RUNNING)
UNFINISHED = (*ACTIVE, Status.WAITING)


@dataclass(frozen=True)
class Charge:
    """A call's usage and cost. It is `estimated` if it is a reservation, not reported usage."""

    usage: Usage
    cost_usd: Dollars | None
    estimated: bool = False


@dataclass(frozen=True)
class TokenLimit:
    """The number of tokens that a call may generate. The provider is sent the total."""

    text: int = 0
    thinking: int = 0
    # How many times the node's limit was doubled after replies were cut off.
    doublings: int = 0

    @property
    def total(self) -> int:
        return self.text + self.thinking


@dataclass(frozen=True)
class Fix:
    """The page on which a person can fix the problem that ended a run."""

    page: Literal[
        "connection", "agent", "settings", "tools", "node", "loop", "budget", "monthly_limit"
    ]
    # The name of the connection, agent or node.
    name: str = ""


@dataclass(frozen=True)
class Draft:
    output: str
    flaw: Flaw | None = None
    # How the draft breaks its output contract, if it does.
    misfit: str | None = field(default=None, compare=False)
    artifact: str | None = field(default=None, compare=False)
    # Whether a person edited it. An edited draft never equals a judged one, even with the same
    # text.
    edited: bool = False
    edited_by: str = field(default="", compare=False)

    @property
    def editor(self) -> str | None:
        """Return who edited the draft, or None if a model wrote it. Older events have no name."""
        return (self.edited_by or "a person") if self.edited else None

    @property
    def flaw_description(self) -> str | None:
        return self.flaw and _FLAW_MESSAGES[self.flaw].format(self.misfit)


_FLAW_MESSAGES = {
    "empty": "The draft is empty.",
    "cut_off": "The draft was cut off at the token limit.",
    "misfit": "The draft breaks its output contract: {}.",
}


@dataclass(frozen=True)
class Judgement:
    """An evaluator's result for one draft."""

    draft: Draft
    verdicts: tuple[Verdict, ...]
    score: float
    outcome: Outcome
    required_missed: int
    # The earlier round whose verdicts were reused, because the draft was the same.
    same_as: int | None = None
    references: tuple[Edition, ...] = ()
    flags: tuple[Flag, ...] = ()
    # Only a holistic evaluator sets these.
    route: str | None = None
    reason: str | None = None
    suggestions: tuple[str, ...] = ()

    @property
    def rank_key(self) -> tuple[int, float]:
        """Return a sort key: fewer missed required criteria rank higher, then a higher score."""
        return -self.required_missed, self.score

    @property
    def confidence(self) -> float | None:
        """Return the lowest confidence that the judge reported."""
        return min((v.confidence for v in self.verdicts if v.confidence is not None), default=None)


@dataclass(frozen=True)
class Done:
    """The result of an approval (with the text under review), an action or a retriever."""

    outcome: Outcome
    text: str


# The class name is part of the REST API's schema, and `deeds` is a stored event field.
@dataclass(frozen=True)
class Deed:
    """A tool call that needs a person's approval, exactly as it will be made."""

    node: str
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """The setup of a run that only evaluates a given text once."""

    node: str
    output: str
    # Whether the text is a draft that another run keeps from viewers.
    is_guarded: bool = False
    # Whether a question that fails on its probability gets a written reason.
    wants_reasons: bool = True
    # The passages that the text was written from, by node, if they are known.
    passages: dict[str, tuple[Passage, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Carried:
    """The round of an earlier run that a fork continues from.

    The fork reuses it as its first round at no cost, unless a person has edited its draft.
    """

    run: str
    round: int
    node: str
    author: str
    judgement: Judgement
    outputs: dict[str, str]
    # Replaces the loop's settings. The reused round does not count towards the cap.
    settings: Settings
    artifacts: dict[str, Draft] = field(default_factory=dict)
    route: str | None = None
    # These let the fork withhold whatever the earlier run had to withhold.
    references_read: tuple[tuple[str, str], ...] = ()
    refused: tuple[Draft, ...] = ()
    is_guarded: bool = False
    # The person's text, which takes the way from `author` as if that node had written it.
    edit: Draft | None = None
    # What the person asked the generators to change.
    note: str = ""
    # Whether the note is an earlier run's, and this run's first text already follows it.
    is_note_answered: bool = False
    passages: dict[str, tuple[Passage, ...]] = field(default_factory=dict)

    @property
    def text_to_revise(self) -> str | None:
        """Return the text that the note asks to change, unless there is no note to answer."""
        if not self.note or self.is_note_answered:
            return None
        return (self.edit or self.judgement.draft).output


@dataclass(frozen=True)
class InBatch:
    """The batch whose budget and concurrency limit a run shares."""

    id: int
    # Replaces the loop's settings. The budgets here are the run's own, and the batch's apply too.
    settings: Settings


@dataclass(frozen=True)
class InExperiment:
    """The setup of a run in an experiment.

    Such a run never asks for approval or calls a tool that writes.
    """

    # The loop as JSON, used instead of the run's version. It may have a row's own criteria, or
    # another model or prompt.
    document: str
    # Whether each draft starts from scratch, with no feedback to any generator (best-of-N).
    afresh: bool = False
    # Whether the run judges a text from a loop that may withhold its output.
    is_guarded: bool = False


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)
    name: ClassVar[str]

    node: str | None = None
    round: int | None = None


class RunQueued(Event):
    """The first event. It pins all that a run needs besides its loop, so any process can run it."""

    name = "run.queue"
    inputs: dict[str, str]
    models: dict[str, str]
    prices: dict[str, Price | None]
    # The judges' models, for each node that has several judges.
    panels: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    # The second judge's model, for each evaluator that escalates.
    escalations: dict[str, str] = Field(default_factory=dict)
    # A loop as JSON that is used instead of the run's version, to try a change to its judge.
    document: str = ""
    # The folder that references and documents are read from, or None for the workspace.
    folder: str | None = None
    reference_bytes: dict[str, int] = Field(default_factory=dict)
    trial: Trial | None = None
    # The connection's name, for each model that is reached through a connection.
    connections: dict[str, str] = Field(default_factory=dict)
    # Set when the run is a fork that continues from a round of an earlier run.
    carried: Carried | None = None
    batch: InBatch | None = None
    experiment: InExperiment | None = None
    # Each evaluator's calibration status when the run started.
    calibration: dict[str, Standing] = Field(default_factory=dict)
    # The tools that the loop may use, as they were described when the run started.
    tools: dict[str, Tool] = Field(default_factory=dict)
    # The agents that the generators call, by name. `models` and `prices` list them too.
    agents: dict[str, PinnedAgent] = Field(default_factory=dict)
    # Notices for the user that do not stop the run.
    notices: tuple[str, ...] = ()
    started_by: str = ""
    # A profile for each model that is in litellm's table or needs special handling.
    profiles: dict[str, Profile] = Field(default_factory=dict)
    # Replaces the loop's settings when a person gave this run a different budget.
    settings: Settings | None = None
    sends_webhooks: bool = True
    # True if `keep_texts_days` does not apply, because the text is an example that its owner keeps.
    is_never_purged: bool = False
    # A chat request's earlier turns, and the JSON Schema that it wants the output to fit.
    conversation: Conversation | None = None
    output_schema: dict[str, Any] | None = None
    # The caller's own labels: whom the run is for, and anything else to find it by.
    user: str = ""
    metadata: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, data: Any) -> Any:
        """Fill in two fields that an older event of a run in a batch only implies."""
        if isinstance(data, dict) and data.get("batch") and "sends_webhooks" not in data:
            return {"sends_webhooks": False, "is_never_purged": not data.get("experiment"), **data}
        return data

    def limited_loop(self, loop: Loop) -> Loop:
        """Return the loop with the limits and the output contract that apply to this run."""
        if self.experiment:
            return stored_loop(self.experiment.document)
        loop = stored_loop(self.document) if self.document else loop
        if self.output_schema is not None:
            loop = with_output_contract(loop, self.output_schema)
        override = self.batch or self.carried
        if self.carried and self.carried.settings.max_rounds:
            uncapped = {"max_rounds": None}
            nodes = {
                name: loop.nodes[name].model_copy(update=uncapped) for name in loop.graph.gates
            }
            loop = loop.model_copy(update={"nodes": loop.nodes | nodes})
        settings = override.settings if override else self.settings
        return loop.model_copy(update={"settings": settings}) if settings else loop

    def for_the_chat_of(self, earlier: "RunQueued") -> "RunQueued":
        """Return this setup with an earlier run's conversation and requested output contract."""
        chat = {"conversation": earlier.conversation, "output_schema": earlier.output_schema}
        return self.model_copy(update=chat)

    def in_context(self, values: Mapping[str, str]) -> Mapping[str, str]:
        """Return template values as a judge or a router reads them: after any earlier turns."""
        return self.conversation.in_context(values) if self.conversation else values

    @property
    def judged_inputs(self) -> Mapping[str, str]:
        return self.in_context(self.inputs)

    def profile(self, model: str) -> Profile:
        return self.profiles.get(model) or Profile()

    @property
    def reused_round(self) -> Carried | None:
        """Return the earlier run's round, if this run's first round is a copy of it."""
        return self.carried if self.carried and not self.carried.edit else None

    @property
    def restarts_each_round(self) -> bool:
        return self.experiment is not None and self.experiment.afresh

    @property
    def judges_a_withheld_text(self) -> bool:
        return any(part and part.is_guarded for part in (self.trial, self.experiment))

    def judges(self, node: str) -> tuple[str, ...]:
        return self.panels.get(node) or (self.models[node],)


class RunStarted(Event):
    name = "run.start"


class RunPaused(Event):
    name = "run.pause"


class RunResumed(Event):
    name = "run.resume"


class RunEnded(Event):
    name = "run.end"
    status: Status
    reason: str
    diagnoses: tuple[Diagnosis, ...] = ()
    fix: Fix | None = None
    # For an error: the reason without anything that a model, provider, tool or check said.
    summary: str = ""
    # Who cancelled the run.
    person: str | None = None


class NodeStarted(Event):
    name = "node.start"
    kind: str


class NodeCompleted(Event):
    name = "node.complete"
    kind: str
    result: Annotated[Judgement | Draft | Choice | Done, Field(union_mode="left_to_right")]
    # How many times the node has run, including this time.
    iteration: int = 1
    # A generator's other drafts. The next evaluator keeps the best of them all.
    other_drafts: tuple[Draft, ...] = ()


class Warned(Event):
    name = "warning"
    code: str
    message: str

    @property
    def may_quote_a_draft(self) -> bool:
        return self.code == "FLAWED_DRAFT"


class Planned(Event):
    name = "plan.complete"
    plan: str


class DraftJudged(Event):
    """One of a round's several drafts has been judged."""

    name = "draft.judge"
    judgement: Judgement


class ToolStarted(Event):
    name = "tool.start"
    tool: str
    arguments: dict[str, Any]
    # The idempotency key of a call that a person approved and that may write.
    key: str | None = None


class ToolCompleted(Event):
    """A tool call ended. A refused call never started, and does not count towards the cap."""

    name = "tool.complete"
    tool: str
    outcome: Literal["done", "failed", "refused", "unknown"]
    text: str
    # How many bytes the tool's size limit cut from the text.
    bytes_cut: int = 0


class Caught(Event):
    """The guardrails found something."""

    name = "guardrail.catch"
    catches: tuple[Catch, ...]


class ApprovalRequested(Event):
    """Everything that the approver sees besides the rounds, after the guardrails have run."""

    name = "approval.request"
    about: Literal["text", "tools"]
    message: str
    text: str | None
    deeds: tuple[Deed, ...]
    # The run's other artifacts, by name.
    other_texts: dict[str, str] = Field(default_factory=dict)
    catches: tuple[Catch, ...] = ()
    deadline_seconds: float | None = None


class Decided(Event):
    name = "approval.decide"
    approved: bool
    # None when the deadline decided.
    person: str | None
    # A digest of what the approver saw.
    digest: str
    comment: str = ""
    # The person's replacement for the draft. No judge has seen it.
    edited: str | None = None
    # The approved calls. Each may be made once.
    deeds: tuple[Deed, ...] = ()


class CommandStarted(Event):
    name = "command.start"
    criterion: str
    command: str


class CommandCompleted(Event):
    name = "command.complete"
    criterion: str
    ran: ProgramResult


class ReferencesRead(Event):
    name = "references.read"
    editions: tuple[Edition, ...]
    texts: dict[str, str]


class Retrieved(Event):
    """A retriever's search, and exactly what it found."""

    name = "documents.search"
    query: str
    passages: tuple[Passage, ...]
    # How many documents were searched, and how many could not be read, with the first reasons.
    documents: int
    skipped: int = 0
    problems: tuple[str, ...] = ()


class ChecksCompleted(Event):
    """The checks' verdicts, stored before a judge is called so that the checks run only once."""

    name = "checks.complete"
    verdicts: tuple[Verdict, ...]


class EdgeTaken(Event):
    name = "edge.take"
    to: str
    when: str


class CallStarted(Event):
    name = "call.start"
    call: int
    model: str
    reserved: Charge
    # Why the model is being asked again.
    note: str | None = None
    # Which of the node's calls this is, such as the judge on a panel or the criterion.
    part: str = ""
    limit: TokenLimit = TokenLimit()


class CallCompleted(Event):
    name = "call.complete"
    call: int
    text: str
    cut_off: bool
    charge: Charge
    tool_calls: tuple[ToolCall, ...] = ()
    thinking: Thinking | None = None
    logprobs: tuple[Alternative, ...] | None = None
    # The sources that an agent returned, or None if it named none.
    sources: tuple[Passage, ...] | None = None
    limit: TokenLimit = TokenLimit()


class CallFailed(Event):
    name = "call.fail"
    call: int
    failure: Failure
    charge: Charge


_EVENT_CLASSES = {kind.name: kind for kind in Event.__subclasses__()}


class UnknownEvent(ValueError):
    """The event's name is not one that this release writes."""


def read_event(name: str, data: str, *, strict: bool = False) -> Event:
    """Parse a stored event. With `strict`, an unknown field is an error. Raises ValueError."""
    if name not in _EVENT_CLASSES:
        raise UnknownEvent(name)
    return _EVENT_CLASSES[name].model_validate_json(data, extra="forbid" if strict else None)
