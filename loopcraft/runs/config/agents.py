"""Validate and store an agent's registration."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from judges.checks.json_paths import find_path_error
from loopcraft.agents.address import split_address
from loopcraft.agents.agent import RegisteredAgent, ReplyPaths
from loopcraft.agents.body_template import check_template, omits_feedback
from loopcraft.agents.client import KEY_HEADER
from loopcraft.base.secrets import HIDDEN
from loopcraft.database.transactions import Lock, lock, writing
from loopcraft.errors import UsageError
from loopcraft.gateway.connections.extra_headers import checked_headers
from loopcraft.runs.config.encryption import encrypt, encrypt_headers
from loopcraft.runs.config.tool_registry import AGENTS

_MAX_PATH_LENGTH = 500


def save_endpoint(
    agent: RegisteredAgent, headers: Iterable[tuple[str, str]], *, must_be_new: bool = False
) -> RegisteredAgent:
    """Validate and store an HTTP agent, and return it. Raises UsageError.

    An empty header value or a hidden query keeps the stored one, unless the address changes.
    """
    AGENTS.check_name(agent.name)
    url, query = split_address(agent.url)
    if agent.body_template:
        check_template(agent.body_template)
    entered = checked_headers(headers, "", has_key=False)
    if KEY_HEADER.lower() in map(str.lower, entered):
        raise UsageError(f"LoopCraft sets the header {KEY_HEADER} itself. Remove it.")
    with writing():
        lock(Lock.MODEL_SETTINGS)
        known = AGENTS.all()
        if must_be_new and agent.name in known:
            raise UsageError(f"There is already an agent “{agent.name}”. Choose another name.")
        stored = known.get(agent.name, agent)
        agent = replace(
            agent,
            url=url,
            sealed_query=_encrypt_query(query, url, agent.url, stored),
            sealed_headers=encrypt_headers(entered, url, stored.sealed_headers, stored.url),
        )
        AGENTS.save(agent)
    return agent


def _encrypt_query(query: str, url: str, typed_url: str, stored: RegisteredAgent) -> str:
    if HIDDEN not in query:
        return query and encrypt(query, url)
    if typed_url != stored.url or not stored.sealed_query:
        raise UsageError(
            f"Enter the whole address again, with a value in place of each {HIDDEN}: "
            "a stored value never goes to a new address."
        )
    return stored.sealed_query


def parse_paths(typed: Mapping[str, str]) -> ReplyPaths:
    """Read `output_path`, `sources_path` and `cost_path`. A blank one gets its default."""
    paths = {}
    for part, default in vars(ReplyPaths()).items():
        path = paths[part] = typed.get(f"{part}_path", "").strip() or default
        is_one_line = len(path) <= _MAX_PATH_LENGTH and path.isprintable()
        if error := find_path_error(path) if is_one_line else "it is not one short line":
            raise UsageError(
                f"The path to the {part} is not a JSONPath: {error}. "
                "Write it like $.messages[-1].content."
            )
    return ReplyPaths(**paths)


def registration_warnings(agent: RegisteredAgent) -> list[str]:
    warnings = []
    if agent.limits.max_cost_usd is None:
        warnings.append(
            "It has no cost ceiling, so it will not run under a dollar budget or a monthly limit."
        )
    if omits_feedback(agent.body_template):
        warnings.append(
            "Its body has neither {{ feedback }} nor {{ messages }}, so it never learns why a "
            "draft failed."
        )
    return warnings
