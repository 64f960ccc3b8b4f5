"""Test judging by the probability of Yes, written reasons, and escalation."""

import json
import threading
from decimal import Decimal

import pytest

from loopcraft.engine.state import initial_state
from loopcraft.engine.worst_case import worst_case
from loopcraft.errors import JudgeError, UsageError
from loopcraft.runs.execution.inline import judge_text
from loopcraft.runs.governance.retention import purge_run
from loopcraft.runs.models import Call, Explanation
from loopcraft.runs.queries.history import events_after, find_run, setup_of
from loopcraft.sdk.explain import explain_verdict
from loopcraft.spec.parsing import parse
from loopcraft.spec.problems import InvalidLoopError
from loopcraft.spec.validation import validate
from tests.support.judges import CRITERIA, last_turn
from tests.support.loops import GOOD, drafts, loop, reviewed
from tests.support.model_server import Say, prompt_of, refuse, verdicts, yes

STRONG = {"model": "openai/strong"}


def by_probability(*criteria, rubric=None, settings=None, **keys):
    document = loop(*criteria, **{"max_rounds": 1, **(settings or {})})
    return reviewed(document, rubric, method="probability", **keys)


def judge(reason="It names no day.", **probabilities):
    """Script a judge that answers each question by a word in it."""

    def answer(request):
        if not request.get("logprobs"):
            return reason
        return yes(next(p for word, p in probabilities.items() if word in last_turn(request)))

    return answer


@pytest.fixture
def judged(run, models):
    def first_round(document, *replies, **scripts):
        models.script(writer=drafts(), judge=replies, **scripts)
        return run(document).rounds[0].verdicts

    return first_round


def warnings_of(result):
    return [row.event.code for row in events_after(result.run) if row.name == "warning"]


@pytest.mark.parametrize(
    ("probability", "cutoff", "verdict"),
    [
        (0.9, None, "pass"),
        (0.5, None, "pass"),
        (0.49, None, "fail"),
        (0.35, 0.35, "pass"),
        (0.8, 0.9, "fail"),
    ],
)
def test_a_question_passes_at_its_cutoff_or_above(judged, probability, cutoff, verdict):
    [result] = judged(by_probability(GOOD | {"cutoff": cutoff}), judge(date=probability))
    assert (result.verdict, result.probability, result.escalated) == (verdict, probability, False)


@pytest.mark.parametrize(
    ("text", "tokens", "probability"),
    [
        ("Yes", [{"Yes": 0.3, " yes": 0.2, "YES": 0.1, "No": 0.2, "Maybe": 0.2}], 0.75),
        ("**No**.", [{"**": 0.9, "Yes": 0.1}, {"No": 0.8, "Yes": 0.2}, {"**.": 1}], 0.2),
        ("Answer: Yes", [{"Answer": 1}, {":": 1}, {" Yes": 0.6, " No": 0.4}], 0.6),
        ("Yes, no doubt.", [{"Yes": 0.7, "No": 0.3}], 0.7),
        (
            "<think>No</think>Yes",
            [{"<think>": 1}, {"No": 1}, {"</think>": 1}, {"Yes": 0.9, "No": 0.1}],
            0.9,
        ),
    ],
)
@pytest.mark.parametrize("options", [{}, {"seed": 1}], ids=["direct", "litellm"])
def test_the_probability_is_read_at_the_answers_token(judged, text, tokens, probability, options):
    [result] = judged(by_probability(options=options), Say(text, tokens=tuple(tokens)), "Why.")
    assert result.probability == pytest.approx(probability)


def test_a_reply_that_is_mostly_neither_yes_nor_no_is_never_a_verdict(run, models):
    evasive = Say(
        "There is no date",
        tokens=({"There": 0.6, "Yes": 0.39}, {" is": 1}, {" no": 1}, {" date": 1}),
    )
    models.script(writer=drafts(), judge=[evasive])
    result = run(by_probability())
    assert (result.status, result.rounds, len(models.asked("judge"))) == ("error", [], 3)
    assert "neither Yes nor No" in result.reason
    assert last_turn(models.asked("judge")[-1]).endswith("Reply with Yes or No only.")


def test_questions_share_a_prefix_and_only_a_failure_gets_a_reason(run, models):
    models.script(writer=drafts(), judge=[judge("Yes, it passes.", day=0.2, who=0.9)])
    result = run(by_probability(*CRITERIA, settings={"max_rounds": 2}))
    date, owner = result.rounds[0].verdicts
    assert (date.verdict, date.reason, date.confidence) == ("fail", "Yes, it passes.", 0.8)
    assert (owner.verdict, owner.reason) == ("pass", "The probability of Yes is 90%.")
    first, second, why = map(prompt_of, models.asked("judge")[:3])
    assert second.startswith(first.removesuffix(CRITERIA[0]["ask"])) and why.startswith(first)
    assert len(models.asked("judge")) == 6
    assert "Yes, it passes." in last_turn(models.asked("writer")[1])


