"""Validate a loop, including what lies outside its document: models, references and tools."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import islice

from loopcraft import workspace
from loopcraft.agents.agent import FunctionAgent
from loopcraft.engine.events import RunQueued
from loopcraft.errors import UsageError
from loopcraft.gateway.workspace_models import PATH_HINT, PATH_REFUSED, WorkspaceModels
from loopcraft.runs.config.corpus import has_documents
from loopcraft.runs.config.references import read_reference
from loopcraft.runs.launch.file_checks import check_images, check_private_documents
from loopcraft.runs.launch.registered_agents import check_agents
from loopcraft.runs.launch.registered_tools import (
    check_tools,
    unusable_commands,
    warn_nothing_to_approve,
)
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import MAX_PATTERNS
from loopcraft.spec.problems import Place, Problem
from loopcraft.spec.source import Source
from loopcraft.spec.validation import validate
from loopcraft.spec.validation.outline import Outline
from loopcraft.spec.validation.template_warnings import template_warnings
from loopcraft.spec.validation.warnings import self_judging_warnings, unsupported, warnings_of
from loopcraft.tools.tool import Tool


def check_runnable(
    source: Source,
    folder: str | None = None,
    *,
    judging: bool = False,
    caller_tools: Iterable[Tool] = (),
    caller_agents: Mapping[str, FunctionAgent] | None = None,
) -> Loop:
    """Return the loop, or raise InvalidLoopError with everything that stops it running here.

    With `judging`, only an evaluator will run, so the generators' needs are not checked.
    """
    stages = [partial(_check_models, judging)]
    stages += [partial(_check_references, folder), partial(_check_documents, folder)]
    if not judging:
        stages.append(partial(check_tools, extra_tools=caller_tools))
        stages.append(partial(check_agents, _load_models_or_defaults, caller_agents or {}))
    stages += [
        partial(check_images, _load_models_or_defaults, judging),
        partial(check_private_documents, folder),
    ]
    return validate(source, *stages, unusable_commands)


def workspace_warnings(source: Source) -> list[Problem]:
    """Return a loop's warnings, given this workspace's default models. It need not be valid."""
    outline = Outline(source.data)
    warnings = [
        *warnings_of(outline, _load_models_or_defaults().resolve),
        *warn_nothing_to_approve(outline),
    ]
    return [*unsupported(source), *map(source.locate, warnings)]


def with_warnings(setup: RunQueued, source: Source) -> RunQueued:
    """Add warnings about templates, and about an imported pattern, to a run's first event.

    They are shown during the run, because the user may never have validated the loop.
    """
    outline = Outline(source.data)
    notices = [f"{p.code}: {p.message} {p.hint}" for p in template_warnings(outline)]
    if outline.is_imported:
        warnings = [
            *unsupported(source),
            *warn_nothing_to_approve(outline),
            *self_judging_warnings(outline, _load_models_or_defaults().resolve),
        ]
        notices = [*(f"{p.code}: {p.message}" for p in warnings), *notices]
    return setup.model_copy(update={"notices": (*setup.notices, *notices)})


def _load_models_or_defaults() -> WorkspaceModels:
    if not workspace.open_if_exists():
        return WorkspaceModels()
    from loopcraft.runs.config.workspace_models import read_workspace_models

    return read_workspace_models()


def _check_references(folder: str | None, outline: Outline) -> Iterator[Problem]:
    hint = "Its path starts from the loop file." if folder else "Add it under Documents."

    @cache
    def read_error(path: str) -> str | None:
        try:
            read_reference(path, folder)
        except UsageError as error:
            return str(error)
        return None

    for node in outline.nodes:
        for place, path in outline.references(node):
            if message := read_error(path):
                yield Problem("MISSING_REFERENCE", message, hint, place)


def _check_documents(folder: str | None, outline: Outline) -> Iterator[Problem]:
    for node in outline.graph.of_kind("retriever"):
        for place, pattern in islice(outline.documents(node), MAX_PATTERNS):
            if has_documents(pattern, outline.private_references, folder):
                continue
            message = f"No {'file' if folder else 'document'} matches “{pattern}”."
            hint = "Its path starts from the loop file." if folder else "Add one under Documents."
            if has_documents(pattern, (), folder):
                message = f"“{pattern}” matches only private references, which no writer may read."
                hint = "Name other documents, or make the reference not private."
            yield Problem("MISSING_DOCUMENTS", message, hint, place)


def _check_models(judging: bool, outline: Outline) -> Iterator[Problem]:
    workspace_models = _load_models_or_defaults()
    has_budget = outline.settings.get("budget_usd") is not None
    needs_prices = has_budget or workspace_models.needs_prices
    for node, kind in outline.kinds.items():
        if judging and kind != "evaluator":
            continue
        for place, name in outline.all_models(node):
            model = workspace_models.resolve(name, judge=kind == "evaluator")
            if workspace_models.connection_of(model):
                from loopcraft.runs.config.model_lists import refresh_stale_prices

                refresh_stale_prices(model)
                workspace_models = _load_models_or_defaults()
            if workspace_models.is_refused_path(name):
                yield Problem("INVALID_VALUE", PATH_REFUSED, PATH_HINT, place)
            elif model in workspace_models.connections:
                message = f"The connection “{model}” has no model of its own."
                hint = f"Give it one under Settings, or write {model}/MODEL."
                yield Problem("MISSING_VALUE", message, hint, place)
            elif needs_prices and workspace_models.price(model) is None:
                yield _unpriced_problem(model, place, has_budget=has_budget)


def _unpriced_problem(model: str, place: Place, *, has_budget: bool) -> Problem:
    limit = "loop has a dollar budget" if has_budget else "workspace has a monthly limit"
    hint = (
        f"Set one under Settings, or with `loopcraft price {shlex.quote(model)} IN OUT`, "
        "in dollars per million tokens. 0 is a price."
    )
    return Problem("UNPRICED_MODEL", f"The {limit}, but {model} has no known price.", hint, place)
