"""Which text a run's feedback puts in the labelling queue."""

from loopcraft.calibration.examples import delete_examples
from loopcraft.calibration.models import Example
from tests.support.loops import checker, contains, graph, writer


def give_feedback(api, document):
    run = api.json("POST", f"/loops/{api.loop(document)}/runs", {})
    body = {"label": "bad", "output": "Corrected"}
    return run, api.json("POST", f"/runs/{run['run']}/feedback", body)


def queued_texts():
    return [row.example.output for row in Example.objects.order_by("pk")]


def test_feedback_is_about_the_text_that_was_returned_and_not_the_best_one(api, models):
    models.script(writer=["one two", "one"])
    nodes = {"write": writer(), "review": checker(*map(contains, ("one", "two", "three")))}
    edges = ("write review", "review finish round >= 2", "review write")
    run, _ = give_feedback(api, graph(nodes, *edges))
    assert api.json("GET", f"/runs/{run['run']}")["status"] == "failed"
    assert queued_texts() == ["one", "Corrected"]


def test_feedback_on_a_text_that_came_after_the_judge_queues_the_last_judged_draft(api, models):
    models.script(writer=["no", "ok draft", "Translated"])
    nodes = {"write": writer(), "review": checker(contains("ok")), "translate": writer()}
    edges = ("write review", "review translate passed", "review write", "translate finish")
    _, feedback = give_feedback(api, graph(nodes, *edges))
    assert feedback["queued"] and "No evaluator saw the final text" in feedback["note"]
    assert queued_texts() == ["ok draft"] and feedback["output"] == "Corrected"


def test_a_deleted_example_that_was_sampled_counts_once(serve):
    served = serve()
    served.monitor(sample_percent=100)
    served.run("ok")
    assert served.overview()["sample"]["waiting"] == {"review": 1}
    assert delete_examples(served.pk, Example.objects.all()) == 1
