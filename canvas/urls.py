from typing import Any

from django.urls import include, path

from canvas.trace.consumer import TraceConsumer
from canvas.views import checklist, documents, edits, health, launch, loops, runs, studio, trial

_loop = [
    path("", studio.page, name="studio"),
    path("panel/", studio.panel, name="panel"),
    path("edit/change/", edits.change),
    path("edit/delete/", edits.delete),
    path("edit/add-input/", edits.add_input),
    path("edit/add-criterion/", edits.add_criterion),
    path("edit/add-drafted/", edits.add_drafted),
    path("edit/add-reference/", edits.add_reference),
    path("edit/add-rule/", edits.add_rule),
    path("edit/add-node/", edits.add_node),
    path("edit/make-entry/", edits.make_entry),
    path("edit/connect/", edits.connect),
    path("edit/move/", edits.move),
    path("launch/", launch.dialog, name="launch"),
    path("launch/estimate/", launch.estimate, name="estimate"),
    path("launch/start/", launch.start, name="start"),
    path("try/<slug:key>/", trial.dialog, name="trial"),
    path("try/<slug:key>/start/", trial.start, name="start-trial"),
    path("checklist/<slug:key>/", checklist.dialog, name="checklist"),
    path("checklist/<slug:key>/draft/", checklist.draft, name="draft-checklist"),
    path("runs/", runs.index, name="runs"),
]
_documents = [
    path("", documents.index, name="documents"),
    path("upload/", documents.upload, name="upload-documents"),
    path("new/", documents.edit, name="new-document"),
    path("<int:document_id>/", documents.edit, name="document"),
    path("<int:document_id>/delete/", documents.delete, name="delete-document"),
]
_run = [
    path("", runs.page, name="run"),
    path("updates/", runs.updates, name="updates"),
    path("cancel/", runs.cancel, name="cancel"),
    path("calls/<int:number>/", runs.call, name="call"),
    path("trial/", trial.outcome, name="trial-outcome"),
    path("compare/", runs.compare, name="compare"),
]

urlpatterns = [
    path("", loops.home, name="home"),
    path("healthz", health.healthz),
    path("loops/", loops.index, name="loops"),
    path("loops/new/", loops.create, name="new-loop"),
    path("loops/<int:loop_id>/", include(_loop)),
    path("runs/", runs.index, name="runs"),
    path("runs/<slug:run_id>/", include(_run)),
    path("documents/", include(_documents)),
]

_consumer: Any = TraceConsumer.as_asgi()
websockets: list[Any] = [path("runs/<slug:run_id>/socket/", _consumer)]
