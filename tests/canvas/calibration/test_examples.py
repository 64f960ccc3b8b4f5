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


def test_next_saves_the_criterion_marks_and_confirms_nothing_else(upload, client, base_url):
    upload("output,label,labelled_by\nSoon,,\nLater,,\nMonday,good,model", add="")
    urls = [f"{base_url}examples/{row.pk}/" for row in Example.objects.order_by("pk")]
    page = client.post(urls[0], {"meets-0": "fail", "next": ""}, follow=True)
    assert page.redirect_chain[-1][0] == urls[1]
    assert [client.post(url, {"next": ""}).status_code for url in urls[1:]] == [302, 302]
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
    assert "Select the examples" in client.post(url, {"example": "x"}).text
    client.post(url, {"example": ids[:3]})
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
        assert (page["page"].paginator.count, page["orphans"]) == (5, [])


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
    pages = [base_url, f"{base_url}queue/", run_job().request["PATH_INFO"], f"/jobs/{start_job()}/"]
    pages += [f"{base_url}examples/{pk}/" for pk in Example.objects.values_list("pk", flat=True)]
    Visitor("administrator")
    viewer = Visitor("viewer").client
    for path in pages:
        main = re.search(r"<main.*</main>", viewer.get(path).text, re.DOTALL)[0]
        assert not re.findall(r"<button|<input|<form", main), path
