from loopcraft.calibration.models import Example, Job
from tests.support.judges import CRITERIA, FIVE, as_csv, gullible
from tests.support.loops import loop, reviewed
from tests.support.model_server import prompt_of


def evaluator_card(response):
    return next(node for node in response.json()["drawing"]["nodes"] if node["kind"] == "evaluator")


def test_the_page_shows_which_of_the_first_five_examples_are_missing(client, base_url):
    assert [filled for *_, filled in client.get(base_url).context["slots"]] == [False] * 5
    assert "no good and no bad example" in client.get(f"{base_url}calibrate/").text
    for output, label in FIVE[1:]:
        client.post(f"{base_url}paste/", {"output": output, "label": label})
    assert [filled for *_, filled in client.get(base_url).context["slots"]] == [
        True,
        False,
        True,
        True,
        True,
    ]


def test_an_upload_is_previewed_and_its_columns_mapped_before_examples_are_added(
    upload, client, base_url
):
    text = as_csv(FIVE, "Reply,Rating")
    preview = upload(text, add="")
    assert "Choose a column for the text." in preview.text and "Ann ships" in preview.text
    chosen = {"headers": preview.context["signature"], "column-0": "0", "column-1": "1"}
    assert "Add 5 examples" in upload(text, **chosen).text and not Example.objects.exists()
    assert upload(text, add="", **chosen)["HX-Redirect"] == base_url
    assert "Added 5 examples." in client.get(base_url).text
    upload(as_csv([("Soon", "BORDERLINE")]), add="")
    assert "Added 0 examples, and updated 1." in client.get(base_url).text
    assert [row.label for row in Example.objects.order_by("pk")][3:] == ["borderline", "bad"]


def test_a_bad_row_is_named_and_left_out(upload):
    text = as_csv([*FIVE, ("x", "meh")])
    preview = upload(text).text
    assert "row 7: its label is “meh”" in preview and "Add the other 5 examples" in preview
    upload(text, add="")
    assert Example.objects.count() == 5


def test_a_file_that_contradicts_itself_changes_nothing(upload):
    assert "The same text" in upload(as_csv([*FIVE, ("Soon", "good")]), add="").text
    assert not Example.objects.exists()


def test_calibration_survives_a_move_and_a_rename_and_goes_stale_after_an_edit(
    board, upload, run_job, edit, client
):
    upload(as_csv(FIVE), add="")
    review = board.nodes.last()
    assert evaluator_card(edit(board, "tidy"))["calibration_state"] == "never"
    assert "ranked them alike" in run_job().text
    assert (
        evaluator_card(edit(board, "move", row=review.key, x="5", y="5"))["calibration_state"]
        == "calibrated"
    )
    for name in ("", "r", "rate"):
        response = edit(board, "change", row=review.key, name=name)
    assert evaluator_card(response)["calibration_state"] == "calibrated"
    assert (
        client.get(f"/loops/{board.pk}/calibration/rate/").context["grid"].page.paginator.count == 5
    )
    stale = evaluator_card(edit(board, "change", row=review.criteria.first().key, ask="When?"))
    assert stale["calibration_state"] == "stale" and "the criterion “date”" in stale["why"]


def test_the_examples_of_a_deleted_evaluator_can_be_moved_to_another(board, upload, edit, client):
    upload(as_csv(FIVE), add="")
    edit(board, "delete", row=board.nodes.last().key)
    edit(board, "add-node", kind="generator")
    edit(board, "yaml", text=str(loop(*CRITERIA)).replace("review", "rate").replace("None", "null"))
    base_url = f"/loops/{board.pk}/calibration/rate/"
    assert client.get(base_url).context["orphans"] == ["review"]
    assert (
        client.post(f"{base_url}take-over/", {"old": "review"}, follow=True)
        .context["grid"]
        .page.paginator.count
        == 5
    )


def test_the_queue_hides_the_verdict_until_labelled_and_adds_worked_examples(
    board, base_url, client, start, models, exported, upload, run_job
):
    models.script(judge=[gullible])
    start(f"/loops/{board.pk}/launch/", revision=board.revision)
    page = client.post(f"{base_url}take-drafts/", follow=True)
    row = page.context["grid"].rows[0]
    assert page.redirect_chain[-1][0] == f"{base_url}?only=unlabelled&row={row.number}"
    panel = client.get(row.url).text
    assert "Soon" in panel and "about date" not in panel and "passed" not in panel
    client.post(row.url, {"meets-0": "fail"})
    assert Example.objects.get().label == "bad" and "about date" in client.get(row.url).text
    teach = f"{base_url}examples/{row.number}/teach/"
    client.post(teach, {"criterion": "date", "reason": "Soon is no day."})
    assert "reason: Soon is no day." in exported(board)

    upload(as_csv(FIVE), add="")
    assert "1 worked example" in run_job().text and "Soon is no day." in prompt_of(
        models.requests[-1]
    )
    board.refresh_from_db()
    client.post(
        f"{base_url}unteach/", {"criterion": "date", "number": "0", "revision": board.revision}
    )
    assert "Soon" not in exported(board)


