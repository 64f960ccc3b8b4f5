"""A sampled text from a guarded run stays hidden from viewers, whatever is done with it."""

import threading

import pytest

from judges.examples import Example
from loopcraft.calibration.examples import examples_of, relabel, save_examples
from loopcraft.calibration.jobs import create_job
from loopcraft.calibration.plans import plan_calibration
from loopcraft.calibration.uploads import Upload, save_upload
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.launch.publishing import latest_version
from tests.support.every_route import Visitor
from tests.support.topics import on_topics

SECRET = "the merger"
RUN_ROUTES = ("/runs/{}/", "/api/v1/runs/{}", "/api/v1/runs/{}/events")


@pytest.fixture
def sampled(api, models):
    """Return the example of a blocked run that has a secret in its input and in its draft."""
    models.script(writer=[f"All about {SECRET}"])
    number = api.loop(on_topics(on_limit="block", max_rounds=1))
    api.json("PATCH", f"/loops/{number}/monitor", {"sample_percent": 100})
    api.json("POST", f"/loops/{number}/runs", {"inputs": {"topic": SECRET}})
    api.json("GET", f"/loops/{number}/overview")
    return examples_of(number, "review").get()


def test_it_stays_hidden_after_an_upload_labels_it(sampled):
    labelled = Example("row 2", sampled.example.output, sampled.example.inputs, "bad")
    assert save_upload(sampled.loop_id, "review", Upload("a.csv", [labelled], {}, ())).updated == 1
    page = f"/loops/{sampled.loop_id}/calibration/review/examples/{sampled.pk}/?panel"
    assert SECRET in Visitor("administrator").read(page)
    assert SECRET not in Visitor("viewer").read(page)


def test_the_probes_that_borrow_its_inputs_are_hidden_too(sampled):
    relabel(sampled, "good", {})
    save_examples(sampled.loop_id, "review", [Example("mine", "No.", {"topic": "tea"}, "bad")])
    version, rows = latest_version(sampled.loop_id), examples_of(sampled.loop_id, "review")
    job = create_job(version, plan_calibration(version.spec, "review", [r.example for r in rows]))
    execute_batch(job.pk, threading.Event())
    runs = job.cases.filter(role="probe").values_list("run", flat=True)
    paths = [route.format(run) for run in runs for route in RUN_ROUTES]
    administrator, viewer = Visitor("administrator"), Visitor("viewer")
    assert any(SECRET in administrator.read(path) for path in paths)
    assert not [path for path in paths if SECRET in viewer.read(path)]
