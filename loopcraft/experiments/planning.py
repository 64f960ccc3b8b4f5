"""Plan an experiment: validate the rows, and build its arms and limits.

Nothing here writes to the database or calls a model.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from judges.checks.expected_answer import ExpectedAnswer
from loopcraft.calibration.column_names import MAX_LISTED_ERRORS, join_first_errors
from loopcraft.engine.events import InExperiment, Trial
from loopcraft.engine.visibility import may_withhold
from loopcraft.errors import UsageError
from loopcraft.experiments.datasets import LocatedCase, check_case
from loopcraft.experiments.design import (
    BEST_OF_N,
    LOOP,
    RIVAL,
    Arm,
    Case,
    Design,
    with_criteria,
    with_keys,
    with_settings,
)
from loopcraft.gateway.names import local_source, short_name
from loopcraft.runs.batches.limits import parse_limits
from loopcraft.runs.launch.create import run_setup
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.spec.inputs import evaluator_named
from loopcraft.spec.loop import Loop, Settings
from loopcraft.spec.source import Source
from loopcraft.spec.variables import literal

DEFAULT_CONCURRENCY, MAX_CONCURRENCY = 4, 16
HELD_OUT = "held_out"
_MAX_REPORTED_EXTRA_CRITERIA = 100
_HELD_OUT_INHERITED_SETTINGS = {"retries", "timeout_seconds", "keep_texts_days"}


@dataclass(frozen=True)
class ExperimentOptions:
    """The options that a user chooses for an experiment."""

    # The evaluator that a row's `extra_criteria` are added to. The default is the first.
    node: str | None = None
    best_of_n: bool = True
    # What to compare with: another loop and its title, or another model for the generators.
    rival: tuple[str, Loop] | None = None
    rival_model: str = ""
    held_out_model: str = ""
    held_out_questions: Sequence[str] = ()
    # `budget_usd` and `max_tokens` for the whole experiment, as the user typed them.
    budgets: Mapping[str, object] = field(default_factory=dict)
    at_once: int | None = None
    # The folders that hold the reference files of the loop and of the rival.
    folder: str | None = None
    rival_folder: str | None = None


@dataclass
class DatasetSummary:
    """What planning needs to know about a dataset's rows, without keeping them all in memory."""

    size: int = 0
    with_expected: int = 0
    inputs: set[str] = field(default_factory=set)
    longest: Case = field(default_factory=lambda: Case({}))
    # The model-judged criteria of the first row that has any.
    questions: list[dict[str, Any]] = field(default_factory=list)
    extra_criteria: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Plan:
    design: Design
    survey: DatasetSummary
    limits: Settings
    concurrency: int


def plan_experiment(loop: Loop, rows: Iterable[LocatedCase], choices: ExperimentOptions) -> Plan:
    """Validate the rows against the loop and build the plan, or raise UsageError."""
    node, rival = evaluator_named(loop, choices.node), _build_rival(loop, choices)
    evaluators = [(loop, node)]
    if rival:
        rival_node = node if node in rival[1].evaluators else evaluator_named(rival[1], None)
        evaluators.append((rival[1], rival_node))
    survey = _survey_rows(rows, evaluators)
    arms = {LOOP: build_arm("the loop", loop.document(), node, survey, choices)}
    if choices.best_of_n:
        without_patience = with_settings(loop.document(), {"patience": None})
        arms[BEST_OF_N] = build_arm(
            "best-of-N", without_patience, node, survey, choices, afresh=True
        )
    if rival:
        rival_choices = replace(choices, folder=choices.rival_folder) if choices.rival else choices
        arms[RIVAL] = build_arm(
            rival[0], rival[1].document(), evaluators[1][1], survey, rival_choices
        )
    is_guarded = any(may_withhold(arm.loop, arm.setup) for arm in arms.values())
    held_out = _build_held_out_arm(loop, node, survey, choices, is_guarded=is_guarded)
    if held_out and any(arm.loop.settings.keep_texts_days == 0 for arm in arms.values()):
        raise UsageError(
            "A held-out evaluator has no text to judge, because `keep_texts_days` is 0. "
            "Raise that setting, or run the experiment without a held-out evaluator."
        )
    design = Design(
        arms=arms,
        held_out=held_out,
        held_out_rows=survey.with_expected if held_out and held_out.by_expected else survey.size,
        extra_criteria=dict(survey.extra_criteria.most_common(_MAX_REPORTED_EXTRA_CRITERIA)),
        is_guarded=is_guarded,
        notices=_collect_notices(loop, choices, survey),
    )
    return Plan(
        design,
        survey,
        parse_limits(choices.budgets, design.prices),
        _choose_concurrency(design, choices.at_once),
    )


def build_arm(
    title: str,
    document: Mapping[str, Any],
    node: str | None,
    survey: DatasetSummary,
    choices: ExperimentOptions,
    *,
    afresh: bool = False,
    trial: Trial | None = None,
    is_guarded: bool = False,
) -> Arm:
    """Build an arm from a loop document.

    Its setup includes a judge model even if only some rows have model-judged criteria.
    """
    loop = loop_with_questions = check_runnable(
        Source(dict(document)), choices.folder, judging=bool(trial)
    )
    if node and survey.questions:
        source = Source(with_criteria(document, node, survey.questions))
        loop_with_questions = check_runnable(source, choices.folder, judging=bool(trial))
    experiment = InExperiment(json.dumps(loop.document()), afresh, is_guarded)
    setup = run_setup(loop_with_questions, {}, choices.folder, trial).model_copy(
        update={"experiment": experiment}
    )
    return Arm(title=title, setup=setup, node=node)


