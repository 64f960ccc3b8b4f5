"""A withheld text reaches no role that may not see it, by any route, however its run ends."""

import json
import re
import threading
from random import Random
from urllib.parse import urlencode

import pytest
from django.apps import apps
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from canvas.studio.boards import open_board
from loopcraft.auth.accounts import ROLES
from loopcraft.calibration.models import Example, Job
from loopcraft.engine.events import Status
from loopcraft.experiments.models import Dataset, Experiment, Optimization
from loopcraft.experiments.reports.exports import EXPORTS
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.execution.inline import execute_run
from loopcraft.runs.governance.stored_visibility import refresh
from loopcraft.runs.models import Delivery, Event, Run, SearchText, Webhook
from loopcraft.runs.queries.history import find_run
from tests.loopcraft.experiments.conftest import command  # noqa: F401
from tests.support.deciding import decide
from tests.support.every_route import Visitor, paths
from tests.support.loops import approval, checker, contains, graph, loop, writer
from tests.support.model_server import Raw, refuse, verdicts
from tests.support.topics import dataset
from tests.support.withheld_runs import DECISIONS, OTHERS, PUBLIC, SCENARIOS, STOPS, Planter

INSPECTORS = ["editor", "approver", "administrator"]
# A value for each parameter in the URL configuration. A new parameter must be added here.
VALUES = {
    **dict.fromkeys(["calibration_id", "alignment_id"], (1,)),
    **dict.fromkeys(["loop_id", "run_id", "job_id", "example_id", "document_id"], (1,)),
    **dict.fromkeys(["experiment_id", "dataset_id", "optimization_id", "batch_id"], (1,)),
    **dict.fromkeys(["connection_id", "webhook_id", "seq", "key", "action"], (1,)),
    "number": (2,),
    "image_id": ("a" * 32,),
    "name": ("a.md",),
    "node": ("review",),
    "provider": ("openai",),
    "form": (*EXPORTS, "jsonl", "xlsx"),
}
# The only routes on which an editor, approver or administrator may find a text that results omit.
TRACE_INBOX_AND_AUDIT = re.compile(
    r"/runs/\w+/((updates|socket|compare|export|carry-on|calls/\d+)/)?"
    r"|/api/v1/runs/\w+/(events|stream)|/api/v1/approvals.*|/inbox/.*|/audit/.*"
)


@pytest.fixture
def visitors(transactional_db, monkeypatch):
    monkeypatch.setenv("LOOPCRAFT_API_RATE", "1000000")
    return {role: Visitor(role) for role in (*reversed(ROLES), "nobody")}


@pytest.fixture
def planter(transactional_db, models, loop_file):
    return Planter(models, loop_file, Random(18))


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "unused")
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    tracer = provider.get_tracer("test")
    monkeypatch.setattr("loopcraft.runs.notify.telemetry.spans._tracer", lambda: tracer)
    return lambda: "".join(span.to_json() for span in exporter.get_finished_spans())


def where(marker, texts):
    return {path for path, text in texts.items() if marker in text}


def found_by_search(visitor, marker):
    return re.findall(r'id="run-(\w+)"', visitor.read(f"/runs/?{urlencode({'q': marker})}"))


@pytest.mark.parametrize("shape", ["on_limit", "approval", "other"])
def test_no_ending_lets_a_marker_out(visitors, planter, spans, shape):
    Webhook.objects.create(url="http://127.0.0.1/never-delivered")
    planted = [planter.plant(*scenario) for scenario in SCENARIOS if scenario[0] == shape]
    sent_out = spans() + str(list(Delivery.objects.values_list("payload")))
    # A route that refuses a role even for a run that does not exist is not tried again.
    missing = VALUES | {"run_id": ["RUN"]}
    refused = {role: visitor.refused(missing, "run_id") for role, visitor in visitors.items()}

    def find(one, role, skip=lambda path: False):
        def is_tried(path):
            return path.replace(one.run, "RUN") not in refused[role] and not skip(path)

        values = VALUES | {"run_id": [one.run]}
        return where(one.marker, visitors[role].read_all(values, "run_id", is_tried))

    for index, one in enumerate(planted):
        assert not find(one, "viewer") and not find(one, "nobody"), one.name
        assert not found_by_search(visitors["viewer"], one.marker), one.name
        assert one.run in sent_out or "pause" in one.name
        assert one.marker not in sent_out, one.name
        # The other roles take turns, which keeps the test quick.
        role = INSPECTORS[index % len(INSPECTORS)]
        assert one.marker in visitors[role].read(f"/api/v1/runs/{one.run}/events"), one.name
        if one.is_withheld_from_all:
            assert not find(one, role, TRACE_INBOX_AND_AUDIT.fullmatch), (one.name, role)
            assert one.marker not in one.results, one.name

    pages = {path: visitors["viewer"].read(path) for path in paths(VALUES) if "1" not in path}
    assert not [one.name for one in planted if where(one.marker, pages)]