def test_a_holistic_judge_can_be_calibrated_and_given_a_worked_example(
    board, edit, upload, run_job, models, client, base_url, exported
):
    holistic = reviewed(loop(), holistic={"instructions": "Good?"})
    edit(board, "yaml", text=str(holistic).replace("None", "null"))
    models.script(judge=['{"score": 0.9, "route": "accept", "reason": "Fine."}'])
    upload(as_csv(FIVE), add="")
    assert "passed 2 of 2 bad" in run_job().text
    client.post(
        f"{base_url}examples/{Example.objects.latest('pk').pk}/teach/", {"criterion": "overall"}
    )
    assert "output: Some day" in exported(board)


def test_a_round_becomes_an_example_in_one_click(board, client, start):
    run = start(f"/loops/{board.pk}/launch/", revision=board.revision).run
    for label in ("good", "bad"):
        assert client.post(f"/runs/{run}/rounds/1/keep/", {"label": label}).status_code == 200
    assert [(row.example.output, row.label) for row in Example.objects.all()] == [("Soon", "bad")]
    assert client.post(f"/runs/{run}/rounds/9/keep/", {"label": "bad"}).status_code == 404


def test_rejudging_uses_the_edited_rubric_and_generates_no_new_drafts(
    board, start, edit, run_job, models, client
):
    start(f"/loops/{board.pk}/launch/", revision=board.revision)
    edit(board, "add-list", row=board.nodes.last().key, text="At most 2 words")
    page = run_job("rejudge")
    assert "Of 2 stored drafts, 1 that passed would now fail, and 0" in page.text
    first = page.context["grid"].rows[0]
    assert (first.status, first.flag) == ("failed", "It passed before")
    assert "Not in the rubric" in client.get(first.url).text and len(models.asked("writer")) == 2


def test_a_cancelled_job_makes_no_calls_and_records_no_calibration(
    upload, start_job, client, models, base_url
):
    upload(as_csv(FIVE), add="")
    assert "0 of 13 texts" in client.get(f"/jobs/{start_job()}/").text
    page = client.post(f"/jobs/{Job.objects.get().pk}/cancel/", follow=True)
    assert "It was cancelled" in page.text and not models.requests
    assert client.get(base_url).context["status"].state == "never"


def test_a_non_numeric_or_unpriced_budget_is_refused_with_the_reason(upload, client, base_url):
    upload(as_csv(FIVE), add="")
    assert (
        "“Budget, in tokens” must be"
        in client.post(f"{base_url}calibrate/estimate/", {"max_tokens": "x"}).text
    )
    assert (
        "no known price" in client.post(f"{base_url}calibrate/estimate/", {"budget_usd": "1"}).text
    )


def test_examples_keep_their_inputs_as_the_loop_changes(
    board, edit, upload, run_job, models, client, base_url
):
    upload(as_csv(FIVE), add="")
    key = edit(board, "add-input").json()["made"][0]
    edit(board, "change", row=key, name="task")
    assert "no input “task”" in client.get(f"{base_url}calibrate/").text
    upload(as_csv([(*row, "its own") for row in FIVE], "output,label,task"), add="")
    edit(board, "change", row=key, name="brief", default="the default")
    assert len(run_job().context["report"].ranking) == 5
    assert all("its own" in prompt_of(request) for request in models.requests)


def test_correcting_a_label_updates_its_criteria_and_no_label_is_lost(
    board, edit, upload, client, base_url
):
    upload("output\nSoon", add="")
    example_url = f"{base_url}examples/{Example.objects.get().pk}/"
    client.post(example_url, {"meets-0": "fail"})
    client.post(example_url, {"meets-0": "pass", "meets-1": "pass"})
    upload("output,label,labelled_by\nSoon,bad,model", add="")
    assert Example.objects.get().label == "good"
    edit(board, "delete", row=board.nodes.last().criteria.first().key)
    client.post(example_url, {"label": "borderline", "meets-0": "pass"})
    assert Example.objects.get().example.criteria == {"date": True, "owner": True}
