"""A batch's budget, estimate, approvals, webhook and recovery."""

import json
from collections import Counter

import pytest

from loopcraft.runs.governance import approvals
from loopcraft.runs.models import Delivery, Run, Webhook
from tests.loopcraft.batches.conftest import column, read_lines
from tests.support.loops import action, approval, checker, contains, graph, writer
from tests.support.model_server import Say, prompt_of, refuse
from tests.support.program import wait_until
from tests.support.topics import dataset, on_topics, topic_writer, topics


def with_approval(**settings):
    nodes = {"write": writer("{{ topic }}"), "review": checker(contains("DONE")), "ok": approval()}
    edges = ("write review", "review ok passed", "review write", "ok finish approved", "ok block")
    return graph(nodes, *edges, inputs=["topic"], **settings)


@pytest.fixture
def messages(transactional_db):
    Webhook.objects.create(url="http://127.0.0.1/never-delivered")
    return lambda: [json.loads(delivery.payload) for delivery in Delivery.objects.order_by("pk")]


def test_each_row_gets_one_run_and_the_batch_one_webhook(batch, command, priced, models, messages):
    done = batch(on_topics(), topics(easy=2, taught=1, hard=1, broken=1))
    assert column(done, "status") == ["passed"] * 3 + ["capped", "error"] and done.exit_code == 1
    assert column(done, "cost_usd") == [0.0018, 0.0018, 0.0036, 0.0054, 0]
    assert all(column(done, "output")[:4]) and "HTTP 400" in done.rows[4]["failed"]
    assert len(models.requests) == 1 + 1 + 2 + 3 + 1 and done.printed["cost_usd"] == 0.0126
    [message] = messages()
    assert (message["type"], message["data"]["status"]) == ("batch.ended", "done")
    assert message["data"]["counts"] == {"passed": 3, "capped": 1, "error": 1}
    assert batch(on_topics(), topics(easy=1)).exit_code == 0
    assert [item["rows"] for item in command("batches", "--json").printed] == [1, 5]


def test_five_rows_measure_what_the_rest_will_cost(batch, batches, priced, models, messages):
    tried = batch(on_topics(), topics(easy=12, hard=8), "--try", 5)
    assert [n for n, run in enumerate(column(tried, "run")) if run] == [0, 4, 8, 12, 16]
    assert tried.printed["status"] == "paused" and not messages()
    estimate = tried.printed["estimate"]
    assert (estimate["rows"], estimate["low_usd"], estimate["high_usd"]) == (15, 0.027, 0.081)
    done = batches("resume")
    assert done.printed["cost_usd"] - tried.printed["cost_usd"] == pytest.approx(0.0486)
    assert estimate["cost_usd"] == 0.0486 and len(models.requests) == 12 + 8 * 3
    assert len(messages()) == 1


def test_a_spent_budget_stops_the_batch_and_a_review_does_not_restart_it(
    batch, batches, priced, models, tmp_path
):
    stopped = batch(on_topics(max_output=100), topics(easy=20), "--budget", 0.015, "--at-once", 2)
    assert stopped.printed["status"] == "out_of_budget" and stopped.printed["cost_usd"] <= 0.015
    assert set(column(stopped, "status")) == {"passed", "pending"}
    calls = len(models.requests)
    (text := tmp_path / "mine.txt").write_text("Mine, DONE")
    edited = batches("edit", 1, text)
    assert edited.rows[0]["status"] == "edited" and len(models.requests) == calls
    assert edited.printed["status"] == "out_of_budget"
    assert batches("resume", "--budget", 1).exit_code == 0 and len(models.requests) == 20


def test_a_batch_of_errors_says_so_and_resuming_retries_them(batch, batches, models):
    models.script(writer=[refuse(401)])
    done = batch(on_topics(), topics(easy=3))
    assert done.printed["status"] == "error" and "refused the API key" in done.printed["reason"]
    assert batch(on_topics(), topics(easy=16)).printed["counts"]["pending"] > 0
    models.script(writer=[topic_writer])
    assert batches("resume").printed["counts"] == {"passed": 16}


def test_a_dollar_budget_is_refused_while_any_rows_have_no_price(batch, batches, command):
    batch(on_topics(), topics(hard=1, easy=2), "--try", 1)
    command("price", "openai/writer", 10, 30)
    assert "Running 1 row again" in batches("rerun").output
    refused = batches("resume", "--budget", 1)
    assert "openai/writer has no known price" in refused.output
    assert column(refused, "status") == ["capped", "pending", "pending"]


