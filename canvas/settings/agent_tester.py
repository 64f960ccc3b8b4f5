"""The view that sends one test request to an agent's endpoint, as a run's first round would."""

import secrets
from collections.abc import Iterator

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from loopcraft.agents.agent import RegisteredAgent
from loopcraft.agents.body_template import inputs_used_by
from loopcraft.agents.calls import AgentReply, AgentRequest
from loopcraft.agents.replies import excerpt
from loopcraft.base.event_loop import submit
from loopcraft.base.formatting import counted
from loopcraft.base.money import dollars
from loopcraft.engine.budget import settlement
from loopcraft.engine.nodes.agent import reply_warnings
from loopcraft.engine.retries import CallRequest, worst_charge
from loopcraft.errors import UsageError
from loopcraft.gateway.calls import Failure
from loopcraft.gateway.names import agent_as_model
from loopcraft.runs.budget.monthly_limit import side_call
from loopcraft.runs.config.tool_registry import AGENTS
from loopcraft.runs.execution.agent_calls import AgentCaller, load_registered_agent

_DEFAULT_PROMPT = "Say OK."


@require_POST
def send(request: HttpRequest, name: str) -> HttpResponse:
    agent = AGENTS.all().get(name)
    if agent is None or agent.function:
        raise Http404
    prompt = request.POST.get("prompt", "").strip() or _DEFAULT_PROMPT
    try:
        inputs = dict.fromkeys(inputs_used_by(agent.body_template), prompt)
        inputs |= _parse_inputs(request.POST.get("inputs", ""))
        findings = list(_call(agent, prompt, inputs))
    except UsageError as error:
        findings = [("fail", str(error))]
    return render(request, "settings/_findings.html", {"findings": findings})


def _parse_inputs(typed: str) -> dict[str, str]:
    inputs = {}
    for line in filter(str.strip, typed.splitlines()):
        name, equals, text = line.partition("=")
        if not (equals and name.strip()):
            raise UsageError(f"“{line[:40]}” is not an input. Write NAME = TEXT, one on each line.")
        inputs[name.strip()] = text.strip()
    return inputs


def _call(agent: RegisteredAgent, prompt: str, inputs: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Call the agent once, within the monthly limit, and yield each verdict with its text."""
    loaded = submit(load_registered_agent(agent.name, inputs)).result()
    # A new id each time, so that the idempotency key does not bring back an earlier reply.
    caller = AgentCaller(f"test-{secrets.token_hex(6)}", agent.name, loaded, inputs)
    messages = [{"role": "user", "content": prompt}]
    request = AgentRequest(agent_as_model(agent.name), messages, 0, prompt=prompt)
    price = agent.limits.price
    ask = CallRequest(request, worst_charge(price, request))
    started = ask.started(call=1, round=1)
    with side_call(ask) as charges:
        answer = submit(caller.call(request, started, images={}, timeout=None)).result()
        charges.append(settlement(started, price, answer).charge)
    if isinstance(answer, Failure):
        yield "fail", f"{answer.message}."
        return
    assert isinstance(answer, AgentReply)
    sources = counted(len(answer.sources or ()), "source")
    cost = "not reported" if answer.cost_usd is None else dollars(answer.cost_usd)
    yield "pass", f"It replied “{excerpt(answer.text)}”, with {sources}. Its cost was {cost}."
    for warning in reply_warnings(started, answer):
        yield "unsure", warning.message
