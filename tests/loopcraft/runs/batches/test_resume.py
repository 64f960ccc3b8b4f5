"""Every kind of batch resumes with a higher budget and retries its failed items."""

import threading

import pytest

import loopcraft
from loopcraft.celery import app
from loopcraft.experiments.models import DataRow, Optimization
from loopcraft.runs.batches.control import resume_batch
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.models import Batch, Run
from tests.loopcraft.runs.batches.conftest import BETTER, proposer
from tests.support.judges import draft_of, fair
from tests.support.model_server import Say, prompt_of, refuse, verdicts
from tests.support.topics import dataset, on_topics, topic_writer, topics

# The tests refer to the first job, experiment or optimization by its number.
pytestmark = pytest.mark.django_db(transaction=True, reset_sequences=True)


def costly(reply):
    """Make a call cost nearly what it reserves, so that a budget runs out part of the way."""
    return lambda request: Say(reply(request), usage=(500, 1000))


def do_the_workers_part():
    execute_batch(Batch.objects.get(is_running=True).pk, threading.Event())


def test_a_row_that_errored_after_a_paid_call_is_retried_and_the_call_stays_counted(
    command, client, experiment, models
):
    models.script(
        judge=[lambda r: verdicts(question_1="pass" if "DONE" in prompt_of(r) else "fail")]
    )
    options = ("--no-best-of-n", "--held-out-ask", "Is it finished?")
    first = experiment(on_topics(), topics(easy=1, brittle=1), *options)
    assert first.printed["arms"]["loop"]["errors"] == 1 and "resume 1` retries" in first.stderr
    failed_run = Run.objects.get(status="error")

    models.script(writer=["DONE at last"])
    report = command("experiments", "resume", 1, "--json").printed
    for arm in report["arms"].values():
        assert (arm["pass_rate"], arm["held_out"]["pass_rate"], arm["tokens"]) == (1, 1, 300)
    assert (report["status"], report["tokens"]) == ("done", first.printed["tokens"] + 200)
    assert client.get("/api/v1/experiments/1").json()["rows_done"] == 2
    assert client.get(f"/runs/{failed_run.id}/experiment/").url == "/experiments/1/"


def test_errors_that_end_sooner_than_the_rows_between_them_are_no_streak(experiment, models):
    gate, errors = models.gate(), []

    def writer(request):
        if "broken" not in prompt_of(request):
            return Say("DONE", gate=gate)
        errors.append(request)
        if len(errors) == 15:
            gate.set()
        return refuse(400)

    models.script(writer=[writer])
    rows = [*topics(easy=1, broken=5)] * 3 + topics(easy=1)
    report = experiment(on_topics(), rows, "--no-best-of-n").printed
    assert (report["status"], report["arms"]["loop"]["errors"]) == ("done", 15)


def test_a_calibration_resumes_with_a_higher_budget_and_judges_no_text_twice(
    command, calibration_files, models
):
    models.script(judge=[costly(fair)])
    stopped = command("calibrate", *calibration_files, "--max-tokens", 6000, "--json")
    judged = len(models.requests)
    assert (stopped.exit_code, stopped.printed["status"]) == (1, "out_of_budget") and judged
    assert [
        text["name"] for text in stopped.printed["no_verdict"] if text["role"] == "example"
    ] == [f"row {number}" for number in range(2 + judged, 7)]
    assert "calibrations resume 1` with a higher" in stopped.stderr
    assert command("calibrations", "resume", 1).exit_code == 1
    assert command("calibrations", "resume", 1, "--max-tokens", "many").exit_code == 2
    assert "no known price" in command("calibrations", "resume", 1, "--budget", 1).stderr
    assert len(models.requests) == judged

    done = command("calibrations", "resume", 1, "--max-tokens", 10**6, "--json")
    assert (done.exit_code, done.printed["no_verdict"], len(models.requests)) == (0, [], 13)
    assert command("calibrations", "--json").printed[0]["status"] == "done"


def test_a_calibration_names_the_texts_with_no_verdict_and_retries_only_those(
    command, client, calibration_files, models
):
    models.script(judge=[lambda r: "?" if draft_of(r) == "Soon" else fair(r)])
    printed = command("calibrate", *calibration_files).printed
    assert "row 5: “Soon”." in printed and "row 5 (judged a second time): “Soon”." in printed
    before = client.get("/api/v1/calibrations/1").json()
    assert [(text["name"], text["role"], text["status"]) for text in before["no_verdict"]] == [
        ("row 5", "example", "error"),
        ("row 5", "repeat", "error"),
    ]
    page = client.get(client.get("/jobs/1/?only=unjudged").context["grid"].rows[0].url).text
    assert before["calibrated"] is None and f"/runs/{before['no_verdict'][0]['run']}/" in page

    models.script(judge=[fair])
    resumed = client.post("/api/v1/calibrations/1/resume", {}, "application/json").json()
    assert (resumed["status"], resumed["texts_done"]) == ("running", 11)
    do_the_workers_part()
    [after] = client.get("/api/v1/calibrations").json()["items"]
    assert (after["calibrated"], after["tokens"]) == (True, before["tokens"] + 200)


