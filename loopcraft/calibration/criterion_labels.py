"""Read a judged example criterion by criterion: what its labels say, and what its judge did."""

from collections.abc import Sequence

from judges.rubric.criteria import DEFAULT_CUTOFF
from judges.stats.ability import Ability, ability_of
from judges.stats.calibration import Judged
from judges.stats.fitting import Observation
from judges.verdicts import Verdict
from loopcraft.calibration.examples import implied_label
from loopcraft.engine.nodes.evaluator_wording import model_judged_ids
from loopcraft.spec.nodes import Evaluator


def certain_labels(node: Evaluator, judged: Judged) -> dict[str, bool]:
    """Return each criterion's own label, or else the one that the text's label forces on it.

    A good text meets every criterion that it needs in order to pass. A bad text fails a criterion
    if it would otherwise have to be good.
    """
    example, asked = judged.example, _asked_ids(node, judged)
    model_judged = model_judged_ids(node)
    checked = {v.id: v.verdict == "pass" for v in judged.verdicts if v.id not in model_judged}
    known = checked | dict(example.criteria)
    labels = {name: known[name] for name in asked if name in known}
    if example.label in ("good", "bad"):
        is_good, opposite = example.label == "good", "bad" if example.label == "good" else "good"
        # If the checks alone contradict the label, it says nothing about the judge.
        if implied_label(node, known) != opposite:
            for name in (name for name in asked if name not in known):
                if implied_label(node, known | {name: not is_good}) == opposite:
                    labels[name] = is_good
    return labels


def likely_labels(node: Evaluator, judged: Judged) -> dict[str, bool]:
    """Return the certain labels, and guess the others from the label of the whole text.

    A good text should pass them. A bad text is blamed on those that the judge failed or, if it
    passed the text, on all of them. Such guesses may guide a search, but are never shown to a
    judge or counted in its agreement.
    """
    example, labels = judged.example, certain_labels(node, judged)
    asked, failed = _asked_ids(node, judged), {v.id for v in judged.verdicts if v.verdict != "pass"}
    if example.label == "good":
        return dict.fromkeys(asked, True) | labels
    if example.label != "bad" or False in (labels | dict(example.criteria)).values():
        return labels
    return {name: False for name in asked if judged.passed or name in failed} | labels


def _asked_ids(node: Evaluator, judged: Judged) -> list[str]:
    ids = model_judged_ids(node)
    return [v.id for v in judged.verdicts if v.id in ids and v.verdict != "skipped"]


def verdict_on(judged: Judged, name: str) -> Verdict:
    return next(verdict for verdict in judged.verdicts if verdict.id == name)


def cutoff_of(node: Evaluator, name: str) -> float:
    criteria = node.rubric.model_judged if node.rubric else []
    return float(next((c.cutoff for c in criteria if c.id == name), DEFAULT_CUTOFF))


def observe(node: Evaluator, verdict: Verdict, *, label: bool) -> Observation:
    """Pair a verdict with its label, keeping its probability only if the cutoff decides it."""
    min_confidence = float(node.rubric.min_confidence or 0) if node.rubric else 0
    is_fixed = verdict.escalated or verdict.votes or (verdict.probability or 0) < min_confidence
    return Observation(label, verdict.verdict == "pass", None if is_fixed else verdict.probability)


def abilities_of(node: Evaluator, results: Sequence[Judged]) -> dict[str, Ability]:
    """Return whether the judge can tell good from bad, for each criterion that it judges."""
    observations: dict[str, list[Observation]] = {name: [] for name in model_judged_ids(node)}
    for judged in results:
        for name, label in certain_labels(node, judged).items():
            observations[name].append(observe(node, verdict_on(judged, name), label=label))
    return {name: ability_of(own, cutoff_of(node, name)) for name, own in observations.items()}


def certainty_of(node: Evaluator, judged: Judged) -> float:
    """Return how sure the judge was of its least certain verdict, from 0 to 1."""

    def certainty(verdict: Verdict) -> float:
        if verdict.verdict == "unsure" or verdict.is_split:
            return 0
        if verdict.probability is None:
            return 1 if verdict.confidence is None else max(2 * verdict.confidence - 1, 0)
        cutoff = cutoff_of(node, verdict.id)
        distance = abs(verdict.probability - cutoff)
        max_distance = 1 - cutoff if verdict.probability > cutoff else cutoff
        return distance / max_distance if distance else 0

    return min(map(certainty, judged.verdicts), default=1)
