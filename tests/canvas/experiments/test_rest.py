import threading

import pytest

from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.models import Batch
from tests.loopcraft.experiments.conftest import command  # noqa: F401
from tests.support.topics import on_topics, topics

pytestmark = pytest.mark.usefixtures("command")


@pytest.fixture
def post(client):
    return lambda path, **body: client.post(f"/api/v1{path}", body, "application/json")


@pytest.fixture
def start(post):
    def run(at, **body):
        number = post(f"{at}/experiments", best_of_n=False, **body).json()["id"]
        execute_batch(Batch.objects.get(is_running=True).pk, threading.Event())
        return number

    return run


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_rivals_a_baseline_and_blind_preference_across_experiments(client, post, start, models):
    at = f"/loops/{post('/loops', document=on_topics()).json()['id']}"
    dataset = post(f"{at}/datasets", name="d", rows=topics(taught=3)).json()["id"]
    earlier = start(at, dataset=dataset, first=2)
    post(f"{at}/versions", document=on_topics(max_rounds=1))
    models.script(other=["DONE"])
    later = start(at, dataset=dataset, against_versions=[1], against_models=["openai/other"])
    url = f"/api/v1/experiments/{later}"
    report = client.get(f"{url}/report?baseline={earlier}").json()
    assert (report["choice"]["cheapest"], report["arms"]["rival"]["title"]) == (
        "rival_2",
        "version 1",
    )
    assert (report["baseline"]["drop"], report["baseline"]["is_regression"]) == (100, True)
    assert b"**Regression.**" in b"".join(client.get(f"{url}/export?baseline={earlier}"))

    sides = f"?second=experiment_{earlier}"
    while (shown := client.get(f"{url}/preferences/next{sides}")).status_code == 200:
        better = "left" if "DONE" in shown.json()["left"] else "right"
        choice = {"row": shown.json()["row"], "better": better}
        tally = post(f"/experiments/{later}/preferences{sides}", **choice).json()
    named = f"Against experiment {earlier} (version 1), the loop on openai/writer (version 2)"
    assert tally["summary"].startswith(f"{named} won 0 of 2")
    unknown = post(f"/experiments/{later}/preferences{sides}", row=99, better="left")
    assert unknown.status_code == 422 and "row 99" in unknown.text


def test_a_dataset_from_before_a_rename_is_not_run_on_the_default(client, post):
    def with_inputs(*names):
        document = on_topics() | {"inputs": {name: {"default": "sample"} for name in names}}
        document["nodes"]["write"]["prompt"] = "Write."
        return document

    at = f"/loops/{post('/loops', document=with_inputs('topic', 'tone')).json()['id']}"
    dataset = post(f"{at}/datasets", name="d", rows=[{"topic": "a", "tone": "b"}]).json()["id"]
    post(f"{at}/versions", document=with_inputs("subject", "tone"))
    warnings = post(f"{at}/experiments/estimate", dataset=dataset).json()["warnings"]
    assert "“subject”" in warnings[0] and "“topic”" in warnings[1]
    assert "No row has a value for the input “subject”" in client.get(f"{at}/experiments/new/").text
    post(f"{at}/versions", document=with_inputs("subject"))
    refused = post(f"{at}/experiments", dataset=dataset)
    assert "same default" in refused.json()["errors"][0]["message"]


def test_datasets_are_told_apart_and_the_optimizers_input_is_not_offered(
    client,
    command,  # noqa: F811
    post,
    loop_file,
):
    file = loop_file(on_topics())
    command("import", file)
    at = f"/loops/{client.get('/api/v1/loops').json()['items'][0]['id']}"
    added = [post(f"{at}/datasets", name="d", rows=topics(easy=n)).json() for n in (1, 2, 1)]
    assert [one["title"] for one in added] == ["d", "d (2)", "d"]
    command("optimize", file, "--input", "topic=easy")
    for dialog in ("new", "optimize"):
        html = client.get(f"{at}/experiments/{dialog}/").text
        assert "selected>d (2), 2 rows" in html and "One input" not in html
