"""Adding, labelling and removing examples never loses or changes a label unasked."""

import json
import re

import pytest

from canvas.studio.boards import open_board
from loopcraft.calibration.models import Example
from loopcraft.runs.models import Loop
from tests.loopcraft.experiments.conftest import command, experiment  # noqa: F401
from tests.support.every_route import Visitor
from tests.support.judges import CRITERIA, FIVE, as_csv, gullible
from tests.support.loops import loop
from tests.support.model_server import verdicts
from tests.support.topics import on_topics, topics


def stored():
    return [(row.example.output, row.label) for row in Example.objects.order_by("pk")]


def stored_inputs():
    return [row.example.inputs["notes"] for row in Example.objects.order_by("pk")]


@pytest.fixture
def with_notes(board, edit):
    document = loop(*CRITERIA, prompt="{{ notes }}") | {"inputs": {"notes": {"default": "usual"}}}
    edit(board, "yaml", text=json.dumps(document))


def test_the_report_leads_with_agreement_and_advises_only_after_a_failure(upload, run_job, models):
    upload(as_csv(FIVE), add="")
    assert 'id="next"' not in run_job().text
    models.script(judge=[gullible])
    sections = re.findall(r'id="(progress|next|agreement|probes|ranking)"', run_job().text)
    assert sections == ["progress", "next", "agreement", "probes", "ranking"]


def test_leaving_an_example_saves_the_criterion_marks_and_confirms_nothing_else(
    upload, client, base_url
):
    upload("output,label,labelled_by\nSoon,,\nLater,,\nMonday,good,model", add="")
    urls = [f"{base_url}examples/{row.pk}/" for row in Example.objects.order_by("pk")]
    client.post(urls[0], {"meets-0": "fail", "leaving": ""})
    assert [client.post(url, {"leaving": ""}).status_code for url in urls[1:]] == [204, 204]
    marked, skipped, by_a_model = (row.example for row in Example.objects.order_by("pk"))
    assert (marked.criteria, skipped.label) == ({"date": False}, "")
    assert (by_a_model.label, by_a_model.model_labelled) == ("good", True)


def test_a_trace_shows_the_saved_label_after_a_reload_and_a_rename(board, client, start, edit):
    run = start(f"/loops/{board.pk}/launch/", revision=board.revision).run

    def pressed():
        return re.findall(r'id="keep-(\S+)"[^>]*aria-pressed', client.get(f"/runs/{run}/").text)

    assert pressed() == []
    client.post(f"/runs/{run}/rounds/1/keep/", {"label": "bad"})
    assert pressed() == ["1-bad"]
    edit(board, "change", row=board.nodes.last().key, name="rate")
    assert pressed() == ["1-bad"]


def test_pasting_a_stored_text_asks_before_it_changes_the_label(transactional_db, client, base_url):
    def paste(label, **more):
        return client.post(f"{base_url}paste/", {"output": "Soon", "label": label, **more})

    assert "HX-Redirect" in paste("bad") and "HX-Redirect" in paste("bad")
    assert "already an example, labelled Bad" in paste("good").text
    paste("borderline", relabel="good")
    assert stored() == [("Soon", "bad")]
    paste("good", relabel="good")
    assert stored() == [("Soon", "good")]


def test_an_unmatched_input_is_pointed_out_and_a_second_upload_corrects_it(with_notes, upload):
    rows = [(*row, f"own {n}") for n, row in enumerate(FIVE)]
    misnamed, named = as_csv(rows, "output,label,Source"), as_csv(rows, "output,label,notes")
    preview = upload(misnamed).text
    assert "The input “notes” has no column" in preview and "Not used: " in preview
    upload(misnamed, add="")
    assert stored_inputs() == ["usual"] * 5
    preview = upload(named).text
    assert "Update 5 examples" in preview and "has no column" not in preview
    for text in (named, misnamed):
        upload(text, add="")
        assert stored_inputs() == [f"own {n}" for n in range(5)]
    assert "would change nothing" in upload(misnamed).text


def test_one_text_with_different_inputs_is_several_examples(with_notes, upload):
    upload("output,label,notes\nYes,good,usual", add="")
    upload("output,label,notes\nYes,bad,a\nYes,good,usual", add="")
    assert stored_inputs() == ["usual", "a"]
    Example.objects.filter(label="good").delete()
    upload("output,label,notes\nYes,bad,b\nYes,good,usual", add="")
    assert stored_inputs() == ["a", "b", "usual"]


def test_undoing_an_upload_restores_what_it_changed_and_keeps_later_labels(
    with_notes, upload, client, base_url
):
    upload(as_csv(FIVE[3:]), add="")
    second = "output,label,notes\nSoon,good,own\nNew,good,own\nKept,,own"
    assert "replaces 1 label" in upload(second).text
    upload(second, add="")
    upload(second, add="")
    client.post(f"{base_url}examples/{Example.objects.latest('pk').pk}/", {"label": "bad"})
    assert "Undo the upload of “t.csv”" in client.get(base_url).text
    client.post(f"{base_url}upload/undo/", {"file_name": "t.csv"})
    assert stored() == [*FIVE[3:], ("Kept", "bad")]
    assert stored_inputs() == ["usual", "usual", "own"]
    assert "Undo the upload" not in client.get(base_url).text
    assert "undone already" in client.post(f"{base_url}upload/undo/", {"file_name": "t.csv"}).text


