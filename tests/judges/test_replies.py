import json
from pathlib import Path

import pytest

from judges.criteria import Question
from judges.replies import UnreadableReply, read_verdicts
from tests.support.model_server import verdicts

CASES = list(
    map(json.loads, Path(__file__).with_name("judge-replies.jsonl").read_text().splitlines())
)
QUESTIONS = [Question(id="date", ask="A date?"), Question(id="owner", ask="An owner?")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_an_odd_reply_is_read_rightly_or_not_at_all(case):
    try:
        read = read_verdicts(
            case["reply"], QUESTIONS, cut_off=case.get("finish_reason") == "length"
        )
        reading = {verdict.id: verdict.verdict for verdict in read}
    except UnreadableReply:
        reading = "unreadable"
    assert reading in (case["expect"] if isinstance(case["expect"], list) else [case["expect"]])


def level(given, **more):
    question = Question(id="tone", ask="How?", scale=list("vwxyz"), **more)
    return read_verdicts(verdicts(tone=given), [question], cut_off=False)[0]


@pytest.mark.parametrize(
    ("given", "score", "verdict"),
    [
        (0, 0.0, "fail"),
        (4, 1.0, "pass"),
        ("2", 0.5, "fail"),
        ("Z", 1.0, "pass"),
        ("unsure", 0, "unsure"),
    ],
)
def test_a_level_scores_its_share_of_the_scale(given, score, verdict):
    assert (level(given).score, level(given).verdict) == (score, verdict)


@pytest.mark.parametrize("given", [7, 5, -1, 0.9, True, "pass", None, [4]])
def test_what_is_not_a_level_is_unreadable(given):
    with pytest.raises(UnreadableReply):
        level(given)


def test_a_level_above_the_pass_level_scores_one():
    assert [level(n, pass_level=2).score for n in range(5)] == [0, 0.5, 1, 1, 1]