def _survey_rows(
    rows: Iterable[LocatedCase], evaluators: Sequence[tuple[Loop, str]]
) -> DatasetSummary:
    survey, max_length, errors = DatasetSummary(), -1, []
    for place, case in rows:
        try:
            for loop, node in evaluators:
                check_case(loop, node, case)
        except UsageError as error:
            errors.append(f"In {place}: {error}")
            if len(errors) > MAX_LISTED_ERRORS:
                break
            continue
        survey.size += 1
        survey.inputs.update(case.inputs)
        survey.with_expected += bool(case.expected)
        survey.extra_criteria.update(str(criterion["id"]) for criterion in case.extra_criteria)
        if not survey.questions:
            survey.questions = [c for c in case.extra_criteria if "check" not in c]
        if (length := len(json.dumps(vars(case), ensure_ascii=False).encode())) > max_length:
            max_length, survey.longest = length, case
    if errors:
        raise UsageError(f"The dataset does not fit the loop.\n{join_first_errors(errors)}")
    if not survey.size:
        raise UsageError("The dataset has no rows.")
    return survey


def _build_rival(loop: Loop, choices: ExperimentOptions) -> tuple[str, Loop] | None:
    if not choices.rival_model:
        return choices.rival
    if choices.rival:
        raise UsageError("Compare with another version or with another model, not with both.")
    document = loop.document()
    for name in loop.generators:
        document = with_keys(document, name, model=choices.rival_model)
    title = f"the loop on {short_name(choices.rival_model)}"
    return title, check_runnable(Source(document), choices.folder)


def _build_held_out_arm(
    loop: Loop, node: str, survey: DatasetSummary, choices: ExperimentOptions, *, is_guarded: bool
) -> Arm | None:
    """Build the held-out evaluator's arm, or return None if there is nothing to judge by.

    It uses the first of these that is given: other questions, another model with the loop's own
    rubric, or the rows' expected answers.
    """
    inherited = ["loopcraft", "name", "inputs"]
    model, evaluator, criteria_node = choices.held_out_model or None, loop.evaluators[node], None
    if questions := choices.held_out_questions:
        criteria = [{"id": f"question_{n}", "ask": literal(q)} for n, q in enumerate(questions, 1)]
        title, judge = (
            "other criteria",
            {"model": model or evaluator.model, "rubric": {"criteria": criteria}},
        )
    elif model:
        if not evaluator.calls_a_model and not survey.questions:
            raise UsageError(
                f"“{node}” has only checks, so the held-out model has nothing to judge. "
                "Give it a held-out question."
            )
        title, criteria_node = short_name(model), HELD_OUT
        judge = loop.document()["nodes"][node] | {"model": model, "panel": None, "escalate": None}
    elif survey.with_expected:
        criteria = [{"id": "expected", "check": ExpectedAnswer.name, "text": "-"}]
        # With no inputs, braces in an expected answer stay literal.
        inherited.remove("inputs")
        title, judge = "the expected answers", {"rubric": {"criteria": criteria}}
    else:
        return None
    settings = loop.settings.model_dump(mode="json", include=_HELD_OUT_INHERITED_SETTINGS)
    document = {
        **{key: value for key, value in loop.document().items() if key in inherited},
        "settings": settings | {"max_rounds": 1},
        "nodes": {
            "text": {"kind": "generator", "prompt": "A row's final text"},
            HELD_OUT: {"kind": "evaluator", **judge},
        },
    }
    arm = build_arm(
        title,
        document,
        criteria_node,
        survey,
        choices,
        trial=Trial(HELD_OUT, ""),
        is_guarded=is_guarded,
    )
    return (
        arm
        if questions or model
        else arm.model_copy(update={"node": HELD_OUT, "by_expected": True})
    )


def _collect_notices(loop: Loop, choices: ExperimentOptions, survey: DatasetSummary) -> list[str]:
    rival_only_inputs = (
        choices.rival[1].inputs.keys() - loop.inputs.keys() if choices.rival else set()
    )
    notices = [
        f"No row has the other version's input “{name}”, so its default is used."
        for name in sorted(rival_only_inputs - survey.inputs)
    ]
    if choices.best_of_n and all(node.temperature == 0 for node in loop.generators.values()):
        notices.append("At temperature 0 the drafts of best-of-N hardly differ.")
    if choices.rival and choices.rival[1].evaluators != loop.evaluators:
        notices.append(
            "The two loops have different evaluators, so their rates measure different things."
        )
    return notices


def _choose_concurrency(design: Design, at_once: int | None) -> int:
    if at_once is not None and not 1 <= at_once <= MAX_CONCURRENCY:
        raise UsageError(f"The number of calls at once must be from 1 to {MAX_CONCURRENCY}.")
    # A local model answers one call at a time, and more calls would starve ordinary runs.
    return 1 if any(map(local_source, design.models)) else at_once or DEFAULT_CONCURRENCY
