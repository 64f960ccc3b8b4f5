"""A job's texts in the review grid, and the panel that shows one of them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from canvas.components.grid import (
    TRACE_KEY,
    Grid,
    GridQuery,
    GridRow,
    Headers,
    Option,
    Shortcut,
    paginate,
)
from judges.stats.calibration import Judged
from judges.verdicts import is_unmet
from loopcraft.base.formatting import counted
from loopcraft.calibration.examples import digest, examples_of
from loopcraft.calibration.models import Case, Job
from loopcraft.calibration.outcomes import JUDGED_JSON, Outcomes
from loopcraft.calibration.reports import Change
from loopcraft.calibration.unjudged import NOT_REACHED, UnjudgedText, unjudged_texts
from loopcraft.engine.nodes.evaluator_wording import criterion_descriptions


@dataclass(frozen=True)
class JobText:
    """A text with its verdicts, or else with the reason why it has none."""

    case: Case
    judged: Judged | None = None
    unjudged: UnjudgedText | None = None

    @property
    def change(self) -> Change | None:
        """Return a stored draft's verdicts beside its original ones."""
        if self.judged and self.case.role == Case.DRAFT:
            return Change(JUDGED_JSON.validate_json(self.case.before), self.judged)
        return None

    @property
    def is_false_pass(self) -> bool:
        return bool(self.judged and self.judged.is_wrong and self.judged.passed)

    @property
    def is_false_fail(self) -> bool:
        return bool(self.judged and self.judged.is_wrong and not self.judged.passed)

    @property
    def has_flipped(self) -> bool:
        return bool((change := self.change) and change.before.passed != change.after.passed)

    @property
    def flag(self) -> str:
        if change := self.change:
            outcome = "passed" if change.before.passed else "failed"
            return f"It {outcome} before" if self.has_flipped else ""
        if self.is_false_pass:
            return "A false pass"
        return "A false fail" if self.is_false_fail else ""

    @property
    def unmet(self) -> list[str]:
        verdicts = self.judged.verdicts if self.judged else ()
        return [verdict.id for verdict in verdicts if is_unmet(verdict)]


_FILTERS: dict[str, tuple[str, Callable[[JobText], object]]] = {
    "disagreements": ("disagreements", lambda text: text.is_false_pass or text.is_false_fail),
    "false-passes": ("false passes", lambda text: text.is_false_pass),
    "false-fails": ("false fails", lambda text: text.is_false_fail),
    "flipped": ("outcome changed", lambda text: text.has_flipped),
    "changed": ("a verdict changed", lambda text: text.change and text.change.verdicts),
    "unjudged": ("no verdict", lambda text: text.unjudged),
}


def job_texts(outcomes: Outcomes) -> dict[int, JobText]:
    """Return the texts by case number: the errors, the judged ones, then those not reached.

    Examples are in the judge's order, best first. Stored drafts that changed come first.
    """
    cases = {case.number: case for case in outcomes.cases}
    results = outcomes.judged(Case.EXAMPLE) | outcomes.judged(Case.DRAFT)
    texts = [JobText(cases[number], judged) for number, judged in results.items()]
    texts += [JobText(text.case, unjudged=text) for text in unjudged_texts(outcomes)]
    return {text.case.number: text for text in sorted(texts, key=_rank)}


def _rank(text: JobText) -> tuple[float, ...]:
    if change := text.change:
        return 1, not text.has_flipped, not change.verdicts
    if text.judged:
        return 1, -text.judged.score, not text.judged.passed
    return (2,) if text.unjudged and text.unjudged.status == NOT_REACHED else (0,)


def build_grid(outcomes: Outcomes, texts: Mapping[int, JobText], query: GridQuery) -> Grid:
    job, wording = outcomes.job, criterion_descriptions(outcomes.evaluator)

    def load(numbers: list[int]) -> list[GridRow]:
        wanted = set(numbers)
        return [
            _grid_row(job, text, position, wording)
            for position, (number, text) in enumerate(texts.items(), start=1)
            if number in wanted
        ]

    filters = [
        Option(key, title, sum(bool(applies(text)) for text in texts.values()))
        for key, (title, applies) in _FILTERS.items()
    ]
    unmet = Counter(name for text in texts.values() for name in text.unmet)
    has_inputs = any(text.case.example.inputs for text in texts.values())
    is_calibration = job.kind == Job.CALIBRATION
    return Grid(
        query,
        *paginate(query, [n for n, text in texts.items() if _matches(text, query)], load),
        filters=[
            Option("", "all", len(texts)),
            *(option for option in filters if option.rows or option.key == query.only),
        ],
        criteria=[Option(name, wording.get(name, name), n) for name, n in unmet.most_common()],
        headers=Headers("Input" if has_inputs else "", "Text", "The judge"),
        shortcuts=[Shortcut("E", "open the example"), TRACE_KEY] if is_calibration else [TRACE_KEY],
        extra_headers=["label"] if is_calibration else [],
        extra_cells="calibration/_label_cell.html" if is_calibration else "",
    )


def _matches(text: JobText, query: GridQuery) -> bool:
    example = text.case.example
    if query.only in _FILTERS and not _FILTERS[query.only][1](text):
        return False
    if query.criterion and query.criterion not in text.unmet:
        return False
    return query.finds([example.name, example.output, *example.inputs.values()])


def _grid_row(job: Job, text: JobText, position: int, wording: Mapping[str, str]) -> GridRow:
    example, judged = text.case.example, text.judged
    notes = [f"From {text.unjudged.title if text.unjudged else example.name}"]
    if (change := text.change) and change.verdicts:
        notes.append(f"{counted(len(change.verdicts), 'verdict')} changed")
    if text.unjudged:
        status = text.unjudged.status
    else:
        status = "passed" if judged and judged.passed else "failed"
    return GridRow(
        number=text.case.number,
        label=str(position),
        url=reverse("job-text", args=[job.pk, text.case.number]),
        inputs=list(example.inputs.values()),
        output=example.output,
        status=status,
        score=judged.score if judged else None,
        failed=[wording.get(name, name) for name in text.unmet],
        note=" · ".join(notes),
        flag=text.flag,
        extra=example,
    )


@require_safe
def panel(request: HttpRequest, job_id: int, number: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.exclude(status=Job.RUNNING), pk=job_id)
    outcomes = Outcomes(job)
    texts, wording = job_texts(outcomes), criterion_descriptions(outcomes.evaluator)
    if (text := texts.get(number)) is None:
        raise Http404
    example, verdicts = text.case.example, text.judged.verdicts if text.judged else ()
    stored = examples_of(job.version.loop_id, job.node_now).filter(digest=digest(example))
    context = {
        "job": job,
        "text": text,
        "shown": _grid_row(job, text, list(texts).index(number) + 1, {}),
        "inputs": list(example.inputs.items()),
        "output_title": "Text",
        "verdicts": [(wording.get(verdict.id, verdict.id), verdict) for verdict in verdicts],
        "explains_passes": True,
        "trace": text.case.run_id,
        "example_id": stored.values_list("pk", flat=True).first(),
    }
    return render(request, "calibration/_job_text.html", context)
