"""Continuing from a round with a person's edit or note."""

import json
import threading

import pytest

from loopcraft.engine.events import InExperiment
from loopcraft.engine.state import initial_state
from loopcraft.engine.worst_case import worst_case
from loopcraft.errors import UsageError
from loopcraft.runs.execution.inline import execute_run
from loopcraft.runs.governance import approvals
from loopcraft.runs.launch.create import create_run, run_setup
from loopcraft.runs.launch.fork import Continuation, continue_run
from loopcraft.runs.models import Event
from loopcraft.runs.queries.history import find_run, setup_of
from loopcraft.spec.loop import stored_loop
from tests.support.every_route import Visitor
from tests.support.loops import GOOD, approval, checker, contains, graph, loop, reviewed, writer
from tests.support.model_server import verdicts
from tests.support.workers import execute_now


def execute(run):
    return execute_run(run.id, threading.Event(), lambda run: None)


def go_on(result, number=None, **how):
    return execute(continue_run(find_run(result.run), Continuation(number, person="ann", **how)))


def authors(result):
    return [(judged.output, judged.edited_by) for judged in result.rounds]


def test_an_edit_is_judged_then_revised_and_is_never_the_models(run, models):
    models.script(writer=["a", "a b"], judge=[verdicts(good="pass")])
    earlier = run(loop(contains("a"), contains("b"), GOOD))
    models.script(writer=["MINE b", "a b again"])
    result = go_on(earlier, 1, edited="MINE b")
    # The model first repeats the person's text, which stays theirs and is not judged again.
    assert authors(result) == [("MINE b", "ann"), ("MINE b", "ann"), ("a b again", None)]
    assert (result.status, result.edited_by, result.calls) == ("passed", None, 4)
    [message] = models.asked("writer")[-1]["messages"]
    assert "A person wrote this draft" in message["content"] and "MINE b" in message["content"]

    judged_only = go_on(earlier, edited="Worse", limits={"max_rounds": 1})
    assert (judged_only.status, judged_only.calls) == ("capped", 1)
    assert (judged_only.output, judged_only.edited_by) == ("Worse", "ann")


def test_a_note_reaches_every_revision_and_no_judge(run, models):
    models.script(writer=["a"], judge=[verdicts(good="pass")])
    earlier = run(loop(contains("a"), GOOD))
    models.script(writer=["b", "a short"])
    result = go_on(earlier, edited="a\r\n", note="SHORTER {{ x }}")
    assert authors(result) == [("a", None), ("b", None), ("a short", None)]
    first, second = (request["messages"][-1]["content"] for request in models.asked("writer")[1:])
    assert "SHORTER {{ x }}" in first and "SHORTER" in second and "did not pass" not in first
    assert "SHORTER" not in json.dumps(models.asked("judge"))


def test_a_note_whose_revisions_fail_is_not_answered_with_the_old_text(run, models, client):
    models.script(writer=["a b"])
    earlier = run(loop(contains("a"), contains("b"), patience=2))
    models.script(writer=["none", "a new"])
    capped = go_on(earlier, note="NEWER", limits={"max_rounds": 2})
    assert (capped.status, capped.output, capped.best_round) == ("capped", "a new", 3)
    assert "NEWER</textarea>" in client.get(f"/runs/{capped.run}/carry-on/").text

    models.script(writer=["a b new"])
    for how, has_the_note in (({}, True), ({"note": ""}, False), ({"edited": "b"}, True)):
        assert go_on(capped, **how).output == "a b new"
        assert ("NEWER" in json.dumps(models.asked("writer")[-1])) == has_the_note

    judged_only = go_on(capped, edited="a b mine", note="NEWER", limits={"max_rounds": 1})
    assert (judged_only.status, judged_only.output, judged_only.calls) == ("passed", "a b mine", 0)
    models.script(writer=["junk"])
    assert go_on(capped, limits={"max_rounds": 1}).output == "a new"
    models.script(writer=[""])
    assert go_on(earlier, note="NEWER", limits={"max_rounds": 1}).output == "a b"

    models.script(writer=["a b new"])
    unrevised = go_on(earlier, note="NEWER", limits={"max_tokens": 1})
    assert (unrevised.status, unrevised.output) == ("out_of_budget", "a b")
    assert go_on(unrevised, limits={"max_tokens": None}).output == "a b new"


def test_an_edit_meets_every_gate_even_with_a_note(run, models):
    models.script(writer=["safe neat"])
    nodes = {
        "write": writer(),
        "safety": checker(contains("safe")),
        "style": checker(contains("neat")),
    }
    edges = [
        "write safety",
        "safety style passed",
        "safety block",
        "style ok",
        "ok finish approved",
    ]
    waiting = run(graph(nodes | {"ok": approval()}, *edges))
    with pytest.raises(UsageError, match="has not ended"):
        go_on(waiting, edited="x")
    approvals.decide(
        waiting.run, approvals.Decision(True, "bo", approvals.pending(waiting.run).digest)
    )
    earlier = execute(find_run(waiting.run))
    for note in ("", "Fix it."):
        blocked = go_on(earlier, 2, edited="neat", note=note)
        assert (blocked.status, blocked.output, blocked.calls) == ("blocked", None, 0)
    assert approvals.pending(go_on(earlier, 2, edited="safe and neat").run).edited_by == "ann"

    both = go_on(earlier, 2, edited="safe", note="Tidy it.")
    setup = setup_of(both.run)
    worst = worst_case(setup.limited_loop(find_run(both.run).version.spec), initial_state(setup))
    assert (both.status, len(both.rounds), worst.rounds) == ("waiting", 3, 3)