def test_an_optimization_resumes_with_a_higher_budget_and_repeats_no_call(
    command, client, loop_file, models, tmp_path
):
    models.script(writer=[costly(proposer)])
    file, rows = loop_file(on_topics(max_rounds=1)), dataset(tmp_path, topics(taught=4))
    stopped = command("optimize", file, rows, "--max-tokens", 5000, "--json")
    assert (stopped.printed["status"], len(stopped.printed["attempts"])) == ("out_of_budget", 1)
    assert "optimizations resume 1` with a higher" in stopped.stderr

    dialog = "/experiments/prompts/1/resume/"
    assert dialog in client.get("/experiments/prompts/1/").text
    assert 'value="5000"' in client.get(dialog).text
    assert "“Budget, in tokens” must be" in client.post(dialog, {"max_tokens": "x"}).text
    client.post("/api/v1/optimizations/1/resume", {"max_tokens": 7000}, "application/json")
    do_the_workers_part()
    assert client.get("/api/v1/optimizations/1").json()["status"] == "out_of_budget"

    done = command("optimizations", "resume", 1, "--max-tokens", 10**6, "--write", "--json")
    assert (done.exit_code, done.printed["improved"], len(models.requests)) == (0, True, 7)
    assert BETTER in file.read_text()
    assert "is finished" in command("optimizations", "resume", 1).stderr


def test_an_optimization_is_scored_again_once_its_failed_rows_are_retried(
    command, loop_file, models, tmp_path
):
    rows = dataset(tmp_path, topics(easy=4, broken=4))
    stopped = command("optimize", loop_file(on_topics()), rows, "--json").printed
    unscored = stopped["attempts"][0]["unscored"]
    assert stopped["status"] == "error" and unscored
    models.script(writer=["DONE"])
    done = command("optimizations", "resume", 1, "--json").printed
    assert (done["status"], done["attempts"][0]["scores"]) == ("done", [10] * 4)
    assert done["tokens"] == stopped["tokens"] + 100 * unscored


class OwnJudge:
    def run(self, output, expected=None, criteria=None):
        return loopcraft.JudgeResult(9 if "DONE" in output else 2, "DONE" in output, "Too limp.")


@pytest.mark.parametrize("stored_brief", ["current", "released"])
def test_a_search_with_its_callers_judge_resumes_only_with_a_judge(
    command, loop_file, models, stored_brief
):
    models.script(writer=[costly(proposer)])
    optimizer = loopcraft.RecipeOptimizer(judge=OwnJudge(), max_tokens=2000)
    stopped = optimizer.optimize(loop_file(on_topics(max_rounds=1)), inputs={"topic": "taught"})
    assert (stopped.status, len(stopped.attempts)) == ("out_of_budget", 1)
    if stored_brief == "released":
        brief = Optimization.objects.get().brief
        Optimization.objects.update(brief=brief.replace(',"has_judge":true', ""))
    assert "RecipeOptimizer(judge=...).resume(1)" in command("optimizations", "resume", 1).stderr
    optimizer.max_tokens = 10**6
    done = optimizer.resume(stopped.optimization)
    assert (done.status, [attempt.score for attempt in done.attempts]) == ("done", [2, 9])


def test_an_error_in_the_callers_judge_reaches_the_caller_and_ends_the_search(
    command, loop_file, models
):
    class BrokenJudge:
        def run(self, output):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        loopcraft.RecipeOptimizer(judge=BrokenJudge()).optimize(
            loop_file(on_topics()), inputs={"topic": "easy"}
        )
    assert command("optimizations", "--json").printed[0]["status"] == "error"


def test_a_batch_whose_items_cannot_be_read_ends_instead_of_being_retried_for_ever(
    command, experiment, models
):
    experiment(on_topics(), topics(broken=1))
    models.script(writer=[topic_writer])
    DataRow.objects.update(data="{")
    resume_batch(1, {})
    do_the_workers_part()
    assert command("experiments", "--json").printed[0]["status"] == "error"
    assert not Batch.objects.get().is_running


def test_the_released_task_names_stay_registered():
    app.loader.import_default_modules()
    assert {"loopcraft.work_on_job", "loopcraft.work_on_experiment"} <= app.tasks.keys()
