"""Ask a judge for the reason behind a verdict that it gave by probability."""

from functools import partial

from judges.fields import suggest
from judges.rubric.references import Edition
from judges.verdicts import Verdict
from loopcraft.database.transactions import writing
from loopcraft.engine.nodes.evaluator_wording import for_this_run
from loopcraft.engine.nodes.judge_material import material_for, sources_for
from loopcraft.engine.nodes.judge_panel import panel_of
from loopcraft.engine.nodes.judge_tasks import ReasonTask
from loopcraft.engine.state import JudgedRound, State
from loopcraft.errors import JudgeError, UsageError
from loopcraft.runs.budget.monthly_limit import monthly_budget, side_call
from loopcraft.runs.config.connections import endpoint_of
from loopcraft.runs.config.images import load_images
from loopcraft.runs.models import Explanation, Run
from loopcraft.runs.queries.history import find_run, state_of
from loopcraft.sdk.single_call import Target, call_model
from loopcraft.spec.loop import Loop


def explain_verdict(run_id: str, criterion: str, number: int | None = None) -> str:
    """Return the reason for a verdict in a round, by default the last. The verdict never changes.

    If the verdict has no written reason, one call is made from what is left of the run's budget,
    and its reply is stored. Raises UsageError or JudgeError.
    """
    run = find_run(run_id)
    if run.is_forgotten:
        raise UsageError("This run's texts have been removed, so the judge cannot read them.")
    state = state_of(run.id)
    judged, verdict = _find_verdict(state, criterion, number)
    if not verdict.lacks_a_written_reason:
        return verdict.reason
    key = {"run": run, "round": judged.number, "criterion": criterion}
    if stored := Explanation.objects.filter(**key).first():
        return stored.text
    loop = state.setup.limited_loop(run.version.spec)
    if not (text := _ask_judge(loop, state, judged, verdict)):
        raise JudgeError("The judge only repeated its answer.")
    with writing():
        # Lock the run's row, so that a purge cannot miss this text.
        if Run.objects.filter(id=run.id, is_forgotten=False).update(is_forgotten=False):
            Explanation.objects.get_or_create(**key, defaults={"text": text})
    return text


def _find_verdict(state: State, criterion: str, number: int | None) -> tuple[JudgedRound, Verdict]:
    number = len(state.rounds) if number is None else number
    if not 1 <= number <= len(state.rounds):
        raise UsageError(f"The run has no judged round {max(number, 1)}.")
    judged = state.rounds[number - 1]
    verdicts = {verdict.id: verdict for verdict in judged.judgement.verdicts}
    if criterion not in verdicts:
        raise UsageError(
            f"Round {number} has no criterion “{criterion}”. {suggest(criterion, verdicts)}"
        )
    return judged, verdicts[criterion]


def _ask_judge(loop: Loop, state: State, judged: JudgedRound, verdict: Verdict) -> str:
    node, setup = for_this_run(loop.evaluators[judged.node], state), state.setup
    assert node.rubric is not None
    [question] = (question for question in node.rubric.questions if question.id == verdict.id)
    decisions = [vote.verdict for vote in verdict.votes]
    judge = panel_of(node, judged.node, state)[decisions.index(verdict.verdict) if decisions else 0]
    task = ReasonTask(judge, question, question.passes_at(verdict.probability or 0))
    references, sources = _references(state, judged), sources_for(node, judged.passages)
    material = material_for(judged.judgement.draft.output, setup.judged_inputs, references, sources)
    model = judge.model
    endpoint = endpoint_of(setup.connections.get(model))
    target = Target(setup.prices[model], endpoint, setup.profile(model), monthly_budget)
    request, read = task.request(material), partial(task.read, material=material)
    images = load_images(loop, setup.inputs)
    return call_model(request, read, loop.settings, target, side_call, state.spend, images)[0]


def _references(state: State, judged: JudgedRound) -> dict[str, str]:
    """Return the references as the judge read them in that round."""
    read = {Edition.of(path, text): text for path, text in state.references_read}
    return {edition.path: read[edition] for edition in judged.judgement.references}
