"""Find the agents that a run calls, and build what each call sends."""

import base64
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from loopcraft.agents.address import secrets_in_query
from loopcraft.agents.agent import FunctionAgent
from loopcraft.agents.body_template import fill_template, inputs_used_by
from loopcraft.agents.calls import AgentRequest
from loopcraft.agents.client import HttpAgent, call_agent
from loopcraft.base.event_loop import in_thread
from loopcraft.base.secrets import register_secret
from loopcraft.database import threads
from loopcraft.engine.events import CallStarted, RunQueued
from loopcraft.errors import UsageError
from loopcraft.files.images import media_type
from loopcraft.gateway.calls import Failure, Reply
from loopcraft.gateway.client import SLOW_IMPORTS
from loopcraft.gateway.images import Images, attach_images
from loopcraft.runs.config.encryption import decrypt, decrypt_headers
from loopcraft.runs.config.tool_registry import AGENTS
from loopcraft.tools import functions


@dataclass(frozen=True)
class AgentCaller:
    """Makes one run's calls to one agent."""

    run_id: str
    name: str
    agent: HttpAgent | FunctionAgent
    inputs: Mapping[str, str]

    @classmethod
    async def open(
        cls, run_id: str, name: str, setup: RunQueued, caller_agents: Mapping[str, FunctionAgent]
    ) -> "AgentCaller":
        """Find the agent as it is registered now. Raises LoopCraftError if it cannot be called."""
        if setup.agents[name].is_registered:
            return cls(run_id, name, await load_registered_agent(name, setup.inputs), setup.inputs)
        if name not in caller_agents:
            raise UsageError(
                f"The agent “{name}” is a function of the Python program that started this run, "
                "and no other process has it. Register it with `loopcraft agents add`."
            )
        return cls(run_id, name, caller_agents[name], setup.inputs)

    def call(
        self, request: AgentRequest, started: CallStarted, images: Images, timeout: float | None
    ) -> Coroutine[Any, Any, Reply | Failure]:
        """Return the call. It ends at the agent's timeout, or at the loop's if that is lower."""
        agent, key = self.agent, f"{self.run_id}-{request.repeats or started.call}"
        body: Any = {
            "run": self.run_id,
            "round": started.round,
            "inputs": {name: _input_value(text, images) for name, text in self.inputs.items()},
            "prompt": request.prompt,
            "draft": request.draft,
            "feedback": request.feedback,
        }
        if isinstance(agent, HttpAgent) and (template := agent.registered.body_template):
            messages = attach_images(request.messages, images) if images else request.messages
            body = fill_template(template, body | {"messages": messages, "idempotency_key": key})
        seconds = agent.limits.timeout_seconds
        return call_agent(self.name, agent, body, key, min(seconds, timeout or seconds))


async def load_registered_agent(name: str, inputs: Mapping[str, str]) -> HttpAgent | FunctionAgent:
    agent = await threads.read(partial(AGENTS.get, name))
    if agent.function:
        function = await in_thread(functions.load, agent.function, agent.folder)
        return FunctionAgent(function, agent.limits)
    if missing := [used for used in inputs_used_by(agent.body_template) if used not in inputs]:
        raise UsageError(
            f"The agent “{name}” now needs the input “{missing[0]}”, which this run lacks. "
            "Add it to the loop, and run it again."
        )
    await in_thread(_import_http_client)
    owner = f"the agent “{name}”"
    query = decrypt(agent.sealed_query, agent.url, f"query in the address of {owner}")
    for secret in secrets_in_query(query):
        register_secret(secret)
    return HttpAgent(agent, decrypt_headers(agent.sealed_headers, agent.url, owner), query)


def _import_http_client() -> None:
    """Import it ahead of the call, which would otherwise block the event loop."""
    with SLOW_IMPORTS:
        import_module("loopcraft.gateway.network.responses")


def _input_value(text: str, images: Images) -> str:
    """Return an input's text, or its image as a data URL."""
    if (content := images.get(text)) is None:
        return text
    return f"data:{media_type(content)};base64,{base64.b64encode(content).decode()}"
