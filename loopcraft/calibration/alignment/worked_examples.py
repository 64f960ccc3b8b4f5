"""Choose the labelled texts to show a judge as worked examples."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from judges.examples import MAX_WORKED_EXAMPLES, Example
from loopcraft.calibration.alignment.changes import KeyChange
from loopcraft.calibration.drafts import is_withheld_draft
from loopcraft.calibration.examples import digest
from loopcraft.spec.nodes import Evaluator

MAX_PAIRS = 4
# At least three quarters of a criterion's labels are held out.
LABELS_PER_PAIR = 8
# About 3,000 tokens for one criterion, which leaves most of a small model's context free.
MAX_CHARACTERS = 12_000


def choose_worked_examples(
    node: Evaluator, labelled: Mapping[int, Example]
) -> dict[str, list[int]]:
    """Return the numbers of each criterion's worked examples, passing and failing in turn.

    The choice ignores the judge's verdicts, since showing its mistakes would leave none to test.
    """
    chosen: dict[str, list[int]] = {}
    for name, existing in node.worked_examples.items():
        own = [n for n, example in labelled.items() if name in example.criteria]
        pairs = min(
            MAX_PAIRS, len(own) // LABELS_PER_PAIR, (MAX_WORKED_EXAMPLES - len(existing)) // 2
        )
        in_use = set(chain(*chosen.values()))
        # A text that another criterion shows cannot be held out anyway, so use it first.
        own.sort(key=lambda n: (n not in in_use, digest(labelled[n])))
        showable = [n for n in own if _may_show(labelled[n], pairs)]
        passing = [n for n in showable if labelled[n].criteria[name]]
        failing = [n for n in showable if not labelled[n].criteria[name]]
        pairs = min(pairs, len(passing) // 3, len(failing) // 3)
        chosen[name] = list(chain(*zip(passing[:pairs], failing[:pairs], strict=True)))
    return chosen


def length_of(example: Example) -> int:
    return sum(map(len, (example.output, *example.inputs.values())))


def _may_show(example: Example, pairs: int) -> bool:
    return 2 * pairs * length_of(example) <= MAX_CHARACTERS and not is_withheld_draft(example)


def add_worked_examples(node: Evaluator, name: str, examples: Sequence[Example]) -> KeyChange:
    existing = [
        e.model_dump(mode="json", exclude_defaults=True) for e in node.worked_examples[name]
    ]
    return KeyChange(name, "examples", [*existing, *(_as_written(e, name) for e in examples)])


def _as_written(example: Example, name: str) -> dict[str, Any]:
    inputs = {"inputs": dict(example.inputs)} if example.inputs else {}
    return {
        "output": example.output,
        **inputs,
        "verdict": "pass" if example.criteria[name] else "fail",
    }