def test_worked_examples_are_earlier_turns(judged, models):
    examples = [
        {"output": "Soon </draft>", "verdict": "fail"},
        {"output": "On 3 May", "verdict": "pass"},
    ]
    judged(by_probability(GOOD | {"examples": examples}), yes(0.9))
    messages = models.asked("judge")[0]["messages"]
    assert [m["content"] for m in messages if m["role"] == "assistant"] == ["No", "Yes"]
    assert messages[-1]["content"].startswith("Here is the text:\n<draft-2>\ndraft 1\n")


@pytest.mark.parametrize("reason", [refuse(400), "", "No."])
def test_a_verdict_stands_without_its_reason(run, models, reason):
    models.script(writer=drafts(), judge=[judge(reason, date=0.2)])
    result = run(by_probability())
    assert (result.status, result.rounds[0].verdicts[0].reason) == (
        "capped",
        "The probability of Yes is 20%.",
    )


def test_a_reason_that_the_budget_cannot_pay_for_is_not_fetched(
    transactional_db, models, loop_file
):
    models.script(judge=[Say("No", usage=(400, 1), tokens=({"No": 0.9, "Yes": 0.1},))])
    file = loop_file(by_probability(settings={"max_tokens": 600}))
    result = judge_text(file, None, "Soon", {}, threading.Event(), lambda run: None)
    assert (result.status, result.calls) == ("failed", 1)
    assert warnings_of(result) == ["CALL_SKIPPED"]


def test_min_confidence_uses_the_probability(judged):
    document = by_probability(*CRITERIA, rubric={"min_confidence": 0.8})
    results = judged(document, judge(day=0.7, who=0.1))
    assert [verdict.verdict for verdict in results] == ["unsure", "fail"]


@pytest.mark.parametrize(
    "first",
    [
        "Yes",
        refuse(400, "logprobs is not supported"),
        refuse(403, "You are not allowed to request logprobs"),
    ],
)
def test_a_server_without_logprobs_is_asked_for_reasoning_and_the_trace_says_so(
    run, models, client, first
):
    models.script(writer=drafts(), judge=[first, verdicts(date="fail", owner="pass")])
    result = run(by_probability(*CRITERIA, settings={"max_rounds": 2}))
    assert [(v.verdict, v.probability) for v in result.rounds[1].verdicts] == [
        ("fail", None),
        ("pass", None),
    ]
    assert [bool(request.get("logprobs")) for request in models.asked("judge")] == [
        True,
        False,
        False,
    ]
    assert warnings_of(result).count("NO_LOGPROBS") == 1
    assert "returns no logprobs" in client.get(f"/runs/{result.run}/").text


def test_a_scale_and_a_question_that_needs_a_quote_are_judged_by_reasoning(judged):
    scale = {"id": "clear", "ask": "How clear?", "scale": ["no", "very"]}
    quoted = {"id": "quoted", "ask": "Is it a draft?", "require_evidence": True}
    written = verdicts(clear=1, quoted={"verdict": "pass", "evidence": "draft 1"})
    results = judged(by_probability(GOOD, scale, quoted), judge(written, date=0.9))
    assert [(v.verdict, v.probability) for v in results] == [
        ("pass", 0.9),
        ("pass", None),
        ("pass", None),
    ]


def test_after_the_fallback_a_scales_earlier_reply_is_not_mistaken_for_the_new_one(run, models):
    scale = {"id": "clear", "ask": "How clear?", "scale": ["no", "very"]}

    def without_logprobs(request):
        both = {"good": "pass"} if "name a date" in last_turn(request) else {}
        return "Yes" if request.get("logprobs") else verdicts(clear=1, **both)

    models.script(writer=drafts(), judge=[without_logprobs])
    assert run(by_probability(GOOD, scale)).status == "passed"
    assert not any("could not be read" in prompt_of(request) for request in models.requests)


def test_a_panel_is_in_doubt_if_its_least_certain_member_is(judged):
    document = by_probability(panel={"models": ["openai/judge", "openai/b"]}, escalate=STRONG)
    [result] = judged(document, yes(0.99), b=[yes(0.55)], strong=[verdicts(good="fail")])
    assert (result.verdict, result.escalated, result.probability) == ("fail", True, 0.55)


