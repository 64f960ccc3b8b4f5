"""Create a queued run from a valid loop and its inputs."""

from collections.abc import Iterable, Mapping
from itertools import chain

from loopcraft.agents.agent import FunctionAgent
from loopcraft.agents.calls import PinnedAgent
from loopcraft.base.environment import local_person
from loopcraft.database import sql
from loopcraft.database.transactions import writing
from loopcraft.engine.events import RunQueued, Trial
from loopcraft.engine.visibility import may_withhold
from loopcraft.files.images import short_form
from loopcraft.gateway.names import agent_as_model
from loopcraft.gateway.profiles import Profile
from loopcraft.runs.config.images import link_images
from loopcraft.runs.config.references import read_reference
from loopcraft.runs.config.tool_registry import AGENTS, registered_tools, tools_for_actions
from loopcraft.runs.config.workspace_models import (
    read_workspace_models,
    resolve_node_models,
    resolve_second_judges,
)
from loopcraft.runs.execution.journal import build_event_row
from loopcraft.runs.models import Event, LoopVersion, Run
from loopcraft.runs.queries.calibration_status import calibration_statuses, refuse_uncalibrated
from loopcraft.runs.queries.tags import index_tags
from loopcraft.spec.inputs import check_numbers
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Action, Evaluator, Generator, Tools
from loopcraft.tools.tool import Tool

TITLE_LENGTH = 120


def run_setup(
    loop: Loop,
    inputs: Mapping[str, str],
    folder: str | None = None,
    trial: Trial | None = None,
    caller_tools: Iterable[Tool] = (),
    caller_agents: Mapping[str, FunctionAgent] | None = None,
) -> RunQueued:
    """Build a run's first event, which pins its inputs, models, agents, prices and tools.

    `folder` contains the loop's file, if it has one. `caller_tools` and `caller_agents` are Python
    functions that the caller provides.
    """
    workspace_models = read_workspace_models()
    nodes = {trial.node: loop.nodes[trial.node]} if trial else loop.nodes
    node_models = resolve_node_models(nodes, workspace_models)
    escalations = resolve_second_judges(nodes, workspace_models)
    used = dict.fromkeys(chain(*node_models.values(), escalations.values()))
    evaluators = [node for node in nodes.values() if isinstance(node, Evaluator)]
    paths = dict.fromkeys(reference.path for node in evaluators for reference in node.references)
    models = {name: resolved[0] for name, resolved in node_models.items()}
    prices = {model: workspace_models.price(model) for model in used}
    agents, own = {}, caller_agents or {}
    for node_id, node in nodes.items():
        if isinstance(node, Generator) and node.agent:
            limits = (own.get(node.agent) or AGENTS.get(node.agent)).limits
            models[node_id] = agent_as_model(node.agent)
            prices[models[node_id]] = limits.price
            agents[node.agent] = PinnedAgent(limits.max_bytes, is_registered=node.agent not in own)
    return RunQueued(
        inputs=dict(inputs),
        models=models,
        agents=agents,
        panels={name: models for name, models in node_models.items() if len(models) > 1},
        escalations=escalations,
        prices=prices,
        profiles={
            model: profile
            for model in used
            if (profile := workspace_models.profile(model)) != Profile()
        },
        connections={
            model: name for model in used if (name := workspace_models.connection_of(model))
        },
        folder=folder if paths or loop.retrievers else None,
        reference_bytes={path: len(read_reference(path, folder).encode()) for path in paths},
        trial=trial,
        tools={} if trial else _collect_tools(loop, caller_tools),
    )


def _collect_tools(loop: Loop, extra_tools: Iterable[Tool]) -> dict[str, Tool]:
    permissions = [node.tools for node in loop.generators.values() if node.tools != Tools()]
    action_tools = [node.tool for node in loop.nodes.values() if isinstance(node, Action)]
    known = registered_tools() | {tool.name: tool for tool in extra_tools} if permissions else {}
    tools = {
        name: tool
        for name, tool in known.items()
        if any(permission.permits(name) for permission in permissions)
    }
    return tools | {name: tools_for_actions()[name] for name in action_tools}


def with_calibration(version: LoopVersion, setup: RunQueued) -> RunQueued:
    """Add the evaluators' calibration statuses. Raises NotCalibrated if the loop needs better."""
    statuses = calibration_statuses(version.loop_id, version.spec, setup.folder)
    if setup.trial:
        statuses = {setup.trial.node: statuses[setup.trial.node]}
    else:
        refuse_uncalibrated(version.spec, statuses)
    return setup.model_copy(update={"calibration": statuses})


def create_run(
    version: LoopVersion, setup: RunQueued, person: str = "", *, is_production: bool = False
) -> Run:
    """Store a queued run. Raises UsageError.

    `person` is who starts it, and defaults to this process's user.
    """
    setup = setup.model_copy(update={"started_by": person or local_person()})
    if not setup.batch:
        if not setup.trial:
            check_numbers(version.spec, setup.inputs)
        setup = with_calibration(version, setup)
    title_text = setup.trial.output if setup.trial else _main_input(version.spec, setup.inputs)
    with writing(brief=True):
        run = Run(
            version=version,
            batch_id=setup.batch.id if setup.batch else None,
            last_seq=1,
            is_trial=setup.trial is not None,
            is_production=is_production,
            is_guarded=may_withhold(setup.limited_loop(version.spec), setup),
            carries_on_id=setup.carried.run if setup.carried else None,
            title=" ".join(title_text[:TITLE_LENGTH].replace("\0", " ").split()),
        )
        sql.save(run)
        index_tags(run, setup)
        link_images(run, version.spec, setup.inputs)
        sql.insert(Event, [build_event_row(run.id, 1, setup)])
    return run


def _main_input(loop: Loop, inputs: Mapping[str, str]) -> str:
    """Return the first input that was not left at its default, or else the first of all."""
    defaults = {name: item.default for name, item in loop.inputs.items()}
    given = [text for name, text in inputs.items() if text and text != defaults.get(name)]
    return short_form(next(iter(given or inputs.values()), ""))