def test_the_scenarios_end_with_every_status():
    statuses = {*STOPS.values(), *DECISIONS.values(), *OTHERS.values()}
    assert statuses == set(Status) - {Status.RUNNING}


@pytest.mark.parametrize("role", [*ROLES, "nobody"])
def test_each_role_finds_a_marker_only_where_it_may(visitors, planter, role):
    one = planter.plant("approval", "reject_until_capped")
    values = VALUES | {"run_id": [one.run], "loop_id": [find_run(one.run).version.loop_id]}
    found = where(one.marker, visitors[role].read_all(values))
    assert all(map(TRACE_INBOX_AND_AUDIT.fullmatch, found))
    if role not in INSPECTORS:
        assert not found
        return
    pages = ("", "updates/", "socket/", "compare/", "export/", "calls/2/")
    assert found >= {
        *(f"/runs/{one.run}/{page}" for page in pages),
        *(f"/api/v1/runs/{one.run}/{part}" for part in ("events", "stream")),
    }
    assert ("/audit/export.jsonl" in found) == (role != "editor")


def test_a_draft_that_is_being_streamed_is_kept_from_viewers(visitors, planter):
    one = planter.plant("approval", "waiting")
    Event.objects.filter(run=one.run, seq__gt=3).delete()
    activity = json.dumps({"text": one.marker})
    Run.objects.update(status=Status.RUNNING, last_seq=3, activity=activity)
    assert one.marker in visitors["editor"].read(f"/runs/{one.run}/updates/")
    values = VALUES | {"run_id": [one.run]}
    assert not where(one.marker, visitors["viewer"].read_all(values, "run_id"))


def test_a_route_with_an_unknown_parameter_is_not_skipped():
    with pytest.raises(KeyError, match="job_id"):
        paths({name: values for name, values in VALUES.items() if name != "job_id"})


def test_a_viewer_reads_what_was_approved(visitors, planter, run, models, spans):
    viewer, edited = visitors["viewer"], planter.plant("approval", "edit")
    assert where(PUBLIC, viewer.read_all(VALUES | {"run_id": [edited.run]}, "run_id")) == {
        f"/api/v1/runs/{edited.run}",
        *(f"/runs/{edited.run}/{page}" for page in ("", "artifacts.zip", "artifacts/a.md")),
    }
    assert found_by_search(viewer, PUBLIC) == [edited.run]

    models.script(writer=["some notes", "a summary"])
    nodes = {"notes": writer(), "review": checker(contains("notes")), "sum": writer()}
    approved = decide(run(graph(nodes | {"ok": approval()}))).run
    assert "some notes" in viewer.read(f"/api/v1/runs/{approved}/events")
    assert "some notes" in spans()


def test_an_error_says_what_to_do_and_the_trace_has_the_rest(visitors, planter):
    one = planter.plant("on_limit", "key_refused")
    assert json.loads(one.results)[0]["reason"] == (
        "openai/writer refused the API key (HTTP 401). Set a valid OPENAI_API_KEY and restart, or "
        "add a connection under Settings. Its output is withheld, since the loop sets on_limit to "
        "block. The trace has the full error."
    )
    page = visitors["editor"].client.get(f"/runs/{one.run}/")
    assert f"HTTP 401: Bad (input): {one.marker}" in page.context["summary"]


def test_stored_runs_are_corrected(visitors, planter, run, models):
    scenarios = [("on_limit", "error_with_200"), ("approval", "judge_error"), ("approval", "cap")]
    planted = [planter.plant(*scenario) for scenario in scenarios]
    models.script(writer=[PUBLIC])
    approved = decide(run(graph({"write": writer(), "ok": approval()}))).run
    damaged = run(graph({"write": writer()}, "write block")).run
    # This is what the first release stored: an open trace, the marker indexed, and no summary.
    Run.objects.update(is_guarded=False)
    for one in planted:
        SearchText.objects.filter(run=one.run).update(text=one.marker)
        end = Event.objects.get(run=one.run, name="run.end")
        end.data = json.dumps({k: v for k, v in json.loads(end.data).items() if k != "summary"})
        end.save()
        assert found_by_search(visitors["viewer"], one.marker) == [one.run]
    Event.objects.filter(run=damaged, seq=2).update(data="{")

    refresh(apps, None)
    for one in planted:
        texts = visitors["viewer"].read_all(VALUES | {"run_id": [one.run]}, "run_id")
        assert not where(one.marker, texts) and not found_by_search(visitors["viewer"], one.marker)
    assert planted[0].marker not in visitors["editor"].read(f"/api/v1/runs/{planted[0].run}")
    assert [r.id for r in Run.objects.filter(is_guarded=False)] == [approved]
    assert found_by_search(visitors["viewer"], PUBLIC) == [approved]


