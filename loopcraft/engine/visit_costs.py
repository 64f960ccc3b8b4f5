"""Compute the most that one visit to a node can cost, before its texts exist."""

from collections.abc import Container, Iterator
from functools import cache, cached_property
from typing import Any

from judges.checks.input_variables import variables_in
from judges.llm.claims import MAX_CLAIMS, split_claims
from judges.llm.prompt import WARNING
from judges.llm.schemas import MAX_QUOTE_CHOICES, MAX_QUOTE_LENGTH
from judges.rubric.sources import format_passages, max_formatted_bytes
from loopcraft.agents.calls import MAX_SOURCES, AgentRequest
from loopcraft.base.frozen import replace
from loopcraft.engine.nodes import generator_prompt, tool_use
from loopcraft.engine.nodes.approval import MAX_COMMENT_LENGTH
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions, for_this_run
from loopcraft.engine.nodes.judge_material import material_for
from loopcraft.engine.nodes.judge_panel import possible_tasks
from loopcraft.engine.nodes.judge_tasks import JudgeTask, ProbabilityTask, QuestionsTask
from loopcraft.engine.nodes.router import router_request
from loopcraft.engine.requests import build_request
from loopcraft.engine.retries import MAX_ATTEMPTS, worst_charge
from loopcraft.engine.state import Spend, State
from loopcraft.engine.token_limits import (
    MAX_DOUBLINGS,
    ObservedLimits,
    prepare_request,
    token_limit_for,
)
from loopcraft.gateway.calls import Request
from loopcraft.gateway.names import takes_exact_schemas
from loopcraft.sandbox.program import TAIL_BYTES
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Action, Evaluator, Generator, Retriever, Router
from loopcraft.spec.variables import ARTIFACTS, variables

# Input is reserved by the byte. A token of prose is four to five bytes, so this leaves a margin.
BYTES_PER_TOKEN = 6
# The size of the feedback's fixed wording, and of each failed item with a check's reason.
FEEDBACK_BYTES = 200
# The size of the tags around a value in a prompt.
TAG_BYTES = 150
# The size of the explanation that a model gets when it is asked again.
RETRY_NOTE_BYTES = 1500
# A request without the texts that do not exist yet, and the maximum size of those in bytes.
_Call = tuple[Request, int]


