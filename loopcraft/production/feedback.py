"""Record a person's verdict on a run, and queue its text for an editor to label."""

from django.utils import timezone

from judges.examples import read_label
from loopcraft.calibration.draft_names import as_corrected
from loopcraft.database.transactions import lock_row, writing
from loopcraft.engine.events import Status
from loopcraft.errors import UsageError
from loopcraft.production.models import Feedback
from loopcraft.production.review_queue import (
    deciding_text,
    enqueue_text,
    may_keep_texts,
)
from loopcraft.runs.models import Run

MAX_COMMENT_LENGTH, MAX_OUTPUT_LENGTH = 10_000, 200_000


class NotEnded(UsageError):
    code = "NOT_ENDED"


def give_feedback(
    run: Run, person: str, label: str, comment: str = "", output: str | None = None
) -> Feedback:
    """Store the feedback, in place of any that this person gave before. Raises UsageError."""
    if (known_label := read_label(label)) is None:
        raise UsageError(f"“{label[:40]}” is not a label. Use good, borderline or bad.")
    if len(comment) > MAX_COMMENT_LENGTH or len(output or "") > MAX_OUTPUT_LENGTH:
        raise UsageError(
            f"A comment can have {MAX_COMMENT_LENGTH:,} characters, and a corrected text "
            f"{MAX_OUTPUT_LENGTH:,}."
        )
    if not run.ended:
        raise NotEnded(f"Run {run.id} has not ended. Send the feedback once it has.")
    output = output if output and output.strip() else None
    texts = {"comment": comment, "output": output} if may_keep_texts(run.version) else {}
    text = deciding_text(run) if texts else None
    # The output of a `finished` run came after that text, so its correction is no example.
    corrected = output if run.status != Status.FINISHED else None
    with writing():
        lock_row(Run, run.id)
        example = correction = None
        if text:
            example, _ = enqueue_text(text)
        if text and corrected and corrected != text.example.output:
            unjudged = text._replace(example=as_corrected(text.example, corrected), run_id=None)
            correction, _ = enqueue_text(unjudged)
        values = {
            "label": known_label,
            "texts": texts,
            "created": timezone.now(),
            "version": run.version,
            "example": example,
            "correction": correction,
        }
        return Feedback.objects.update_or_create(run=run, person=person, defaults=values)[0]


def describe_outcome(feedback: Feedback) -> str:
    """Say what became of the feedback."""
    if feedback.example_id and feedback.run.status == Status.FINISHED:
        return (
            "No evaluator saw the final text, so the last draft that one saw is among its "
            "examples, where an editor can label it."
        )
    if feedback.example_id:
        return "The text is among its evaluator's examples, where an editor can label it."
    if not feedback.texts:
        return "Only the label was kept, because the loop sets keep_texts_days."
    return "It was kept but not queued: nothing was judged, or the examples are full."
