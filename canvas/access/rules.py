"""The right that each route needs, by URL name. A route with no rule is refused to everybody."""

from collections.abc import Callable
from typing import NamedTuple

from loopcraft.auth.accounts import Right
from loopcraft.calibration.drafts import withheld_ids
from loopcraft.calibration.models import Case, Example
from loopcraft.runs.models import Run


class Rule(NamedTuple):
    """The rights needed for GET and HEAD, and for other methods. None needs no sign-in."""

    to_read: Right | None
    to_write: Right | None
    # Given the route's parameters, returns whether the page holds a text that viewers may not see.
    # It then needs INSPECT instead of READ.
    is_guarded: Callable[..., bool] | None = None


def _run_is_guarded(run_id: str, **other_parameters: object) -> bool:
    return Run.objects.filter(id=run_id, is_guarded=True).exists()


def _example_is_guarded(example_id: int, **other_parameters: object) -> bool:
    return bool(withheld_ids(Example.objects.filter(pk=example_id)))


def _image_is_guarded(image_id: str) -> bool:
    return not Run.objects.filter(images=image_id, is_guarded=False).exists()


def job_is_guarded(job_id: int, **other_parameters: object) -> bool:
    return bool(withheld_ids(Case.objects.filter(job__pk=job_id)))


def _for_routes(rule: Rule, *names: str) -> dict[str, Rule]:
    return dict.fromkeys(names, rule)


def _dialogs(*names: str) -> dict[str, Rule]:
    """Return the rules for editors' dialogs, each with its estimate and start steps."""
    routes = (f"{name}{step}" for name in names for step in ("", "-estimate", "-start"))
    return _for_routes(_EDIT, *routes)


_PUBLIC = Rule(None, None)
_SIGNED_IN = Rule(Right.READ, Right.READ)
_READ = Rule(Right.READ, Right.EDIT)
_READ_TRACE = Rule(Right.READ, Right.EDIT, _run_is_guarded)
_EDIT = Rule(Right.EDIT, Right.EDIT)
_DECIDE = Rule(Right.INSPECT, Right.DECIDE)
_AUDIT = Rule(Right.AUDIT, Right.AUDIT)
_ADMINISTER = Rule(Right.ADMINISTER, Right.ADMINISTER)

# The areas are in the order of the navigation.
RULES = {
    # Accounts, and what needs none
    **_for_routes(_PUBLIC, "healthz", "session", "sign-in", "sign-out", "openapi", "api-manual"),
    "account": _SIGNED_IN,
    # The list of loops
    **_for_routes(_READ, "home", "loops", "templates", "export-loop", "schema"),
    **_for_routes(_EDIT, "new-loop", "import-loop", "delete-loop", "undelete-loop"),
    # Build: the canvas
    **_for_routes(_READ, "studio", "studio-state", "panel"),
    "preview": _SIGNED_IN,
    **_for_routes(_EDIT, "edit", "conflict", "describe", "models", "choose-model"),
    **_for_routes(_EDIT, "paste-list", "list-preview", "checklist", "draft-checklist", "rubrics"),
    # Build: the rubric
    **_for_routes(_READ, "workbench", "workbench-grid", "workbench-details"),
    **_for_routes(_EDIT, "workbench-paste", "workbench-label", "workbench-remove"),
    **_for_routes(_EDIT, "workbench-judge", "workbench-stop"),
    # Build: versions
    **_for_routes(_READ, "versions", "use"),
    **_for_routes(_EDIT, "save-version", "restore-version", "publish", "roll-back"),
    # Test: calibration
    **_for_routes(_READ, "calibration", "evaluator", "queue"),
    "example": Rule(Right.READ, Right.EDIT, _example_is_guarded),
    **_for_routes(Rule(Right.READ, Right.EDIT, job_is_guarded), "job", "job-text"),
    **_for_routes(_EDIT, "paste-example", "upload-examples", "undo-upload", "take-drafts"),
    **_for_routes(_EDIT, "take-over", "teach", "unteach", "delete-example", "delete-examples"),
    **_for_routes(_EDIT, "cancel-job", "resume-job", "accept-alignment"),
    **_dialogs("calibrate", "rejudge", "align"),
    # Test: experiments
    **_for_routes(_READ, "experiments", "experiment", "experiment-rows", "experiment-row"),
    **_for_routes(_READ, "compare-experiments", "export-experiment", "optimization"),
    **_for_routes(_READ, "dataset", "dataset-row"),
    **_for_routes(_EDIT, "upload-dataset", "collect-dataset", "remove-dataset"),
    **_for_routes(_EDIT, "cancel-experiment", "resume-experiment", "prefer"),
    **_for_routes(_EDIT, "cancel-optimization", "resume-optimization", "accept-prompt"),
    **_dialogs("new-experiment", "optimize"),
    # Run: runs and their traces
    **_for_routes(_READ, "runs", "run", "artifact", "artifacts", "batch-of", "experiment-of"),
    **_for_routes(_READ_TRACE, "updates", "socket", "call", "compare", "export-run"),
    "image": Rule(Right.READ, Right.EDIT, _image_is_guarded),
    **_for_routes(_EDIT, "cancel", "keep-round", "explain", "read-file"),
    **_dialogs("launch", "again", "higher-budget", "carry-on"),
    # Run: batches
    **_for_routes(_READ, "batches", "batch", "batch-row", "export-batch"),
    **_for_routes(_EDIT, "new-batch", "cancel-batch", "resume-batch", "rerun-batch"),
    "delete-batch": _EDIT,
    # Monitor
    "overview": _READ,
    "monitor": _EDIT,
    # The inbox and the audit log
    **_for_routes(_DECIDE, "inbox", "inbox-count", "review"),
    **_for_routes(_AUDIT, "audit", "audit-entry", "export-audit", "verify-audit"),
    # Documents
    **_for_routes(_READ, "documents", "document"),
    **_for_routes(_EDIT, "upload-documents", "new-document", "delete-document", "delete-documents"),
    # Settings
    **_for_routes(_ADMINISTER, "settings", "limit", "people", "tokens", "price", "sample-price"),
    **_for_routes(_ADMINISTER, "add-webhook", "delete-webhook"),
    **_for_routes(_ADMINISTER, "defaults", "local-model", "models-of-a-choice"),
    **_for_routes(_ADMINISTER, "new-agent", "agent", "test-agent", "delete-agent"),
    **_for_routes(_ADMINISTER, "new-connection", "connection", "test-connection"),
    "delete-connection": _ADMINISTER,
}


def required_trace_right(run_id: str) -> Right:
    """Return the right needed to read a run's trace: INSPECT if it may hold a withheld text."""
    return Right.INSPECT if _run_is_guarded(run_id) else Right.READ
