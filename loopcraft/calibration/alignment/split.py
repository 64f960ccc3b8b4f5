"""Split the labelled texts into those that changes are fitted on and those that are held out."""

from collections.abc import Mapping
from dataclasses import replace

from judges.examples import Example
from judges.stats.calibration import Judged
from loopcraft.calibration.alignment.worked_examples import choose_worked_examples
from loopcraft.calibration.criterion_labels import certain_labels, likely_labels
from loopcraft.calibration.examples import implied_label
from loopcraft.engine.nodes.evaluator_wording import model_judged_ids
from loopcraft.spec.nodes import Evaluator

# Whether each criterion passes on each text, by the criterion's id and the text's number.
Passes = Mapping[tuple[str, int], bool]


class Split:
    """`baseline` has each text's result under the evaluator as it is, by the text's number."""

    def __init__(self, node: Evaluator, baseline: Mapping[int, Judged]) -> None:
        self._node = node
        certain = {
            number: replace(judged.example, criteria=certain_labels(node, judged))
            for number, judged in sorted(baseline.items())
        }
        # Each criterion's worked examples.
        self.shown: dict[str, list[Example]] = {
            name: [certain[number] for number in numbers]
            for name, numbers in choose_worked_examples(node, certain).items()
        }
        fitted_on = {example.output for examples in self.shown.values() for example in examples}
        self.held_out = {n: baseline[n] for n in certain if certain[n].output not in fitted_on}
        # The label that each criterion should get on each held-out text, by the text's number.
        self.labels: dict[str, dict[int, bool]] = {name: {} for name in model_judged_ids(node)}
        for number, judged in self.held_out.items():
            for name, label in likely_labels(node, judged).items():
                self.labels[name][number] = label

    def agreement(self, changed: Passes) -> list[bool]:
        """Return whether the judge agrees with each label that a person gave to a held-out text.

        Those are its labels on single criteria or, if it has none, its label as a whole.
        """
        results = []
        for number, judged in self.held_out.items():
            before = {verdict.id: verdict.verdict == "pass" for verdict in judged.verdicts}
            passes = {name: changed.get((name, number), old) for name, old in before.items()}
            example = judged.example
            if names := [n for n in example.criteria if number in self.labels.get(n, ())]:
                results += [passes[name] == example.criteria[name] for name in names]
            elif example.label in ("good", "bad"):
                is_same = passes == before
                results.append(
                    not judged.is_wrong
                    if is_same
                    else implied_label(self._node, passes) == example.label
                )
        return results