def test_selected_examples_are_deleted_together(upload, client, base_url):
    upload(as_csv(FIVE), add="")
    ids, url = [row.pk for row in Example.objects.order_by("pk")], f"{base_url}examples/delete/"
    Example.objects.filter(pk=ids[0]).update(node="another")
    assert "Select the examples" in client.post(url, {"checked": "x"}).text
    client.post(url, {"checked": ids[:3]})
    assert "Deleted 2 examples." in client.get(base_url).text
    client.post(url, {"up_to": ids[3]})
    assert stored() == [FIVE[0], FIVE[4]]


@pytest.mark.parametrize("is_guarded", [False, True])
def test_an_experiments_drafts_are_offered_unless_its_runs_withhold_them(
    experiment,  # noqa: F811
    client,
    is_guarded,
):
    experiment(on_topics(on_limit="block" if is_guarded else "best"), topics(hard=2))
    url = f"/loops/{open_board(Loop.objects.get().pk).pk}/calibration/review/"
    dialog = client.get(f"{url}rejudge/").text
    queue = client.post(f"{url}take-drafts/", follow=True).text
    if is_guarded:
        assert "withhold their texts" in dialog and "withhold their texts" in queue
        assert not stored()
    else:
        assert "Number of recent drafts" in dialog and ("text 1", "") in stored()
        Example.objects.update(is_labelled=True)
        assert "examples already" in client.post(f"{url}take-drafts/", follow=True).text


def test_a_loop_with_no_runs_says_so(client, base_url):
    assert "judged no draft yet" in client.post(f"{base_url}take-drafts/", follow=True).text
    assert "judged no draft yet" in client.get(f"{base_url}rejudge/").text


@pytest.mark.parametrize("typed", ["my review", "", "a/b", "write", "finish"])
def test_examples_stay_with_an_evaluator_while_its_name_is_invalid(
    board, upload, edit, client, typed
):
    upload(as_csv(FIVE), add="")
    for name in (typed, "rate"):
        edit(board, "change", row=board.nodes.last().key, name=name)
        page = client.get(f"/loops/{board.pk}/calibration/", follow=True).context
        assert (page["grid"].page.paginator.count, page["orphans"]) == (5, [])


def test_taking_another_evaluators_name_does_not_swap_their_examples(board, upload, edit):
    upload(as_csv(FIVE), add="")
    first = board.nodes.last().key
    [second] = edit(board, "add-node", kind="evaluator").json()["made"][:1]
    edit(board, "change", row=second, name="other")
    Example.objects.filter(label="bad").update(node="other")
    edit(board, "change", row=first, name="other")
    edit(board, "change", row=second, name="last")
    assert set(Example.objects.values_list("label", "node")) >= {("good", "other"), ("bad", "last")}


def test_a_viewer_is_offered_no_control_that_edits(upload, run_job, start_job, base_url, models):
    models.script(judge=[gullible])
    upload(as_csv(FIVE[1:]), add="")
    report = run_job()
    pages = [base_url, report.request["PATH_INFO"], f"/jobs/{start_job()}/"]
    pages += [report.context["grid"].rows[0].url]
    pages += [f"{base_url}examples/{row.pk}/?panel" for row in Example.objects.all()]
    Visitor("administrator")
    viewer = Visitor("viewer").client
    for path in pages:
        response = viewer.get(path)
        main = response.text.partition("<main")[2].partition("</main>")[0] or response.text
        edits = r'method="post"|hx-post|#dialog-body|type="checkbox"|id="labels"'
        assert response.status_code == 200 and not re.findall(edits, main), path


def shown(client, url, **query):
    return [row.output for row in client.get(url, query).context["grid"].rows]


def test_examples_are_filtered_and_searched_and_all_that_match_can_be_deleted(
    upload, client, base_url
):
    upload("output,label\nÉté,good\nété 2,bad\nWinter,bad\nLater,", add="")
    assert shown(client, base_url, only="bad") == ["été 2", "Winter"]
    assert shown(client, base_url, only="unlabelled") == ["Later"]
    assert shown(client, base_url, q="ÉTÉ") == ["Été", "été 2"]
    last = Example.objects.latest("pk").pk
    assert client.get(f"{base_url}examples/{last}/").url == f"{base_url}?page=1&row={last}"
    client.post(f"{base_url}examples/delete/?only=bad&q=été", {"up_to": last})
    assert shown(client, base_url) == ["Été", "Winter", "Later"]


def test_a_report_lists_its_disagreements_and_leads_to_their_examples(
    upload, run_job, models, client
):
    upload(as_csv(FIVE), add="")
    models.script(judge=[lambda request: verdicts(date="pass", owner="pass")])
    url = run_job().request["PATH_INFO"]
    bad = [text for text, label in FIVE if label == "bad"]
    assert len(shown(client, url)) == 5 and not shown(client, url, only="false-fails")
    assert shown(client, url, only="disagreements") == bad
    [row] = client.get(url, {"q": "soon"}).context["grid"].rows
    panel = client.get(row.url).text
    assert "A false pass" in panel and f"/examples/{Example.objects.all()[3].pk}/" in panel
    assert client.get(f"{url}texts/99/").status_code == 404
