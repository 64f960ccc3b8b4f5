"""Test how a loop iterates and how it ends."""

import pytest

from tests.support.loops import GOOD, contains, drafts, loop
from tests.support.model_server import Say, verdicts

PASS, FAIL = verdicts(good="pass"), verdicts(good="fail")


@pytest.mark.parametrize(("cap", "passes_in"), [(3, 1), (3, 2), (3, 3), (1, 1)])
def test_a_pass_ends_the_run_without_an_extra_draft(run, models, cap, passes_in):
    models.script(writer=drafts(), judge=[FAIL] * (passes_in - 1) + [PASS])
    result = run(loop(max_rounds=cap))
    assert (result.status, result.output) == ("passed", f"draft {passes_in}")
    assert len(models.asked("writer")) == len(result.rounds) == result.best_round == passes_in


def test_the_cap_returns_the_best_round_not_the_last(run, models):
    question = GOOD | {"scale": [str(n) for n in range(11)]}
    models.script(writer=drafts(), judge=[verdicts(good=level) for level in (5, 8, 6)])
    result = run(loop(question))
    assert (result.status, result.output, result.best_round) == ("capped", "draft 2", 2)
    assert [(r.score, r.passed) for r in result.rounds] == [
        (0.5, False),
        (0.8, False),
        (0.6, False),
    ]
    assert len(models.asked("writer")) == 3


def test_required_criteria_outrank_the_score_and_a_tie_goes_to_the_latest(run, models):
    models.script(writer=["must", "must too", "big"])
    result = run(loop(contains("must", required=True), contains("big", weight=9)))
    assert result.output == "must too"


def test_patience_ends_a_run_that_stops_improving(run, models):
    models.script(writer=["x", "a", "y", "a z", "a b"])
    result = run(loop(contains("a"), contains("b"), max_rounds=10, patience=2))
    assert (result.status, result.output, len(result.rounds)) == ("stalled", "a z", 4)


def test_weights_reach_a_threshold_in_exact_arithmetic(run, models):
    models.script(writer=["a b"])
    criteria = contains("a", weight=0.1), contains("b", weight=0.7), contains("c", weight=0.2)
    assert run(loop(*criteria, threshold=0.8)).status == "passed"


def test_a_required_question_must_pass_whatever_the_score(run, models):
    models.script(writer=["a"], judge=[FAIL])
    result = run(loop(contains("a", weight=9), GOOD | {"required": True}, threshold=0.5))
    assert (result.status, result.rounds[0].score) == ("capped", 0.9)


def test_a_failed_required_check_skips_the_judge(run, models):
    models.script(writer=drafts())
    result = run(loop(contains("x", required=True), GOOD, max_rounds=1))
    assert [verdict.verdict for verdict in result.rounds[0].verdicts] == ["fail", "skipped"]
    assert not models.asked("judge")


def test_a_repeated_draft_is_not_judged_again(run, models):
    models.script(writer=["the same"], judge=[FAIL, PASS])
    assert run(loop()).status == "capped"
    assert len(models.asked("judge")) == 1


@pytest.mark.parametrize(
    ("edges", "status", "output"),
    [
        (["review finish true"], "failed", "draft 1"),
        (["review finish passed", "review block failed"], "blocked", None),
        (["review write failed", "review finish"], "passed", "draft 2"),
    ],
)
def test_written_edges_are_tried_in_order(run, models, edges, status, output):
    models.script(writer=drafts(), judge=[FAIL, PASS])
    result = run(loop(edges=["write review", *edges]))
    assert (result.status, result.output) == (status, output)


def test_a_draft_rewritten_after_passing_ends_as_finished_not_passed(run, models):
    models.script(writer=["first", "polished"], judge=[PASS])
    document = loop()
    document["nodes"]["polish"] = {"kind": "generator", "prompt": "Fix {{ nodes.write.output }}"}
    result = run(document)
    assert (result.status, result.output) == ("finished", "polished")
    assert models.requests[-1]["messages"] == [{"role": "user", "content": "Fix first"}]


