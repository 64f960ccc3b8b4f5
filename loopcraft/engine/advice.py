"""Build error endings that say what to do about a failure and which page fixes it."""

import re
from dataclasses import dataclass

from loopcraft.engine.events import Fix, RunEnded, Status
from loopcraft.gateway.calls import Cause
from loopcraft.gateway.connections.key_variables import key_variables
from loopcraft.gateway.names import agent_name, local_source

# For providers whose usual credentials are not a single key.
_CREDENTIALS = {
    "bedrock": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "vertex_ai": "GOOGLE_APPLICATION_CREDENTIALS",
}
_SAME_VARIABLES_AS = {"ollama_chat": "ollama", "together_ai": "togetherai"}
_AGENT_ADVICE: dict[Cause | None, str] = {
    "key": "Check its headers.",
    "rate_limit": "Run fewer calls at once, or wait and run again.",
    "server": "Fix the agent, or run again later.",
    "unreachable": "Check that it is running, and check its address.",
    "setup": "Check its address, and any proxy variables.",
    "timeout": "Raise its timeout, and the loop's timeout_seconds if that is lower.",
    "request": "Check its body template.",
    "protocol": "Change its reply, or the paths that it is registered with.",
    "too_large": "Raise its size limit, or have it write less.",
}
# The gateway puts whatever a provider said in parentheses, after the HTTP status if there is one.
_PROVIDER_WORDS = re.compile(r" \((?:(HTTP \d+): )?.*\)", re.DOTALL)


def error(reason: str, advice: str, fix: Fix | None = None, *, summary: str = "") -> RunEnded:
    """Return the ending of a run that failed.

    `summary` replaces `reason` for someone who may not see the run's drafts. Like `advice`, it must
    repeat nothing that a model, provider, tool or check said.
    """
    summary = summary or describe_failure(fix.name if fix and fix.page == "node" else None)
    return RunEnded(
        status=Status.ERROR,
        reason=f"{reason} {advice}".strip(),
        summary=f"{summary} {advice}".strip(),
        fix=fix,
    )


def node_error(reason: str, advice: str, node: str | None, *, summary: str = "") -> RunEnded:
    """Return the ending of a run that failed, with a link to the node to fix."""
    return error(reason, advice, Fix("node", node) if node else None, summary=summary)


def describe_failure(node: str | None) -> str:
    return f"The run failed at “{node}”." if node else "The run failed."


@dataclass(frozen=True)
class Advisor:
    """Explains failed calls to one model. `node` is None for a call outside a run."""

    model: str
    connection: str | None = None
    node: str | None = None

    def explain_failed_call(self, reason: str, cause: Cause | None) -> RunEnded:
        summary = _PROVIDER_WORDS.sub(lambda match: f" ({match[1]})" if match[1] else "", reason)
        return error(reason, *self._advise(cause), summary=summary)

    def _advise(self, cause: Cause | None) -> tuple[str, Fix | None]:
        """Return what to do about a failed call, and the page on which to do it."""
        if agent := agent_name(self.model):
            return _AGENT_ADVICE.get(cause, ""), Fix("agent", agent)
        if local_source(self.model):
            advice = "Shorten the prompt, or choose a larger or faster model under Settings."
            return advice, Fix("settings")
        source = Fix("connection", self.connection) if self.connection else Fix("settings")
        node = Fix("node", self.node) if self.node else None
        match cause:
            case "key":
                return self._key_advice(), source
            case "credit":
                return "Add credit to the provider's account, or choose another model.", source
            case "rate_limit":
                limit = "Limit “Calls at once” in its connection under Settings"
                return f"{limit}, or wait and run again.", source
            case "server":
                advice = "Run again later, or check the provider's status or the server's log."
                return advice, source
            case "unreachable":
                advice = f"Check that the server is running, and check {self._address_phrase}."
                return advice, source
            case "protocol":
                return f"Check {self._address_phrase}.", source
            case "too_large":
                advice = f"Check that the server obeys the token limit, and {self._address_phrase}."
                return advice, source
            case "model_name":
                advice = (
                    f"Check the model's name, which Settings lists, and {self._address_phrase}."
                )
                return advice, source
            case "setup":
                where = self._connection_phrase if self.connection else "the provider's variables"
                return f"Check {where}, and any proxy variables.", source
            case "timeout" if self.node:
                advice = "Raise timeout_seconds in the loop's settings, or choose a faster model."
                return advice, Fix("loop")
            case "timeout":
                return "Try again, or choose a faster model.", None
            case "refusal":
                return "Reword the prompt or the input, or choose another model.", node
        advice = f"Change the prompt or the settings{self._node_suffix}, or choose another model."
        return advice if cause else "", node

    def explain_unreadable_replies(self, reason: str, *, were_cut_off: bool) -> RunEnded:
        advice = "Choose a stronger model, or ask fewer and simpler questions."
        if were_cut_off:
            advice = f"Raise {self._text_limit_name}, or choose another model."
        return node_error(reason, advice, self.node, summary=reason)

    def explain_endless_thinking(self, tokens: int, *, has_an_allowance: bool) -> RunEnded:
        reason = f"{self.model} used its whole limit of {tokens:,} tokens before it had answered."
        if not self.node:
            return error(
                reason, f"Raise {self._text_limit_name}, or choose a model that thinks less."
            )
        limit = "max_thinking_tokens" if has_an_allowance else "max_output_tokens"
        advice = f"Raise {limit}{self._node_suffix}, or set its reasoning to low or none."
        return node_error(reason, advice, self.node, summary=reason)

    def _key_advice(self) -> str:
        if self.connection:
            return f"Enter a valid key in {self._connection_phrase}."
        variables = _CREDENTIALS.get(self._provider) or " or ".join(key_variables(self._provider))
        return f"Set a valid {variables} and restart, or add a connection under Settings."

    @property
    def _address_phrase(self) -> str:
        if self.connection:
            return f"the address in {self._connection_phrase}"
        return f"the address in {self._variable_prefix}_API_BASE if that is set"

    @property
    def _connection_phrase(self) -> str:
        return f"the connection “{self.connection}” under Settings"

    @property
    def _provider(self) -> str:
        return self.model.partition("/")[0] if "/" in self.model else "openai"

    @property
    def _variable_prefix(self) -> str:
        return _SAME_VARIABLES_AS.get(self._provider, self._provider).upper()

    @property
    def _node_suffix(self) -> str:
        return f" of “{self.node}”" if self.node else ""

    @property
    def _text_limit_name(self) -> str:
        return f"max_output_tokens{self._node_suffix}" if self.node else "the token limit"