def test_a_rejected_draft_that_is_kept_as_an_example_stays_from_viewers(
    visitors, planter, monkeypatch
):
    monkeypatch.setattr("canvas.calibration.start_dialog.enqueue_batch", lambda job: None)
    one, post = planter.plant("approval", "reject_then_approve"), visitors["editor"].client.post
    board = open_board(find_run(one.run).version.loop_id)
    evaluator = f"/loops/{board.pk}/calibration/review/"
    for number, label in ((1, "bad"), (2, "good")):
        assert post(f"/runs/{one.run}/rounds/{number}/keep/", {"label": label}).status_code == 200
    bad, good = Example.objects.order_by("label").values_list("pk", flat=True)
    post(f"{evaluator}examples/{bad}/", {"meets-0": "fail"})
    assert "withholds it" in post(f"{evaluator}examples/{bad}/teach/", {"criterion": "good"}).text
    post(f"{evaluator}calibrate/start/", {"revision": board.revision})
    job = Job.objects.get()
    execute_batch(job.pk, threading.Event())

    trial = job.cases.get(role="example", data__contains=one.marker).run_id
    values = VALUES | {"loop_id": [board.pk], "job_id": [job.pk], "run_id": [trial]}
    values |= {"example_id": [bad, good], "calibration_id": [job.pk]}
    texts = visitors["viewer"].read_all(values)
    assert not where(one.marker, texts)
    assert PUBLIC in texts[evaluator]
    assert PUBLIC in visitors["viewer"].read(f"{evaluator}examples/{good}/?panel")
    number = job.cases.get(run=trial).number
    panels = f"{evaluator}examples/{bad}/?panel", f"/jobs/{job.pk}/texts/{number}/"
    for path in (*panels, f"{evaluator}?row={bad}", f"/jobs/{job.pk}/", f"/runs/{trial}/"):
        assert one.marker in visitors["approver"].read(path)
        assert one.marker not in visitors["viewer"].read(path)


def test_experiments_and_the_optimizer_copy_no_withheld_text(
    visitors,
    command,  # noqa: F811
    models,
    loop_file,
    tmp_path,
):
    marker = "zqxjkvbwpfgmcd"
    echo = Raw(200, json.dumps({"error": {"message": marker}}))
    nodes = {"write": writer("On {{ topic }}"), "review": checker(), "ok": approval()}
    file = loop_file(graph(nodes, inputs=["topic"], max_rounds=1, retries=0))
    rows = dataset(tmp_path, [{"topic": f"topic {n}"} for n in range(10)])
    said = {"reason": marker, "evidence": marker}
    passes, fails = (verdicts(good={"verdict": v, **said}) for v in ("pass", "fail"))
    models.script(writer=[marker], judge=[passes, fails, echo])
    done = [command("experiment", file, rows, "--no-best-of-n")]
    runs = list(Run.objects.order_by("created").values_list("id", flat=True)[:3])
    done += [command("experiment", file, rows, "--no-best-of-n"), command("optimize", file, rows)]
    assert "consecutive rows" in done[1].output
    assert marker not in "".join(result.output for result in done)

    values = VALUES | {"run_id": runs, "loop_id": [find_run(runs[0]).version.loop_id]}
    for name, model in (("experiment", Experiment), ("dataset", Dataset)):
        values[f"{name}_id"] = list(model.objects.values_list("pk", flat=True))
    values["optimization_id"] = [Optimization.objects.get().pk]
    for parameter in ("run_id", "loop_id", "experiment_id", "dataset_id", "optimization_id"):
        assert not where(marker, visitors["viewer"].read_all(values, parameter))
    assert marker in visitors["editor"].read(f"/runs/{runs[0]}/")


@pytest.mark.parametrize("stream", [False, True])
def test_chat_and_the_terminal_pass_on_no_draft_after_an_error(
    visitors,
    command,  # noqa: F811
    models,
    loop_file,
    monkeypatch,
    stream,
):
    monkeypatch.setattr(
        "canvas.api.run_requests.enqueue",
        lambda task, run: execute_run(run, threading.Event(), print),
    )
    script = {"writer": ["MARKER", refuse(401, "MARKER")]}
    models.script(**script)
    file = loop_file(loop(contains("x"), prompt="{{ ask }}", inputs=["ask"], on_limit="block"))
    printed = command("run", file, "--input", "ask=Hi", *(["--json"] if stream else [])).output
    assert "refused the API key" in printed and "MARKER" not in printed

    models.script(**script)
    model = f"loop-{Run.objects.get().version.loop_id}"
    body = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "stream": stream}
    answer = visitors["editor"].read(
        "/v1/chat/completions", "post", data=body, content_type="application/json"
    )
    assert "refused the API key" in answer and "MARKER" not in answer
