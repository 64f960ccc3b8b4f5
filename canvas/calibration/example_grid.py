"""Fill the review grid with an evaluator's examples. One filter is the labelling queue."""

from hashlib import sha256

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse

from canvas.access.visitors import visitor_of
from canvas.calibration.current_evaluator import CurrentEvaluator
from canvas.components.grid import (
    PER_PAGE,
    TRACE_KEY,
    Grid,
    GridQuery,
    GridRow,
    Headers,
    Option,
    Shortcut,
    paginate,
)
from loopcraft.auth.accounts import Right
from loopcraft.calibration.drafts import withheld_ids
from loopcraft.calibration.models import Example
from loopcraft.calibration.plans import worked_example_texts

UNLABELLED = "unlabelled"
_FILTERS = {
    UNLABELLED: ("to label", Q(is_labelled=False)),
    "good": ("good", Q(label="good")),
    "borderline": ("borderline", Q(label="borderline")),
    "bad": ("bad", Q(label="bad")),
    "by-criterion": ("by criterion", Q(label="", is_labelled=True)),
}
_SHORTCUTS = (
    Shortcut("GMB", "label", needs_edit=True),
    Shortcut("N", "next", needs_edit=True),
    Shortcut("S", "save the criteria", needs_edit=True),
    Shortcut("W", "teach", needs_edit=True),
    TRACE_KEY,
)


class ExampleGrid:
    """The examples that the visitor may see, with the filter and search of the request."""

    def __init__(self, request: HttpRequest, subject: CurrentEvaluator) -> None:
        self._subject, self._visitor = subject, visitor_of(request)
        self.query, self.examples = GridQuery.of(request), subject.examples
        if not self._visitor.may(Right.INSPECT):
            self.examples = self.examples.exclude(pk__in=withheld_ids(self.examples))
        ids = self.examples.values_list("pk", flat=True)
        self._positions = {pk: position for position, pk in enumerate(ids, start=1)}

    def matching_ids(self) -> list[int]:
        rows = _in_order(self.examples, self.query.only)
        if self.query.only in _FILTERS:
            rows = rows.filter(_FILTERS[self.query.only][1])
        if not self.query.search:
            return list(rows.values_list("pk", flat=True))
        return [
            row.pk
            for row in rows
            if self.query.finds(
                [row.example.name, row.example.output, *row.example.inputs.values()]
            )
        ]

    def build(self) -> Grid | None:
        """Return the grid, or None if there are no examples."""
        if not self._positions:
            return None

        def load(ids: list[int]) -> list[GridRow]:
            return list(map(self.row, _in_order(self.examples.filter(pk__in=ids), self.query.only)))

        counts = {key: self.examples.filter(q).count() for key, (_, q) in _FILTERS.items()}
        filters = [
            Option(key, title, counts[key])
            for key, (title, _) in _FILTERS.items()
            if counts[key] or key == self.query.only
        ]
        page, rows = paginate(self.query, self.matching_ids(), load)
        return Grid(
            self.query,
            page,
            rows,
            filters=[Option("", "all", len(self._positions)), *filters],
            headers=Headers(
                input="Input" if self._subject.loop.inputs else "",
                output="Text",
                status="Label",
                failed="Not met" if any(row.failed for row in rows) else "",
            ),
            shortcuts=_SHORTCUTS,
            has_checkboxes=self._visitor.may(Right.EDIT),
        )

    def row(self, row: Example) -> GridRow:
        subject, example = self._subject, row.example
        notes = [f"From {example.name}"]
        if example.model_labelled:
            notes.append("model-labelled")
        if example.output in worked_example_texts(subject.evaluator):
            notes.append("a worked example, so left out of the figures")
        no_label = "By criterion" if row.is_labelled else "No label yet"
        wording = subject.wording
        shown = f"{row.data} {row.judged_in_id} {subject.board.revision}"
        return GridRow(
            number=row.pk,
            label=str(self._positions.get(row.pk, "")),
            url=reverse(
                "example", args=[subject.board.pk, subject.node, row.pk], query={"panel": 1}
            ),
            inputs=list(example.inputs.values()),
            output=example.output,
            status=row.label or "none",
            status_title="" if row.label else no_label,
            failed=[
                wording.get(name, name) for name, meets in example.criteria.items() if not meets
            ],
            note=" · ".join(notes),
            revision=sha256(shown.encode()).hexdigest()[:16],
        )

    def address_of(self, row: Example) -> str:
        """Return the address of the grid with this example open."""
        page = (self._positions.get(row.pk, 1) - 1) // PER_PAGE + 1
        return self._address(page=page, row=row.pk)

    def queue_address(self) -> str | None:
        """Return the address of the grid with the next unlabelled example open, if there is one."""
        first = _in_order(self.examples, UNLABELLED).filter(is_labelled=False).first()
        return self._address(only=UNLABELLED, row=first.pk) if first else None

    def _address(self, **query: object) -> str:
        return reverse("evaluator", args=[self._subject.board.pk, self._subject.node], query=query)


def _in_order(examples: QuerySet[Example], only: str) -> QuerySet[Example]:
    """Put first in the queue what the judge was least sure of, since its label teaches most."""
    return examples.order_by("certainty", "pk") if only == UNLABELLED else examples
