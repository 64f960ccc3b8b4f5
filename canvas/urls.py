"""The URL routes of every page, API and websocket. Each page also needs an access rule."""

from typing import Any

from django.urls import include, path
from django.views.decorators.http import require_POST, require_safe

from canvas import health
from canvas.access import views as access
from canvas.api import reference, rest, snippets
from canvas.audit import views as audit
from canvas.batches import page as batch
from canvas.batches import row as batch_row
from canvas.batches import start as batches
from canvas.calibration import (
    add_examples,
    alignment,
    job_texts,
    jobs,
    labelling,
    remove_examples,
    start_dialog,
)
from canvas.calibration import overview as calibration
from canvas.chat import api as chat
from canvas.documents import uploads as document_uploads
from canvas.documents import views as documents
from canvas.experiments import compare, dataset_rows, datasets, optimizations, reports
from canvas.experiments import rows as experiment_rows
from canvas.experiments import start_dialog as experiment_dialog
from canvas.inbox import views as inbox
from canvas.loops import import_export, loop_list, monitor, overview, publishing, versions
from canvas.runs import artifacts, input_files, launch, reruns, run_list
from canvas.settings import agent_tester, agents, connections, local_model, model_choice, webhooks
from canvas.settings import page as settings
from canvas.studio.views import checklist, describe, pasted_list, preview, save, saved_rubrics
from canvas.studio.views import page as studio
from canvas.trace import page as trace
from canvas.trace.consumer import TraceConsumer
from canvas.workbench import judging as workbench_judging
from canvas.workbench import page as workbench
from canvas.workbench import texts as workbench_texts
from loopcraft.calibration.models import Job


def _steps(view: Any, name: str) -> list[Any]:
    """Return the routes for a dialog's three steps: show it, estimate the cost, and start."""
    return [
        path("", require_safe(view), {"step": "dialog"}, name=name),
        *(
            path(f"{step}/", require_POST(view), {"step": step}, name=f"{name}-{step}")
            for step in ("estimate", "start")
        ),
    ]