class VisitCosts:
    """The worst-case spend of one visit to a node, if no draft exceeds `draft_tokens` tokens.

    The nodes in `searching` may yet find new passages. Any other node's are those in the state.
    """

    def __init__(
        self,
        loop: Loop,
        state: State,
        draft_tokens: int,
        searching: Container[str],
        *,
        with_tools: bool = True,
    ) -> None:
        self.loop = loop
        self.state = state
        self.searching = searching
        self.with_tools = with_tools
        self.draft_bytes = draft_tokens * BYTES_PER_TOKEN
        self._calls = cache(lambda node: list(self._node_calls(node)))

    def spend(self, node: str) -> Spend:
        return sum((self._spend(node, *call) for call in self._calls(node)), Spend())

    def min_spend(self, node: str) -> Spend:
        """Return the spend with only the thinking allowances that the node sets itself."""
        calls = (
            (replace(request, max_thinking_tokens=request.max_thinking_tokens or 0), unknown_bytes)
            for request, unknown_bytes in self._calls(node)
        )
        return sum((self._spend(node, *call) for call in calls), Spend())

    def spend_with_retries(self, node: str) -> Spend:
        total = Spend()
        for request, unknown_bytes in self._calls(node):
            for repeat in range(MAX_ATTEMPTS):
                retry_note = self._retry_note_bytes(node) if repeat else 0
                total += self._spend(node, request, unknown_bytes + retry_note, at_max_limit=True)
        return total * (self.loop.settings.retries + 1)

    def _retry_note_bytes(self, node: str) -> int:
        generator = self.loop.generators.get(node)
        is_shown_its_reply = generator is not None and generator.output_schema is not None
        return RETRY_NOTE_BYTES + (self.draft_bytes if is_shown_its_reply else 0)

    def _spend(
        self, node: str, request: Request, unknown_bytes: int, *, at_max_limit: bool = False
    ) -> Spend:
        setup, learned = self.state.setup, self.state.learned.get(request.model, ObservedLimits())
        profile, doublings = setup.profile(request.model), learned.doublings.get(node, 0)
        if at_max_limit:
            # Any model may turn out to think, and a raised limit stays for the rest of the run.
            learned, doublings = ObservedLimits(thinks=True), MAX_DOUBLINGS
        sent = prepare_request(
            request, profile, learned, token_limit_for(request, profile, learned, doublings)
        )
        extra_input = 0 if isinstance(request, AgentRequest) else unknown_bytes
        return Spend.of(worst_charge(setup.prices[request.model], sent, extra_input))

    def _node_calls(self, name: str) -> Iterator[_Call]:
        node = self.loop.nodes[name]
        if isinstance(node, Generator) and node.agent:
            request: Request = AgentRequest(self.state.setup.models[name], [], 0, prompt="")
            yield from [(request, 0)] * node.drafts
        elif isinstance(node, Generator):
            yield from self._generator_calls(name, node)
        elif isinstance(node, Evaluator) and node.calls_a_model:
            yield from self._evaluator_calls(name, node)
        elif isinstance(node, Router) and node.ask:
            setup = self.state.setup
            values = setup.in_context(generator_prompt.template_values(State(setup), node.ask))
            request = router_request(node, self.state.setup.models[name], values, ())
            yield request, self._bytes_of_values(node.ask)

    def _generator_calls(self, name: str, node: Generator) -> Iterator[_Call]:
        loop, setup = self.loop, self.state.setup
        model, tools = setup.models[name], tool_use.available_tools(self.state, node)
        messages = generator_prompt.build_prompt(loop, State(setup), name, node)
        unknown_bytes = self._bytes_of_values(node.prompt + node.system)
        if setup.carried or (loop.graph.sources(name) and loop.graph.gates):
            unknown_bytes += self.draft_bytes + self._feedback_bytes
            unknown_bytes += TAG_BYTES if setup.carried or loop.graph.approvals else 0
        if node.plan:
            messages = generator_prompt.with_plan_instruction(
                messages, (t.name_for_models for t in tools), again=True
            )
            yield build_request(node, model, messages), unknown_bytes
            unknown_bytes += self.draft_bytes + TAG_BYTES
        messages = generator_prompt.with_draft_instructions(
            messages, node, "." if node.plan else None
        )
        request = generator_prompt.draft_request(node, model, messages, tools)
        results_left = loop.settings.max_tool_calls
        for _ in range(node.tools.max_steps if tools and self.with_tools else 0):
            yield request, unknown_bytes
            results = tool_use.MAX_CALLS_PER_STEP
            unknown_bytes += self.draft_bytes + results * 2 * TAG_BYTES
            if results_left is not None:
                results = min(results, results_left)
                results_left -= results
            unknown_bytes += results * max(tool.max_bytes for tool in tools)
        yield from [(request, unknown_bytes)] * node.drafts

    def _evaluator_calls(self, name: str, node: Evaluator) -> Iterator[_Call]:
        state, paths = self.state, [reference.path for reference in node.references]
        material = material_for(
            "", state.setup.judged_inputs, dict.fromkeys(paths, ""), dict.fromkeys(node.sources, ())
        )
        node = for_this_run(node, state)
        trial = state.setup.trial
        generators = (self.loop.generators.get(source) for source in self.loop.graph.sources(name))
        drafts = 1 if trial else max((w.drafts for w in generators if w), default=1)
        claim_count = len(split_claims(trial.output)) if trial and node.has_claims else MAX_CLAIMS
        fixed_bytes = len(WARNING) + sum(state.reference_bytes[p] for p in paths)
        fixed_bytes += sum(map(self._passage_bytes, node.sources))
        for task in possible_tasks(node, name, state, claim_count):
            yield from [(task.request(material), fixed_bytes + self._draft_bytes_in(task))] * drafts

    def _draft_bytes_in(self, task: JudgeTask[Any]) -> int:
        if isinstance(task, ProbabilityTask) and task.claim_number > 1:
            # Together the claims are one draft, which is counted with the first.
            return 0
        if isinstance(task, QuestionsTask) and takes_exact_schemas(task.judge.model):
            # Each question's schema lists the quotes to choose from.
            quotes = min(self.draft_bytes, MAX_QUOTE_CHOICES * MAX_QUOTE_LENGTH)
            return self.draft_bytes + quotes * len(task.questions)
        return self.draft_bytes

    def _bytes_of_values(self, template: str) -> int:
        unknown_names = [
            name for name in variables(template) if name not in self.state.setup.inputs
        ]
        return sum(map(self._bytes_of_value, unknown_names))

    def _bytes_of_value(self, variable: str) -> int:
        text_bytes = max(self.draft_bytes, self._action_bytes) + TAG_BYTES
        if variable == ARTIFACTS:
            return text_bytes * self._artifact_count
        node = variable.split(".")[1]
        return self._passage_bytes(node) + TAG_BYTES if node in self.loop.retrievers else text_bytes

    def _passage_bytes(self, name: str) -> int:
        """Return the most bytes that a node's passages or tool results can have in a prompt."""
        known = len(format_passages(self.state.passages.get(name, ())).encode())
        node = self.loop.nodes[name]
        if name not in self.searching:
            return known
        if isinstance(node, Retriever):
            return max_formatted_bytes(node.passages)
        assert isinstance(node, Generator)
        if agent := self.state.setup.agents.get(node.agent or ""):
            return max(known, (agent.max_bytes + max_formatted_bytes(MAX_SOURCES, 0)) * node.drafts)
        count = node.tools.max_steps * tool_use.MAX_CALLS_PER_STEP
        if (limit := self.loop.settings.max_tool_calls) is not None:
            count = min(count, limit)
        sizes = [tool.max_bytes for tool in tool_use.available_tools(self.state, node)]
        return max(known, max_formatted_bytes(count, max(sizes))) if sizes else known

    @cached_property
    def _action_bytes(self) -> int:
        actions = (node for node in self.loop.nodes.values() if isinstance(node, Action))
        return max((self.state.setup.tools[node.tool].max_bytes for node in actions), default=0)

    @cached_property
    def _artifact_count(self) -> int:
        return len({node.artifact for node in self.loop.generators.values()} - {None})

    @cached_property
    def _feedback_bytes(self) -> int:
        def bytes_from(node: Evaluator) -> int:
            filled = criterion_descriptions(for_this_run(node, self.state))
            # A check's reason may repeat the inputs that are filled into it.
            checks = node.rubric.checks if node.rubric else []
            wording = [*filled.values(), *(filled[c.id] for c in checks if variables_in(c))]
            fixes = [rule.fix for rule in node.rubric.rules] if node.rubric else []
            items = sum(len(text.encode()) + FEEDBACK_BYTES for text in [*wording, *fixes])
            questions = len(node.rubric.questions) if node.rubric else 1
            replies = questions if node.one_call_each else min(questions, 1)
            reply_bytes = (
                replies * node.output_token_limit * BYTES_PER_TOKEN
                + len(node.commands) * TAIL_BYTES
                + (self.draft_bytes if node.has_claims else 0)
            )
            return FEEDBACK_BYTES + items + reply_bytes

        comment = MAX_COMMENT_LENGTH + FEEDBACK_BYTES if self.loop.graph.approvals else 0
        return max(map(bytes_from, self.loop.evaluators.values()), default=0) + comment