def test_a_blocked_draft_stays_withheld_from_the_runs_that_continue_it(run, models):
    models.script(writer=["SECRET"])
    nodes = {"write": writer(artifact="a.md"), "review": checker(contains("fine"))}
    blocked = run(graph(nodes, "write review", "review finish passed", "review block"))
    with pytest.raises(UsageError, match="was blocked"):
        go_on(blocked)
    models.script(writer=["fine by the model"])
    forks = [go_on(blocked, edited="fine"), go_on(blocked, note="Be fine.")]
    forks.append(go_on(blocked, note="Be fine.", limits={"max_tokens": 1}))
    assert [fork.output for fork in forks] == ["fine", "fine by the model", None]
    Visitor("administrator")
    viewer = Visitor("viewer")
    values = {"run_id": [fork.run for fork in forks], "number": [1], "name": ["a.md"]}
    pages = viewer.read_all(values, "run_id")
    assert [path for path, text in pages.items() if "SECRET" in text] == []
    assert "Edited by ann" in pages[f"/runs/{forks[0].run}/"]


def test_retention_removes_an_edit_and_a_note(run, models):
    models.script(writer=["x"])
    earlier = run(loop(contains("a"), keep_texts_days=1))
    result = go_on(earlier, edited="EDIT", note="NOTE", limits={"keep_texts_days": 0})
    stored = "".join(Event.objects.filter(run=result.run).values_list("data", flat=True))
    assert "EDIT" not in stored and "NOTE" not in stored and '"edited_by":"ann"' in stored


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({}, "Round 1 passed"),
        ({"number": 2}, "no round 2"),
        ({"edited": " \n"}, "is empty"),
        ({"edited": "not JSON"}, "output contract of “write”"),
        ({"note": "x" * 4001}, "A note has at most"),
        ({"edited": "{ }", "note": "x", "limits": {"max_rounds": 1}}, "at least 2 rounds"),
    ],
)
def test_a_continuation_that_cannot_work_is_refused(run, models, how, message):
    models.script(writer=["{}"])
    nodes = {"write": writer(output_schema={"type": "object"}), "review": checker(contains("{"))}
    with pytest.raises(UsageError, match=message):
        go_on(run(graph(nodes)), **how)


def test_a_held_out_run_is_refused_with_a_reason(run, models, client):
    models.script(writer=["x"])
    version = find_run(run(loop(contains("a"))).run).version
    document = json.dumps(graph({"write": writer(), "held_out": checker(contains("a"))}))
    setup = run_setup(stored_loop(document), {})
    held_out = create_run(version, setup.model_copy(update={"experiment": InExperiment(document)}))
    execute(held_out)
    response = client.get(f"/runs/{held_out.id}/carry-on/")
    assert response.status_code == 400 and "cannot be continued" in response.text


def test_rest_continues_once_for_each_key_and_only_for_an_editor(run, models, monkeypatch):
    monkeypatch.setattr("canvas.api.runs.enqueue", execute_now)
    models.script(writer=["x"])
    path = f"/api/v1/runs/{run(loop(contains('a'))).run}/continue"
    Visitor("administrator")
    editor, approver = Visitor("editor"), Visitor("approver")

    def post(visitor, key, **body):
        headers = visitor.headers | {"Idempotency-Key": key}
        return visitor.client.post(path, body, "application/json", headers=headers)

    first, again = (post(editor, "1", round=2, text="a", max_tokens=50).json() for _ in range(2))
    assert (first["status"], first["output"], first["edited_by"]) == ("passed", "a", "token:editor")
    assert again["run"] == first["run"]
    assert post(approver, "2", text="a").status_code == 403
    assert "no round 9" in post(editor, "3", round=9).text
    assert "max_rounds" in post(editor, "4", max_rounds=0).text


def test_the_terminal_continues_with_the_references_beside_the_file(program, models, loop_file):
    models.script(writer=["x"], judge=[verdicts(good="fail"), verdicts(good="pass")])
    (program.folder / "policy.md").write_text("Name a date.")
    file = loop_file(reviewed(loop(max_rounds=1), {"references": ["policy.md"]}))
    earlier = program.json("run", file)["run"]
    (program.folder / "mine.txt").write_text("On 5 May, café.", encoding="utf-16")
    done = program("continue", earlier, "--edit", "mine.txt")
    assert (done.returncode, done.stdout) == (0, "On 5 May, café.\n")
    assert "Round 1, as edited by " in done.stderr and "wrote" not in done.stderr