_evaluator: list[Any] = [
    path("", calibration.page, name="evaluator"),
    path("take-over/", calibration.move_examples, name="take-over"),
    path("paste/", add_examples.paste, name="paste-example"),
    path("upload/", add_examples.upload, name="upload-examples"),
    path("take-drafts/", add_examples.take_drafts, name="take-drafts"),
    path("queue/", labelling.queue, name="queue"),
    path("examples/<int:example_id>/", labelling.example, name="example"),
    path("examples/<int:example_id>/teach/", labelling.add_worked_example, name="teach"),
    path("examples/<int:example_id>/delete/", remove_examples.delete_one, name="delete-example"),
    path("examples/delete/", remove_examples.delete_selected, name="delete-examples"),
    path("upload/undo/", remove_examples.undo_upload, name="undo-upload"),
    path("unteach/", labelling.remove_worked_example, name="unteach"),
    path(
        "calibrate/", include(_steps(start_dialog.dialog, "calibrate")), {"kind": Job.CALIBRATION}
    ),
    path("align/", include(_steps(start_dialog.dialog, "align")), {"kind": Job.ALIGNMENT}),
    path("rejudge/", include(_steps(start_dialog.dialog, "rejudge")), {"kind": Job.REJUDGING}),
]
_workbench = [
    path("", workbench.page, name="workbench"),
    path("grid/", workbench.grid, name="workbench-grid"),
    path("details/", workbench.details, name="workbench-details"),
    path("paste/", workbench_texts.paste, name="workbench-paste"),
    path("label/", workbench_texts.label, name="workbench-label"),
    path("remove/", workbench_texts.remove, name="workbench-remove"),
    path("judge/", workbench_judging.start, name="workbench-judge"),
    path("stop/", workbench_judging.stop, name="workbench-stop"),
]
_loop: list[Any] = [
    path("", studio.page, name="studio"),
    path("panel/", studio.panel, name="panel"),
    path("state/", studio.state, name="studio-state"),
    path("choose-model/", model_choice.choose, name="choose-model"),
    path("edit/<slug:action>/", save.edit, name="edit"),
    path("conflict/", save.conflict, name="conflict"),
    path("launch/", launch.dialog, name="launch"),
    path("launch/estimate/", launch.estimate, name="launch-estimate"),
    path("launch/start/", launch.start, name="launch-start"),
    path("checklist/<slug:key>/", checklist.dialog, name="checklist"),
    path("checklist/<slug:key>/draft/", checklist.draft, name="draft-checklist"),
    path("list/<slug:key>/", pasted_list.dialog, name="paste-list"),
    path("list-preview/", pasted_list.preview, name="list-preview"),
    path("describe/", describe.dialog, name="describe"),
    path("rubric/", include(_workbench)),
    path("rubrics/<slug:key>/", saved_rubrics.dialog, name="rubrics"),
    path("preview/<slug:key>/", preview.dialog, name="preview"),
    path("calibration/", calibration.index, name="calibration"),
    path("calibration/<str:node>/", include(_evaluator)),
    path("batches/", batches.index, name="batches"),
    path("batches/new/", batches.upload, name="new-batch"),
    path("experiments/", datasets.index, name="experiments"),
    path("experiments/upload/", datasets.upload, name="upload-dataset"),
    path("experiments/collect/", datasets.collect, name="collect-dataset"),
    path("experiments/new/", include(_steps(experiment_dialog.experiment, "new-experiment"))),
    path("experiments/optimize/", include(_steps(experiment_dialog.optimize, "optimize"))),
    path("use/", snippets.dialog, name="use"),
    path("publish/", publishing.dialog, name="publish"),
    path("roll-back/", publishing.roll_back, name="roll-back"),
    path("overview/", overview.page, name="overview"),
    path("monitor/", monitor.dialog, name="monitor"),
    path("runs/", run_list.index, name="runs"),
    path("versions/", versions.index, name="versions"),
    path("versions/save/", versions.save, name="save-version"),
    path("versions/restore/", versions.restore, name="restore-version"),
    path("export/", import_export.export, name="export-loop"),
    path("delete/", loop_list.delete, name="delete-loop"),
    path("undelete/", loop_list.undelete, name="undelete-loop"),
]
_documents = [
    path("", documents.index, name="documents"),
    path("upload/", document_uploads.upload, name="upload-documents"),
    path("delete/", documents.delete_found, name="delete-documents"),
    path("new/", documents.edit, name="new-document"),
    path("<int:document_id>/", documents.edit, name="document"),
    path("<int:document_id>/delete/", documents.delete, name="delete-document"),
]
_run: list[Any] = [
    path("", trace.page, name="run"),
    path("updates/", trace.updates, name="updates"),
    path("cancel/", trace.cancel, name="cancel"),
    path("calls/<int:number>/", trace.call, name="call"),
    path("rounds/<int:number>/keep/", add_examples.keep_round, name="keep-round"),
    path("batch/", batch.batch_of_run, name="batch-of"),
    path("experiment/", reports.experiment_of_run, name="experiment-of"),
    path("compare/", trace.compare, name="compare"),
    path("rounds/<int:number>/explain/", trace.explain, name="explain"),
    path("export/", trace.export, name="export-run"),
    path("artifacts.zip", artifacts.download_all, name="artifacts"),
    path("artifacts/<path:name>", artifacts.download_one, name="artifact"),
    path("again/", include(_steps(reruns.run_again, "again"))),
    path("higher-budget/", include(_steps(reruns.run_with_higher_budget, "higher-budget"))),
    path("carry-on/", include(_steps(reruns.continue_as_new_run, "carry-on"))),
]
_batch = [
    path("", batch.page, name="batch"),
    path("cancel/", batch.cancel, name="cancel-batch"),
    path("resume/", batch.resume, name="resume-batch"),
    path("rerun/", batch.rerun, name="rerun-batch"),
    path("delete/", batch.delete, name="delete-batch"),
    path("export.<slug:form>", batch.download_table, name="export-batch"),
    path("rows/<int:number>/", batch_row.panel, name="batch-row"),
]
_experiments = [
    path("<int:experiment_id>/", reports.page, name="experiment"),
    path("<int:experiment_id>/cancel/", reports.cancel, name="cancel-experiment"),
    path("<int:experiment_id>/carry-on/", reports.resume, name="resume-experiment"),
    path("<int:experiment_id>/rows/", experiment_rows.page, name="experiment-rows"),
    path("<int:experiment_id>/rows/<int:number>/", experiment_rows.panel, name="experiment-row"),
    path("<int:experiment_id>/compare/", compare.page, name="compare-experiments"),
    path("<int:experiment_id>/prefer/", reports.prefer, name="prefer"),
    path("<int:experiment_id>/export.<slug:form>", reports.export, name="export-experiment"),
    path("datasets/<int:dataset_id>/", datasets.page, name="dataset"),
    path("datasets/<int:dataset_id>/rows/<int:number>/", dataset_rows.panel, name="dataset-row"),
    path("datasets/<int:dataset_id>/remove/", datasets.remove, name="remove-dataset"),
    path("prompts/<int:optimization_id>/", optimizations.page, name="optimization"),
    path("prompts/<int:optimization_id>/cancel/", optimizations.cancel, name="cancel-optimization"),
    path("prompts/<int:optimization_id>/resume/", optimizations.resume, name="resume-optimization"),
    path("prompts/<int:optimization_id>/accept/", optimizations.accept, name="accept-prompt"),
]
_inbox = [
    path("", inbox.index, name="inbox"),
    path("count/", inbox.count, name="inbox-count"),
    path("<slug:run_id>/", inbox.review, name="review"),
]
_audit = [
    path("", audit.index, name="audit"),
    path("verify/", audit.verify, name="verify-audit"),
    path("export.<slug:form>", audit.export, name="export-audit"),
    path("<int:seq>/", audit.entry, name="audit-entry"),
]
_settings = [
    path("limit/", settings.limit, name="limit"),
    path("people/", access.people, name="people"),
    path("tokens/", access.tokens, name="tokens"),
    path("webhooks/", webhooks.add, name="add-webhook"),
    path("webhooks/<int:webhook_id>/delete/", webhooks.delete, name="delete-webhook"),
    path("", settings.page, name="settings"),
    path("defaults/", settings.defaults, name="defaults"),
    path("first-model/models/", model_choice.list_for_choice, name="models-of-a-choice"),
    path("price/", settings.price, name="price"),
    path("price/sample/", settings.sample, name="sample-price"),
    path("local/", local_model.card, name="local-model"),
    path("new-agent/", agents.form, name="new-agent"),
    path("agents/<str:name>/", agents.form, name="agent"),
    path("agents/<str:name>/delete/", agents.delete, name="delete-agent"),
    path("agents/<str:name>/test/", agent_tester.send, name="test-agent"),
    path("connections/new/<slug:provider>/", connections.new, name="new-connection"),
    path("connections/<int:connection_id>/", connections.edit, name="connection"),
    path("connections/<int:connection_id>/test/", connections.test, name="test-connection"),
    path("connections/<int:connection_id>/delete/", connections.delete, name="delete-connection"),
]

