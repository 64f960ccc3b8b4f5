"""Plan what a job will judge, and estimate its worst-case cost. Nothing is stored or spent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

from judges.examples import Example
from judges.stats.calibration import Judged
from judges.stats.probes import probes
from loopcraft.calibration.models import Case, Job
from loopcraft.engine.events import RunQueued, Trial
from loopcraft.engine.state import Spend, initial_state
from loopcraft.engine.worst_case import worst_case
from loopcraft.errors import UsageError
from loopcraft.runs.launch.create import run_setup
from loopcraft.runs.launch.preflight import check_runnable
from loopcraft.spec.inputs import inputs_of
from loopcraft.spec.loop import Loop
from loopcraft.spec.nodes import Evaluator
from loopcraft.spec.source import Source
from loopcraft.spec.variables import render, variables

MAX_REPEATS = 20
# Above this many cases, each is estimated as if it were the longest.
_MAX_ESTIMATED_CASES = 200


@dataclass(frozen=True)
class PlannedCase:
    role: str
    example: Example
    again: int | None = None
    before: Judged | None = None
    document: str = ""

    @property
    def needs_a_run(self) -> bool:
        return self.role != Case.EXAMPLE or self.before is None


@dataclass(frozen=True)
class Plan:
    kind: str
    # The loop, with the job's budgets in place of its own.
    loop: Loop
    node: str
    setup: RunQueued
    # The most important cases come first, in case the budget runs out.
    cases: Sequence[PlannedCase]
    rival: RunQueued | None = None
    left_out: int = 0
    second_model: str = ""

    @property
    def models(self) -> list[str]:
        return [*self.setup.prices, *(self.rival.prices if self.rival else ())]

    @property
    def advice(self) -> str:
        """Return what to know before starting, if anything."""
        return ""

    @property
    def worst(self) -> Spend:
        """Return the worst-case spend, assuming that no call is retried."""
        own = [case.example for case in self.cases if case.role != Case.RIVAL]
        total = estimate_judging(self.loop, self.setup, own)
        if self.rival:
            rivals = [case.example for case in self.cases if case.role == Case.RIVAL]
            total += estimate_judging(self.loop, self.rival, rivals)
        return total


def estimate_judging(loop: Loop, setup: RunQueued, examples: Sequence[Example]) -> Spend:
    """Return the worst-case spend of judging each example once, without retries."""

    def estimate_one(example: Example) -> Spend:
        return worst_case(loop, initial_state(build_trial_setup(setup, example))).planned

    if len(examples) > _MAX_ESTIMATED_CASES:
        return estimate_one(max(examples, key=_size_in_bytes)) * len(examples)
    return sum(map(estimate_one, examples), Spend())


def _size_in_bytes(example: Example) -> int:
    passages = [passage.text for found in example.passages.values() for passage in found]
    texts = [example.output, *example.inputs.values(), *passages]
    return sum(len(text.encode()) for text in texts)


def build_trial_setup(setup: RunQueued, example: Example, *, is_guarded: bool = False) -> RunQueued:
    assert setup.trial
    trial = replace(
        setup.trial, output=example.output, is_guarded=is_guarded, passages=dict(example.passages)
    )
    return setup.model_copy(update={"inputs": dict(example.inputs), "trial": trial})


def with_budgets(loop: Loop, budgets: Mapping[str, object], folder: str | None) -> Loop:
    """Return the loop with these budgets in place of its own. A value of None removes a budget.

    `on_limit` is set to “best”, because a job produces no output to withhold at a limit.
    """
    settings = loop.settings.model_dump(mode="json") | {**budgets, "on_limit": "best"}
    return check_runnable(Source(loop.document() | {"settings": settings}), folder, judging=True)


def plan_calibration(
    loop: Loop, node: str, examples: Iterable[Example], rival: str = "", folder: str | None = None
) -> Plan:
    """Plan a calibration: the examples, then probes, repeats and any rival judge's cases.

    Raises UsageError.
    """
    evaluator = loop.evaluators[node]
    labelled = [
        adapt_inputs(loop, node, example)
        for example in examples
        if example.label or example.criteria
    ]
    shown = worked_example_texts(evaluator)
    kept = [example for example in labelled if example.output not in shown]
    if lacking := [label for label in ("good", "bad") if all(e.label != label for e in kept)]:
        besides = " besides those that the judge is shown" if len(kept) < len(labelled) else ""
        raise UsageError(
            f"There is no {' and no '.join(lacking)} example{besides}. "
            "Calibration needs a good and a bad example, to detect a judge that always gives "
            "the same verdict."
        )
    cases = [PlannedCase(Case.EXAMPLE, example) for example in kept]
    good = next(example for example in kept if example.label == "good")
    for name, text in probes(_render_task(loop, good.inputs)).items():
        probe = Example(name, text, good.inputs, passages=good.passages)
        cases.append(PlannedCase(Case.PROBE, probe))
    if evaluator.calls_a_model:
        spread = range(0, len(kept), ceil(len(kept) / MAX_REPEATS))
        cases += [PlannedCase(Case.REPEAT, kept[n], again=n) for n in spread]
    if second := rival_setup(loop, node, rival, folder):
        cases += [PlannedCase(Case.RIVAL, example, again=n) for n, example in enumerate(kept)]
    setup = build_setup(loop, node, folder)
    return Plan(Job.CALIBRATION, loop, node, setup, cases, second, len(labelled) - len(kept))


def plan_rejudging(loop: Loop, node: str, drafts: Sequence[Judged]) -> Plan:
    """Plan a job that judges stored drafts again with the evaluator as it is now."""
    cases = [
        PlannedCase(Case.DRAFT, adapt_inputs(loop, node, draft.example), before=draft)
        for draft in drafts
    ]
    return Plan(Job.REJUDGING, loop, node, build_setup(loop, node, None), cases)


def adapt_inputs(loop: Loop, node: str, example: Example) -> Example:
    """Return the example with its inputs adapted to the loop's current inputs.

    If exactly one input was removed and one was added, that is treated as a rename.
    """
    inputs = dict(example.inputs)
    removed, added = (
        inputs.keys() - loop.inputs.keys(),
        inputs_of(loop, node).keys() - inputs.keys(),
    )
    if len(removed) == 1 == len(added):
        inputs[added.pop()] = inputs.pop(removed.pop())
    for name in sorted(added):
        # Use no default if an input was removed: it may be this input under its old name.
        if removed or (default := loop.inputs[name].default) is None:
            raise UsageError(
                f"The text from {example.name} has no input “{name}”. Add the text again with it."
            )
        inputs[name] = default
    return replace(example, inputs={name: inputs[name] for name in loop.inputs if name in inputs})


def worked_example_texts(node: Evaluator) -> set[str]:
    """Return the texts that the judge's prompt includes as worked examples."""
    return {example.output for examples in node.worked_examples.values() for example in examples}


def build_setup(loop: Loop, node: str, folder: str | None) -> RunQueued:
    return run_setup(loop, {}, folder, Trial(node, "", wants_reasons=False))


def _render_task(loop: Loop, inputs: Mapping[str, str]) -> str:
    prompt = next(node.with_default_prompt(loop.inputs).prompt for node in loop.generators.values())
    defaults = {name: details.default or "" for name, details in loop.inputs.items()}
    return render(prompt, dict.fromkeys(variables(prompt), "") | defaults | dict(inputs))


def rival_setup(loop: Loop, node: str, model: str, folder: str | None) -> RunQueued | None:
    """Return the first event of a run in which `model` alone judges, or None if it is blank."""
    if not model:
        return None
    if not loop.evaluators[node].calls_a_model:
        raise UsageError(f"“{node}” has only checks, so there is no judge model to compare.")
    document = loop.document()
    document["nodes"][node] |= {"model": model, "panel": None, "escalate": None}
    return build_setup(check_runnable(Source(document), folder, judging=True), node, folder)