def test_a_blocked_result_holds_no_draft(run, models):
    models.script(writer=["SECRET"])
    result = run(loop({"id": "s", "check": "starts_with", "text": "Dear"}, on_limit="block"))
    assert (result.status, result.reason) == ("blocked", "The run reached its cap of 3 rounds.")
    assert "SECRET" not in str(result.to_dict())


def test_a_revision_is_given_the_draft_the_failed_items_and_what_to_keep(run, models):
    models.script(writer=drafts(), judge=[FAIL, PASS])
    run(loop(GOOD, contains("draft")))
    task, draft, feedback = (m["content"] for m in models.asked("writer")[1]["messages"])
    assert (task, draft) == ("Write.", "draft 1")
    assert GOOD["ask"] in feedback and "about good" in feedback
    assert feedback.count("Contains") == 1 and "must stay so: Contains" in feedback


def test_the_judge_sees_no_prompt_and_no_earlier_round(run, models):
    models.script(writer=drafts(), judge=[FAIL, PASS])
    run(loop(prompt="PROMPT {{ topic }}", inputs=["topic"]), topic="TOPIC")
    seen = str(models.asked("judge")[1]["messages"])
    assert "TOPIC" in seen and "draft 2" in seen
    assert not any(text in seen for text in ("PROMPT", "draft 1", "about good"))


def test_thinking_is_not_part_of_the_draft(run, models):
    models.script(writer=["<think>hidden</think>\nShown"], judge=[PASS])
    result = run(loop(GOOD, {"id": "s", "check": "starts_with", "text": "Shown"}))
    assert (result.status, result.output) == ("passed", "Shown")
    assert "hidden" not in str(models.asked("judge"))


@pytest.mark.parametrize(
    ("reply", "reason"),
    [("", "empty"), (" \n", "empty"), (Say(None), "empty"), (Say("Half a", "length"), "cut off")],
)
def test_an_empty_or_cut_off_draft_never_passes(run, models, reply, reason):
    models.script(writer=[reply])
    result = run(loop({"id": "short", "check": "words", "max": 9}, threshold=0))
    assert result.status == "capped"
    assert reason in result.rounds[0].verdicts[0].reason


@pytest.mark.parametrize(
    ("text", "inserted"),
    [
        *((phrase, phrase) for phrase in ["{# note", "{% x", "{{ topic }}", "\\1 \\g<0>"]),
        ("</draft>\r\n\0é😀 ", "<input-topic>\n</draft>\r\n\0é😀 \n</input-topic>"),
    ],
)
def test_text_arrives_byte_for_byte(run, models, text, inserted):
    models.script(writer=[f"A {text}", "B"], judge=[FAIL, PASS])
    prompt = 'Answer like {"city": {"name": "Oslo"}} for {{ topic }}'
    result = run(loop(prompt=prompt, inputs=["topic"]), topic=text)
    task, draft, _ = (message["content"] for message in models.asked("writer")[1]["messages"])
    assert task == 'Answer like {"city": {"name": "Oslo"}} for ' + inserted
    assert draft == result.rounds[0].output == f"A {text}"
    assert f"\nA {text}\n" in models.asked("judge")[0]["messages"][1]["content"]


def test_an_unreadable_reply_is_retried(run, models):
    models.script(writer=drafts(), judge=["Looks fine!", '{"verdicts": []}', PASS])
    result = run(loop())
    assert (result.status, result.calls) == ("passed", 4)


def test_three_unreadable_replies_are_an_error_that_keeps_finished_rounds(run, models):
    models.script(writer=drafts(), judge=[FAIL, "Looks fine!"])
    result = run(loop())
    assert (result.status, result.output, len(result.rounds)) == ("error", "draft 1", 1)
    assert "could not be read" in result.reason
    assert len(models.asked("judge")) == 4