urlpatterns = [
    path("", loop_list.home, name="home"),
    path("healthz", health.healthz, name="healthz"),
    path("session/", access.session, name="session"),
    path("sign-in/", access.sign_in, name="sign-in"),
    path("sign-out/", access.sign_out, name="sign-out"),
    path("account/", access.account, name="account"),
    path("inbox/", include(_inbox)),
    path("audit/", include(_audit)),
    path("schema.json", import_export.schema, name="schema"),
    path("models/", model_choice.list_available, name="models"),
    path("loops/", loop_list.index, name="loops"),
    path("loops/new/", loop_list.create, name="new-loop"),
    path("loops/templates/", loop_list.templates, name="templates"),
    path("loops/import/", import_export.import_loop, name="import-loop"),
    path("loops/<int:loop_id>/", include(_loop)),
    path("runs/", run_list.index, name="runs"),
    path("runs/<slug:run_id>/", include(_run)),
    path("jobs/<int:job_id>/", jobs.page, name="job"),
    path("jobs/<int:job_id>/texts/<int:number>/", job_texts.panel, name="job-text"),
    path("jobs/<int:job_id>/accept/", alignment.accept, name="accept-alignment"),
    path("jobs/<int:job_id>/cancel/", jobs.cancel, name="cancel-job"),
    path("jobs/<int:job_id>/resume/", jobs.resume, name="resume-job"),
    path("batches/<int:batch_id>/", include(_batch)),
    path("experiments/", include(_experiments)),
    path("documents/", include(_documents)),
    path("files/read/", input_files.read, name="read-file"),
    path("images/<slug:image_id>/", input_files.image, name="image"),
    path("settings/", include(_settings)),
    path("api/v1/docs", reference.page, name="api-manual"),
    path("api/v1/openapi.json", reference.document, name="openapi"),
    path("api/v1/", rest.api.urls),
    path("v1/", chat.api.urls),
]

_consumer: Any = TraceConsumer.as_asgi()
websockets: list[Any] = [path("runs/<slug:run_id>/socket/", _consumer, name="socket")]