def test_resuming_does_not_ask_again_for_an_action_that_was_done(
    batch, batches, command, models, client
):
    nodes = {"write": writer("{{ topic }}"), "ok": approval(), "apply": action()}
    nodes["report"] = writer("broken")
    edges = ("write ok", "ok apply approved", "ok block", "apply report", "report finish")
    done = batch(graph(nodes, *edges, inputs=["topic"]), topics(easy=1, broken=1))
    acted, failed_early = column(done, "run")
    command("approve", acted)
    assert column(batches("show"), "status") == ["error", "error"]
    models.script(writer=["Fine now."])
    resumed = batches("resume")
    assert column(resumed, "status") == ["error", "waiting"]
    assert resumed.rows[0]["run"] == acted and resumed.rows[1]["run"] != failed_early
    panels = (client.get(f"/batches/{done.printed['batch']}/rows/{n}/").text for n in (1, 2))
    assert ["has already called" in panel for panel in panels] == [True, False]


def test_deleting_a_stopped_batch_ends_its_paused_runs(batch, command):
    stopped = batch(on_topics(keep_texts_days=1), topics(easy=1), "--max-tokens", 1)
    assert stopped.printed["status"] == "out_of_budget" and not Run.objects.get().ended
    assert command("batches", "delete", stopped.printed["batch"]).exit_code == 0
    assert Run.objects.get().status == "cancelled" and Run.objects.get().forget_at


def test_waiting_rows_free_their_places_and_follow_the_decisions(
    batch, batches, command, messages, tmp_path
):
    done = batch(with_approval(), topics(easy=4, hard=1), "--at-once", 2)
    assert column(done, "status") == ["waiting"] * 4 + ["capped"]
    assert done.printed["status"] == "waiting" and approvals.items().count() == 4
    assert not any(column(done, "output")[:4])
    assert "waits for a decision" in batches("accept", 1).output
    assert "has not reached the loop's approval" in batches("accept", 5).output
    assert "no judged text" in batches("label", 1, "good").output
    assert "wait in the Inbox" in batches("delete").output

    first, second, third, fourth, _ = column(done, "run")
    (text := tmp_path / "mine.txt").write_text("The approver's text")
    command("approve", first), command("reject", second)
    assert column(batches("show"), "status")[:3] == ["passed", "blocked", "waiting"]
    command("approve", third, "--edit", text), command("cancel", fourth)
    done = batches("show")
    assert column(done, "status")[2:4] == ["edited", "cancelled"]
    assert column(done, "output")[:4] == ["text 1 DONE", "", "The approver's text", ""]
    assert [message["type"] for message in messages()] == ["batch.waiting", "batch.ended"]
    assert "no output to accept" in batches("accept", 2).output

    text.write_text("Edited, DONE")
    assert batches("edit", 2, text).rows[1]["status"] == "waiting" and len(messages()) == 2


@pytest.mark.parametrize(
    ("edges", "status"),
    [
        (("write review", "review ok passed", "review finish", "ok finish approved"), "failed"),
        (("write ok", "ok review approved", "review finish"), "accepted"),
    ],
    ids=["a failed text goes round it", "the text was approved"],
)
def test_accepting_is_no_way_round_an_approval(batch, batches, command, edges, status):
    done = batch(
        graph(with_approval()["nodes"], *edges, "ok block", inputs=["topic"]), topics(hard=1)
    )
    command("approve", done.rows[0]["run"])
    assert column(batches("accept", 1), "status") == [status]


def test_a_worker_finishes_a_killed_batch_and_repeats_only_the_lost_calls(
    program, models, loop_file
):
    models.script(writer=["DONE"] * 6 + [Say("lost", gate=models.gate())] * 4 + ["DONE"])
    table, out = dataset(program.folder, topics(easy=20)), program.folder / "out.jsonl"
    terminal = program.start("batch", loop_file(on_topics()), table, "--out", out)
    wait_until(lambda: len(models.requests) == 10)
    terminal.kill()
    program.worker()
    wait_until(lambda: len(models.requests) == 24)
    wait_until(lambda: program.json("batches", "show", 1, "--out", out)["status"] == "done")
    assert [(row["topic"], row["output"]) for row in read_lines(out)] == [
        (f"easy {n}", "DONE") for n in range(20)
    ]
    assert sorted(Counter(map(prompt_of, models.requests)).values()) == [1] * 16 + [2] * 4
