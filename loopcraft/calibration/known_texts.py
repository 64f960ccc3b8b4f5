"""Tell the diagnoses which criteria an evaluator's examples are known to meet together."""

from collections.abc import Iterator

from loopcraft.calibration.examples import examples_of
from loopcraft.calibration.models import Case, Job
from loopcraft.calibration.outcomes import Outcomes
from loopcraft.runs.models import LoopVersion
from loopcraft.spec.nodes import Evaluator

RECENT_CALIBRATIONS = 3


def criteria_met(version_id: int, node: str) -> set[frozenset[str]]:
    """Return, for each labelled or calibrated example, the ids of the criteria that it meets."""
    version = LoopVersion.objects.get(pk=version_id)
    evaluator = version.spec.evaluators[node]
    return {
        *_met_by_label(version.loop_id, node, evaluator),
        *_met_in_calibrations(version.loop_id, node, evaluator),
    }


def _met_by_label(loop_id: int, node: str, evaluator: Evaluator) -> Iterator[frozenset[str]]:
    """Take a good example to meet every criterion that is not marked otherwise."""
    ids = _definitions(evaluator).keys()
    for row in examples_of(loop_id, node).filter(is_labelled=True):
        yield frozenset(id_ for id_ in ids if row.example.criteria.get(id_, row.label == "good"))


def _met_in_calibrations(loop_id: int, node: str, evaluator: Evaluator) -> Iterator[frozenset[str]]:
    """Use the judge's verdicts, except on criteria that have changed since."""
    jobs = Job.objects.filter(version__loop=loop_id, node_now=node, kind=Job.CALIBRATION)
    now = _definitions(evaluator)
    for outcomes in map(Outcomes, jobs.order_by("-pk")[:RECENT_CALIBRATIONS]):
        then = _definitions(outcomes.evaluator)
        for judged in outcomes.judged(Case.EXAMPLE).values():
            passed = (verdict.id for verdict in judged.verdicts if verdict.verdict == "pass")
            yield frozenset(id_ for id_ in passed if id_ in now and then.get(id_) == now[id_])


def _definitions(evaluator: Evaluator) -> dict[str, object]:
    criteria = evaluator.rubric.criteria if evaluator.rubric else ()
    return {c.id: c.model_dump(exclude={"examples", "weight", "required"}) for c in criteria}
