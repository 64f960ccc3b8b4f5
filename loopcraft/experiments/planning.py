"""Plan an experiment: validate the rows, and build its arms and limits.

Nothing here writes to the database or calls a model.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

from judges.checks.expected_answer import ExpectedAnswer
from loopcraft.engine.events import InExperiment, Trial
from loopcraft.engine.visibility import may_withhold
from loopcraft.errors import UsageError
from loopcraft.experiments.datasets import LocatedCase
from loopcraft.experiments.design import (
    BEST_OF_N,
    LOOP,
    RIVAL,
    Arm,
    Design,
    with_criteria,
    with_keys,
    with_settings,
)
from loopcraft.experiments.empty_rubric import check_for_experiment
from loopcraft.experiments.survey import (
    DatasetSummary,
    check_inputs,
    describe_unscorable,
    survey_rows,
)
from loopcraft.gateway.names import short_name
from loopcraft.runs.batches.limits import choose_concurrency, parse_limits
from loopcraft.runs.launch.create import run_setup
from loopcraft.spec.inputs import evaluator_named, query_from_inputs
from loopcraft.spec.loop import Loop, Settings
from loopcraft.spec.source import Source
from loopcraft.spec.variables import literal

MAX_RIVALS = 6
HELD_OUT = "held_out"
_MAX_REPORTED_EXTRA_CRITERIA = 100
_HELD_OUT_INHERITED_SETTINGS = {"retries", "timeout_seconds", "keep_texts_days"}


class Rival(NamedTuple):
    """Another version of the loop to compare with."""

    title: str
    loop: Loop
    # The folder that holds its reference files.
    folder: str | None = None


@dataclass(frozen=True)
class ExperimentOptions:
    """The options that a user chooses for an experiment."""

    # The evaluator that a row's `extra_criteria` are added to. The default is the first.
    node: str | None = None
    best_of_n: bool = True
    # How many rows to run, from the top. None runs them all.
    first: int | None = None
    # What to compare with: other versions, and other models for the generators.
    rivals: Sequence[Rival] = ()
    rival_models: Sequence[str] = ()
    scores_expected: bool = True
    held_out_model: str = ""
    held_out_questions: Sequence[str] = ()
    # `budget_usd` and `max_tokens` for the whole experiment, as the user typed them.
    budgets: Mapping[str, object] = field(default_factory=dict)
    at_once: int | None = None
    # The folder that holds the loop's reference files.
    folder: str | None = None


@dataclass(frozen=True)
class Plan:
    design: Design
    survey: DatasetSummary
    limits: Settings
    concurrency: int


def plan_experiment(loop: Loop, rows: Iterable[LocatedCase], choices: ExperimentOptions) -> Plan:
    """Validate the rows against the loop and build the plan, or raise UsageError."""
    if choices.first is not None and choices.first < 1:
        raise UsageError("The number of rows to run must be at least 1.")
    node, rivals = evaluator_named(loop, choices.node), _list_rivals(loop, choices)
    evaluators = [_criteria_target(one, node) for one in (loop, *(r.loop for r in rivals))]
    survey = survey_rows(islice(rows, choices.first), evaluators)
    input_notices = check_inputs(survey, [("the loop", loop), *((r.title, r.loop) for r in rivals)])
    arms = {LOOP: build_arm("the loop", loop.document(), node, survey, choices)}
    if choices.rival_models:
        arms[LOOP].title = _title_for_models(arms[LOOP].writer_models)
    if choices.best_of_n:
        without_patience = with_settings(loop.document(), {"patience": None})
        arms[BEST_OF_N] = build_arm(
            "best-of-N", without_patience, node, survey, choices, afresh=True
        )
    for number, rival in enumerate(rivals, start=1):
        arms[RIVAL if number == 1 else f"{RIVAL}_{number}"] = build_arm(
            rival.title,
            rival.loop.document(),
            evaluators[number][1],
            survey,
            replace(choices, folder=rival.folder),
        )
    _number_repeated_titles(arms.values())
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
        notices=[*input_notices, *_collect_notices(loop, choices, survey)],
    )
    return Plan(
        design,
        survey,
        parse_limits(choices.budgets, design.prices),
        choose_concurrency(design.models, choices.at_once),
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
    loop = loop_with_questions = check_for_experiment(
        Source(dict(document)), choices.folder, judging=bool(trial)
    )
    if node and survey.questions:
        source = Source(with_criteria(document, node, survey.questions))
        loop_with_questions = check_for_experiment(source, choices.folder, judging=bool(trial))
    experiment = InExperiment(json.dumps(loop.document()), afresh, is_guarded)
    setup = run_setup(loop_with_questions, {}, choices.folder, trial).model_copy(
        update={"experiment": experiment}
    )
    return Arm(title=title, setup=setup, node=node)


def _list_rivals(loop: Loop, choices: ExperimentOptions) -> list[Rival]:
    rivals, models = list(choices.rivals), dict.fromkeys(choices.rival_models)
    if (count := len(rivals) + len(models)) > MAX_RIVALS:
        raise UsageError(
            f"An experiment compares the loop with at most {MAX_RIVALS} other models or versions, "
            f"not {count}. Split them over two experiments."
        )
    for model in models:
        document = loop.document()
        for name, node in loop.generators.items():
            if node.agent and any(name in judge.sources for judge in loop.evaluators.values()):
                raise UsageError(
                    f"The judge reads the sources of the agent “{node.agent}”, and a plain model "
                    "has none. Compare with another version of the loop instead."
                )
            prompt = node.with_default_prompt(loop.inputs).prompt
            document = with_keys(document, name, model=model, agent=None, prompt=prompt)
        on_model = check_for_experiment(Source(document), choices.folder)
        rivals.append(Rival(_title_for_models([model]), on_model, choices.folder))
    return rivals


def _title_for_models(models: Sequence[str]) -> str:
    return f"the loop on {' and '.join(map(short_name, models))}" if models else "the loop"


def _number_repeated_titles(arms: Iterable[Arm]) -> None:
    seen: Counter[str] = Counter()
    for arm in arms:
        seen[arm.title] += 1
        if seen[arm.title] > 1:
            arm.title += f" ({seen[arm.title]})"


def _criteria_target(loop: Loop, preferred: str) -> tuple[Loop, str]:
    """Return the loop and its evaluator that takes the rows' criteria. Only that may be empty."""
    node = preferred if preferred in loop.evaluators else evaluator_named(loop, None)
    for name, evaluator in loop.evaluators.items():
        if name != node and evaluator.rubric and not evaluator.rubric.criteria:
            raise UsageError(
                f"The rubric of “{name}” has no criteria, and the rows' own go to “{node}”. "
                "Add a question or a check."
            )
    return loop, node


