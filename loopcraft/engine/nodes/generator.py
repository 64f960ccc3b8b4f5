"""A generator's step: make a plan, call tools, then write one or more drafts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

from judges.checks import CheckError
from judges.checks.formats import strip_code_fence
from judges.checks.json_data import examine_json
from judges.llm.prompt import Message
from judges.llm.thinking import split_thinking
from judges.rubric.rules import RuleError
from judges.text.regexes import SlowRegex
from judges.text.surrogates import replace_surrogates
from loopcraft.base.frozen import replace
from loopcraft.engine.advice import node_error
from loopcraft.engine.effects import UseTool
from loopcraft.engine.events import Draft, Event, Planned, RunEnded
from loopcraft.engine.nodes import generator_prompt, tool_use
from loopcraft.engine.nodes.agent import agent_request
from loopcraft.engine.requests import build_request
from loopcraft.engine.retries import (
    MAX_ATTEMPTS,
    CallRequest,
    Calls,
    Exchange,
    Minimum,
    worst_charge,
)
from loopcraft.engine.state import Spend, State
from loopcraft.engine.token_limits import ran_out_while_thinking
from loopcraft.engine.worst_case import spend_until_judged
from loopcraft.gateway.calls import Request
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Generator

PLAN = "plan"

Drafts = tuple[Draft, ...]


def generator_step(
    loop: Loop, state: State, node_id: str, node: Generator
) -> Calls | UseTool | Event | list[Event] | Drafts:
    if state.in_flight:
        return Calls()
    try:
        return _Visit(loop, state, node_id, node).step()
    except RuleError as error:
        return node_error(str(error), "Fix or remove that rule.", node_id)
    except (CheckError, SlowRegex) as error:
        reason = f"The output contract of “{node_id}” could not be checked: {error}."
        return node_error(reason, "Simplify its output_schema.", node_id)


@dataclass(frozen=True)
class _NeedsCall:
    """There is no draft yet. `misfit` is a reply to fix, which broke the output contract."""

    note: str | None = None
    misfit: Draft | None = None


class _Visit:
    """One visit to a generator node."""

    def __init__(self, loop: Loop, state: State, node_id: str, node: Generator) -> None:
        self.loop, self.state, self.node_id, self.node = loop, state, node_id, node
        self.model, self.tools = state.setup.models[node_id], tool_use.available_tools(state, node)
        # The tool calls so far and their results, as messages.
        self.turns: list[Message] = []

    def step(self) -> Calls | UseTool | Event | list[Event] | Drafts:
        if self.node.plan and self.state.plan is None:
            return self._plan()
        drafts: list[Draft] = []
        for number in range(1, self.node.drafts + 1):
            if self.tools and number == 1:
                step = self._draft_with_tools()
            else:
                part = f"draft {number}" if self.node.drafts > 1 else ""
                step = self._draft(self._exchange(part), self.node.drafts - number)
            if isinstance(step, RunEnded) and drafts:
                # Still judge the drafts that have been paid for.
                break
            if not isinstance(step, Draft):
                return step
            drafts.append(replace(self._credit(step), artifact=self._artifact_name()))
        return tuple(drafts)

    def _credit(self, draft: Draft) -> Draft:
        """Return a person's earlier edit if the model has only repeated it, or else the draft."""
        judged = (earlier.judgement.draft for earlier in self.state.rounds)
        edits = {edit.output.strip(): edit for edit in judged if edit.edited}
        return edits.get(draft.output.strip(), draft)

    def _artifact_name(self) -> str | None:
        """Return the node's artifact name, or else that of the draft being revised."""
        rejection = generator_prompt.rejection_to_fix(self.state, self.node_id)
        if rejection and rejection.draft:
            return self.node.artifact or rejection.draft.artifact
        judged = generator_prompt.round_to_revise(self.loop, self.state, self.node_id)
        return self.node.artifact or (judged.judgement.draft.artifact if judged else None)

    def _exchange(self, part: str) -> Exchange:
        return Exchange.of(self.loop.settings, self.state, self.model, part)

    @cached_property
    def _opening_messages(self) -> list[Message]:
        messages = generator_prompt.build_prompt(self.loop, self.state, self.node_id, self.node)
        if not self.node.plan:
            return messages
        again = generator_prompt.round_to_fix(self.loop, self.state, self.node_id) is not None
        return generator_prompt.with_plan_instruction(
            messages, (t.name_for_models for t in self.tools), again=again
        )

    def _plan(self) -> Calls | Event:
        exchange = self._exchange(PLAN)
        if isinstance(plan := _read_draft(exchange), Draft):
            return Planned(node=self.node_id, round=self.state.round, plan=plan.output.strip())
        request = build_request(self.node, self.model, self._opening_messages)
        return self._ask(exchange, request, plan.note, self.node.drafts)

    def _draft_with_tools(self) -> Calls | UseTool | Event | list[Event] | Draft:
        results = self.state.tool_results
        for step in count(1):
            exchange = self._exchange(f"step {step}")
            replies, may_call = exchange.replies, step <= self.node.tools.max_steps
            calls = tool_use.usable_calls(replies[-1]) if replies and may_call else ()
            has_calls_left = tool_use.has_calls_left(self.loop, self.state)
            if step == 1 and self.node.tools.first and has_calls_left:
                first = tool_use.find_tool(calls[0], self.state.setup.tools) if calls else None
                if not first or first.name != self.node.tools.first:
                    return self._require_first_tool(exchange)
            if not calls:
                break
            if len(results) < len(calls):
                return tool_use.tool_call_step(
                    self.loop, self.state, self.node, calls[len(results) :]
                )
            self.turns += tool_use.build_tool_messages(replies[-1], results[: len(calls)])
            results = results[len(calls) :]
        cause = (
            "The run has made all its tool calls"
            if may_call
            else "The node has used all its tool steps"
        )
        note = None if may_call and has_calls_left else f"{cause}, so the model must write now."
        return self._draft(exchange, self.node.drafts - 1, note, may_call=note is None)

    def _require_first_tool(self, exchange: Exchange) -> Calls | RunEnded:
        """Ask the model to call the tool named in `tools.first`."""
        tool = self.state.setup.tools[str(self.node.tools.first)]
        missed = f"“{self.node_id}” must call “{tool.name}” first, and its model did not"
        if len(exchange.replies) == MAX_ATTEMPTS:
            advice = "Choose a model that calls tools, or remove tools.first."
            reason = f"{missed} in {MAX_ATTEMPTS} tries."
            return node_error(reason, advice, self.node_id, summary=reason)
        request = replace(self._build_request(), tools=(tool.offer(),), tool_choice="required")
        if exchange.replies and not ran_out_while_thinking(exchange.replies[-1]):
            note = f"Call the tool {tool.name_for_models} before you write anything."
            request = replace(
                request, messages=generator_prompt.append_note(request.messages, note)
            )
        return self._ask(
            exchange, request, f"{missed}." if exchange.replies else None, self.node.drafts
        )

    def _draft(
        self,
        exchange: Exchange,
        drafts_after: int,
        note: str | None = None,
        *,
        may_call: bool = False,
    ) -> Calls | RunEnded | Draft:
        draft = _read_draft(exchange)
        if isinstance(draft, Draft) and not draft.flaw and self.node.output_schema is not None:
            draft = _enforce_contract(self.node.output_schema, draft, len(exchange.replies))
        if isinstance(draft, Draft):
            return draft
        if self.node.agent:
            to_agent = agent_request(
                self.loop, self.state, self.node_id, exchange.attempts, draft.misfit
            )
            return self._ask(exchange, to_agent, draft.note, drafts_after)
        request = self._build_request(sample=self.node.drafts - 1 - drafts_after)
        request = replace(request, tool_choice="auto" if may_call else "none")
        if misfit := draft.misfit:
            messages = generator_prompt.append_turn(
                request.messages, misfit.output, generator_prompt.defect_feedback(misfit)
            )
            request = replace(request, messages=messages)
        return self._ask(exchange, request, draft.note or note, drafts_after)

    def _build_request(self, sample: int = 0) -> Request:
        opening = generator_prompt.with_draft_instructions(
            self._opening_messages, self.node, self.state.plan
        )
        messages = opening + self.turns
        return generator_prompt.draft_request(self.node, self.model, messages, self.tools, sample)

    def _ask(
        self, exchange: Exchange, request: Request, note: str | None, drafts_after: int
    ) -> Calls | RunEnded:
        step = exchange.ask(request, note)
        if isinstance(step, RunEnded):
            return step
        if self.loop.settings.has_budget:
            step = self._add_following_calls(step, exchange, drafts_after)
        return Calls((step,))

    def _add_following_calls(
        self, ask: CallRequest, exchange: Exchange, drafts_after: int
    ) -> CallRequest:
        """Set `ahead`, so that a draft starts only if the rest of its round fits the budget too."""
        request = ask.request
        tokens = ask.minimum.thinking_tokens if ask.minimum else request.thinking_tokens
        minimum, full = spend_until_judged(
            self.loop, self.state, self.node_id, request.max_output_tokens
        )
        smallest = worst_charge(exchange.price, replace(request, thinking_tokens=tokens))
        minimum += Spend.of(smallest) * drafts_after
        ask = replace(ask, ahead=full + Spend.of(ask.reserved) * drafts_after)
        can_shrink = ask.minimum or minimum != ask.ahead
        return replace(
            ask, minimum=Minimum(exchange.price, tokens, minimum) if can_shrink else None
        )


def _read_draft(exchange: Exchange) -> Draft | _NeedsCall:
    if not exchange.replies or ran_out_while_thinking(reply := exchange.replies[-1]):
        return _NeedsCall()
    text = split_thinking(reply.text).answer
    if reply.cut_off:
        return Draft(text, "cut_off")
    return Draft(text, None if text.strip() else "empty")


def _enforce_contract(
    schema: dict[str, object], draft: Draft, reply_count: int
) -> Draft | _NeedsCall:
    """Check a draft against the output contract, and ask for a retry if any are left."""
    fits, reason = examine_json(draft.output, schema)
    if fits:
        return Draft(strip_code_fence(draft.output).strip())
    misfit = Draft(draft.output, "misfit", replace_surrogates(reason))
    if reply_count == MAX_ATTEMPTS:
        return misfit
    return _NeedsCall("The reply did not fit its output contract.", misfit)
