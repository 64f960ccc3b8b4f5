import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from loopcraft.experiments.models import Dataset, Experiment
from tests.loopcraft.experiments.conftest import command  # noqa: F401
from tests.support.loops import contains, loop
from tests.support.model_server import prompt_of, refuse
from tests.support.topics import dataset, on_topics, topic_writer, topics


@pytest.fixture
def run_experiment(command, tmp_path):  # noqa: F811
    file, rows = tmp_path / "loop.json", dataset(tmp_path, topics(easy=1, taught=2, hard=1))

    def run(document):
        file.write_text(json.dumps(document))
        command("experiment", file, rows, "--no-best-of-n")
        return f"/experiments/{Experiment.objects.latest('pk').pk}/"

    return run


def test_two_experiments_are_compared_by_row_with_a_warning_if_rubrics_differ(
    run_experiment, client
):
    first = run_experiment(on_topics(max_rounds=1))
    assert "Nothing to compare it with yet" in client.get(f"{first}compare/").text
    second = run_experiment(on_topics(max_rounds=2))
    for page in (first, second):
        html = client.get(f"{page}compare/?with=junk").text
        assert "0 broken, 2 fixed" in html and "taught 1" in html and "easy 0" not in html
        assert "no clear difference from experiment" in html and "not judged alike" not in html
    failed = client.get(f"{second}rows/?only=failed").text
    assert "hard 0" in failed and "taught" not in failed
    unmet, found = (
        client.get(f"{second}rows/?{q}").text for q in ("criterion=DONE", "q=done+TAUGHT")
    )
    assert "hard 0" in unmet and "easy" not in unmet
    assert "taught 1" in found and "easy" not in found and "hard" not in found

    third = run_experiment(on_topics(contains("never") | {"id": "more"}, max_rounds=1))
    html = client.get(f"{third}compare/").text
    assert "3 broken, 0 fixed" in html and "not judged alike" in html

    loop_id = Experiment.objects.first().version.loop_id
    assert "3 of 4 passed" in client.get(f"/loops/{loop_id}/experiments/").text
    assert "Nothing to show yet" in client.get(f"/loops/{loop_id}/overview/").text
    assert "Capped" not in client.get("/loops/").text


def test_an_upload_asks_for_a_missing_column_and_lists_rows_that_use_a_default(board_of, client):
    board = board_of(loop(prompt="{{ topic }}") | {"inputs": {"topic": {"default": "a sample"}}})

    def upload(text):
        file = SimpleUploadedFile("a.csv", text)
        return client.post(f"/loops/{board.pk}/experiments/upload/", {"file": file}).text

    assert "Choose the column that holds “topic”." in upload(b"id;subject\n1;a\n2;b")
    assert "default is used in row 3." in upload(b"id;topic\n1;a\n2;")


def test_a_datasets_rows_are_filtered_searched_and_opened(board_of, client):
    board = board_of(loop(prompt="{{ topic }}", inputs=["topic"]))
    file = SimpleUploadedFile("a.csv", b"topic,expected\ncats,4\ndogs,\nbig cats,")
    client.post(f"/loops/{board.pk}/experiments/upload/", {"file": file, "add": ""})
    url = f"/experiments/datasets/{Dataset.objects.get().pk}/"

    def rows(**query):
        return client.get(url, query).context["grid"].rows

    assert [row.label for row in rows(q="CATS")] == ["2", "4"]
    [row] = rows(only="expected")
    assert "cats" in client.get(row.url).text and row.output == "4"
    assert client.get(f"{url}rows/3/").status_code == 404


def test_errors_in_either_experiment_are_no_regression(run_experiment, client, models):
    run_experiment(on_topics())
    models.script(writer=[lambda r: refuse(503) if "taught" in prompt_of(r) else topic_writer(r)])
    html = client.get(f"{run_experiment(on_topics(retries=0))}compare/").text
    assert "0 broken, 0 fixed" in html and "leaves out 2 rows with an error" in html