def _build_held_out_arm(
    loop: Loop, node: str, survey: DatasetSummary, choices: ExperimentOptions, *, is_guarded: bool
) -> Arm | None:
    """Build the held-out evaluator's arm, or return None if there is nothing to judge by.

    It uses the first of these that is given: other questions, another model with the loop's own
    rubric, or the rows' expected answers.
    """
    evaluator, model = loop.evaluators[node], choices.held_out_model or None
    inherited = ["loopcraft", "name", "inputs"]
    criteria_node, by_expected = None, False
    if questions := choices.held_out_questions:
        title = "other criteria"
        criteria = [{"id": f"question_{n}", "ask": literal(q)} for n, q in enumerate(questions, 1)]
        judge = {"model": model or evaluator.model, "rubric": {"criteria": criteria}}
    elif model:
        if not evaluator.calls_a_model and not survey.questions:
            raise UsageError(
                f"“{node}” has only checks, so the held-out model has nothing to judge. "
                "Give it a held-out question."
            )
        title, criteria_node = short_name(model), HELD_OUT
        judge = loop.document()["nodes"][node] | {"model": model, "panel": None, "escalate": None}
    elif survey.with_expected and choices.scores_expected:
        title, by_expected = "the expected answers", True
        criteria = [{"id": "expected", "check": ExpectedAnswer.name, "text": "-"}]
        judge = {"rubric": {"criteria": criteria}}
        # With no inputs, braces in an expected answer stay literal.
        inherited.remove("inputs")
    else:
        return None
    sources = evaluator.sources if criteria_node else ()
    settings = loop.settings.model_dump(mode="json", include=_HELD_OUT_INHERITED_SETTINGS)
    document = {
        **{key: value for key, value in loop.document().items() if key in inherited},
        "settings": settings | {"max_rounds": 1},
        "nodes": {
            **{name: _stand_in(loop, name) for name in sources},
            "final-text": {"kind": "generator", "prompt": "A row's final text"},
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
    if by_expected:
        arm.node, arm.by_expected = HELD_OUT, True
    return arm


def _stand_in(loop: Loop, source: str) -> dict[str, Any]:
    """Return a copy of a rubric's source that needs none of the loop's other nodes."""
    if retriever := loop.retrievers.get(source):
        return retriever.model_dump(mode="json") | {"query": query_from_inputs(loop, retriever)}
    return {"kind": "generator", "prompt": "A row's tool results", "tools": ["*"]}


def _collect_notices(loop: Loop, choices: ExperimentOptions, survey: DatasetSummary) -> list[str]:
    notices = []
    has_other_judge = choices.held_out_model or choices.held_out_questions
    if survey.unscorable and choices.scores_expected and not has_other_judge:
        notices.append(describe_unscorable(survey))
    if choices.best_of_n and all(node.temperature == 0 for node in loop.generators.values()):
        notices.append("At temperature 0 the drafts of best-of-N hardly differ.")
    notices += (
        f"The loop and {rival.title} have different evaluators, so their rates measure different "
        "things."
        for rival in choices.rivals
        if rival.loop.evaluators != loop.evaluators
    )
    return notices
