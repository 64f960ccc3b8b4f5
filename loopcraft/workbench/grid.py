"""Build the grid of criteria by texts. Checks run now, and no model is called."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from judges.checks import Check, CheckError
from judges.checks.command import Command
from judges.checks.input_variables import fill_inputs, variables_in
from judges.examples import Example
from judges.llm.holistic import OVERALL
from judges.rubric.rubric import Rubric
from judges.rubric.scoring import evaluate, run_checks
from judges.text.regexes import SlowRegex
from judges.verdicts import Verdict
from loopcraft.calibration.plans import adapt_inputs
from loopcraft.errors import UsageError
from loopcraft.workbench.sources import cell_key, with_passages
from loopcraft.workbench.subject import Subject
from loopcraft.workbench.texts import Text
from loopcraft.workbench.verdicts import Cell, KnownVerdicts

Result = Literal["pass", "fail", "unsure"]


@dataclass(frozen=True)
class Column:
    text: Text
    # The text with the inputs that the loop has now.
    example: Example
    cells: dict[str, Cell]
    # The criteria that a run would have to decide.
    due: list[str]
    # None while it depends on a cell with no verdict. The score needs every verdict.
    result: Result | None
    score: float | None

    @property
    def disagrees(self) -> bool:
        """Return whether the result contradicts the text's label."""
        return (self.result, self.example.label) in (("pass", "bad"), ("fail", "good"))

    def label_of(self, criterion: str) -> bool | None:
        return self.example.criteria.get(criterion)

    def disagrees_on(self, criterion: str) -> bool:
        verdict = self.cells[criterion].state, self.label_of(criterion)
        return verdict in (("pass", False), ("fail", True))


def build_columns(subject: Subject, texts: Sequence[Text]) -> list[Column]:
    adapted = [_adapt(subject, text.example) for text in texts]
    known = KnownVerdicts(
        subject.loop_id,
        [cell_key(example) for example, _ in adapted],
        list(subject.bases.values()),
        {text.judged_in.run for text in texts if text.judged_in},
    )
    checker = _Checker(subject)
    return [
        _build_column(subject, text, *pair, checker, known)
        for text, pair in zip(texts, adapted, strict=True)
    ]


def _adapt(subject: Subject, example: Example) -> tuple[Example, str]:
    """Return the example with current inputs and its passages, or else why it cannot be."""
    try:
        if subject.loop:
            example = adapt_inputs(subject.loop, subject.node, example)
        if subject.loop and subject.setup:
            example = with_passages(subject.loop, subject.node, subject.setup, example)
        return example, ""
    except UsageError as error:
        return example, str(error)


class _Checker:
    """Runs the checks that need no run, one at a time, so that an error spoils only its cell."""

    def __init__(self, subject: Subject) -> None:
        self.inputs, self._grounds = set(subject.document["inputs"]), subject.grounds
        self.checks = [
            c for c in subject.criteria if isinstance(c, Check) and not isinstance(c, Command)
        ]
        # A regex that has timed out once is not tried on the other texts.
        self._too_slow: dict[str, Cell] = {}

    def cells(self, example: Example) -> dict[str, Cell]:
        return {c.id: self._too_slow.get(c.id) or self._run(c, example) for c in self.checks}

    def _run(self, check: Check, example: Example) -> Cell:
        needed = self.inputs if check.reads_inputs else self.inputs & set(variables_in(check))
        if missing := sorted(needed - example.inputs.keys()):
            return Cell("error", problem=f"This text has no input “{missing[0]}”.")
        rubric = Rubric.model_construct(criteria=(fill_inputs(check, example.inputs),))
        try:
            [verdict] = run_checks(
                rubric, example.output, example.inputs, {}, self._grounds(example)
            )
        except CheckError as error:
            cell = Cell("error", problem=str(error))
            if isinstance(error.__context__, SlowRegex):
                self._too_slow[check.id] = cell
            return cell
        return Cell(verdict.verdict, verdict)


def _build_column(
    subject: Subject,
    text: Text,
    example: Example,
    problem: str,
    checker: _Checker,
    known: KnownVerdicts,
) -> Column:
    key, is_empty = cell_key(example), not example.output.strip()
    cells = {} if is_empty else checker.cells(example)
    due = []
    commands = [c.id for c in subject.criteria if isinstance(c, Command)]
    cells |= {name: known.cell(key, name, subject.bases.get(name)) for name in commands}
    # As in a run, the judge is not asked about a text that cannot pass.
    required = (c.id for c in subject.criteria if c and c.required and c.id in cells)
    failed = next((name for name in required if cells[name].state == "fail"), None)
    for name in filter(None, subject.ids):
        if is_empty:
            cells[name] = _skipped(name, "The text is empty.")
        elif name in cells and name not in commands:
            continue
        elif failed and name not in commands:
            cells[name] = _skipped(name, f"Not asked, since the required check “{failed}” failed.")
        elif problem:
            cells[name] = Cell("error", problem=problem)
        else:
            cells[name] = known.cell(key, name, subject.bases.get(name))
            if cells[name].state in ("unjudged", "error"):
                due.append(name)
    return Column(text, example, cells, due, *_score(subject, cells))


def _skipped(name: str, reason: str) -> Cell:
    return Cell("skipped", Verdict(name, "skipped", 0, reason))


def _score(subject: Subject, cells: dict[str, Cell]) -> tuple[Result | None, float | None]:
    if subject.is_holistic:
        if (verdict := cells[OVERALL].verdict) is None:
            return None, None
        result: Result = verdict.verdict if verdict.verdict in ("pass", "unsure") else "fail"
        return result, verdict.score
    rubric = subject.loop.evaluators[subject.node].rubric if subject.loop else None
    if rubric is None or None in subject.ids:
        return None, None
    # A missing verdict could go either way, which is how an unsure one is scored.
    verdicts = [cell.verdict or Verdict(name, "unsure", 0, "") for name, cell in cells.items()]
    scored, is_complete = evaluate(rubric, verdicts), all(cell.verdict for cell in cells.values())
    if scored.unsure:
        return ("unsure", scored.score) if is_complete else (None, None)
    result = "pass" if scored.passed else "fail"
    return result, (scored.score if is_complete else None)