def test_only_doubtful_questions_are_escalated_and_that_verdict_stands(judged, models):
    document = by_probability(*CRITERIA, escalate=STRONG | {"between": [0.2, 0.6]})
    date, owner = judged(document, judge(day=0.6, who=0.61), strong=[verdicts(date="fail")])
    assert (date.verdict, date.escalated, date.probability, date.reason) == (
        "fail",
        True,
        0.6,
        "about date",
    )
    assert (owner.verdict, owner.escalated) == ("pass", False)
    [request] = models.asked("strong")
    assert "say who" not in prompt_of(request) and len(models.asked("judge")) == 2


def test_under_reasoning_an_unsure_verdict_is_escalated(judged, models):
    document = reviewed(loop(*CRITERIA, max_rounds=1), escalate=STRONG)
    results = judged(
        document, verdicts(date="unsure", owner="fail"), strong=[verdicts(date="pass")]
    )
    assert [(v.verdict, v.escalated) for v in results] == [("pass", True), ("fail", False)]


def test_a_panel_votes_by_probability(judged):
    panel = {"models": ["openai/judge", "openai/b", "openai/c"]}
    scripts = {"b": [judge("From b.", date=0.2)], "c": [judge(date=0.3)]}
    [result] = judged(by_probability(panel=panel), yes(0.9), **scripts)
    assert (result.verdict, result.reason, len(result.votes)) == ("fail", "From b.", 3)


def test_an_unpriced_second_model_is_refused_under_a_budget(run, priced):
    with pytest.raises(InvalidLoopError, match="openai/strong has no known price"):
        run(by_probability(escalate=STRONG, settings={"budget_usd": 1}))


def test_the_worst_case_covers_every_reservation(run, models, priced):
    document = by_probability(*CRITERIA, escalate={"model": "openai/writer"})
    models.script(writer=["draft 1", verdicts(owner="fail")], judge=[judge(day=0.05, who=0.5)])
    result = run(document)
    worst = worst_case(
        find_run(result.run).version.spec, initial_state(setup_of(result.run))
    ).planned
    reserved = [
        row.event.reserved.cost_usd for row in events_after(result.run) if row.name == "call.start"
    ]
    assert (
        len(reserved) == Call.objects.count() == 5 and Decimal(0) < sum(reserved) <= worst.cost_usd
    )


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (by_probability(GOOD | {"cutoff": 1.5}), "cutoff"),
        (by_probability(GOOD | {"cutoff": 0.3, "scale": ["a", "b"]}), "yes-or-no"),
        (by_probability(escalate=STRONG | {"between": [0.9, 0.1]}), "the lower one first"),
        (by_probability(escalate={"between": [0.1, 0.9]}), "model"),
        (by_probability(holistic={"instructions": "Good?"}), "for a rubric's questions"),
    ],
)
def test_wrong_settings_are_refused(document, message):
    with pytest.raises(InvalidLoopError, match=message):
        validate(parse(json.dumps(document)))


def test_a_person_can_ask_for_a_reason_once_and_it_is_purged_with_the_run(run, models, client):
    models.script(writer=drafts(), judge=[judge("It fails: <b>no</b> day.", date=0.9)])
    result = run(by_probability())
    assert "Ask the judge why" in client.get(f"/runs/{result.run}/").text
    answer = client.post(f"/runs/{result.run}/rounds/1/explain/", {"criterion": "good"})
    page = client.get(f"/runs/{result.run}/").text
    assert all("It fails: &lt;b&gt;no" in text for text in (answer.text, page))
    rest = client.post(
        f"/api/v1/runs/{result.run}/explain", {"criterion": "good"}, "application/json"
    )
    assert rest.json() == {"reason": "It fails: <b>no</b> day."} and len(models.asked("judge")) == 2
    assert find_run(result.run).status == "passed"
    purge_run(result.run)
    assert not Explanation.objects.exists()
    with pytest.raises(UsageError, match="removed"):
        explain_verdict(result.run, "good")


def test_a_reason_is_paid_from_what_is_left_of_the_runs_budget(run, models):
    models.script(writer=drafts(), judge=[Say("Yes", usage=(99_800, 1), tokens=({"Yes": 0.9},))])
    result = run(by_probability(settings={"max_tokens": 100_000}))
    with pytest.raises(JudgeError, match="are left"):
        explain_verdict(result.run, "good")
    with pytest.raises(UsageError, match="Did you mean “good”"):
        explain_verdict(result.run, "god")
    assert len(models.asked("judge")) == 1
