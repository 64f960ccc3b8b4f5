import json
from pathlib import Path

import pytest

from judges.checks.answers import gives_answer, why_unscorable
from tests.support.topics import on_topics

CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("expected.jsonl").read_text("utf-8").splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_a_reply_is_scored_against_its_expected_answer(experiment, models, case):
    models.script(writer=[case["reply"]])
    row = {"topic" if key == "question" else key: value for key, value in case["row"].items()}
    report = experiment(on_topics(max_rounds=1), [row], "--no-best-of-n").printed
    assert report["arms"]["loop"]["held_out"]["pass_rate"] == (case["expect"] == "pass")


@pytest.mark.parametrize(
    ("reply", "expected", "passes"),
    [
        ("It is -5.", "5", False),
        ("Yes, there is no doubt.", "no", False),
        ("**Yes**, it is.", "true", True),
        ("No one knows, but yes.", "false", False),
        ("It is Lisbon", "Lisbon.", True),
        ("Beatles", "The Beatles", True),
        ("Who knows?", "The Who", False),
        ("B", "B) Paris", True),
        ("She sold 72.", "48 + 24 = 72\n#### 72", True),
        ("Lisbon", '[{"type": "icontains", "value": "lis"}, {"type": "is-json"}]', False),
        ("Lisbon", '[{"type": "contains-any", "value": ["Porto", "Lisbon"]}]', True),
        ("1 or 2", '[{"type": "contains-any", "value": ["1,250"]}]', False),
        ('{"a":1}', '[{"type": "equals", "value": {"a": 1}}]', True),
        ("Lisbon", '{"role": "assistant", "content": "Lisbon"}', True),
        ("A hexagon has six sides.", "6", True),
        ("It has 6 sides. That is all.", "Six", True),
        ("2 times 3 is six.", "6", True),
        ("It takes two steps. 3 + 4 is 7.", "2", False),
        ("Twenty-six.", "6", False),
        ("Twenty-six.", "20", False),
        ("Six hundred", "6", False),
        ("Six and a half", "6", False),
        ("Two thirds", "2", False),
        ("The twenty-first", "20", False),
        ("No one knows.", "1", False),
        ("Just one.", "1", True),
        ("minus five", "5", False),
        ("minus five", "-5", True),
        ("two thousand, one hundred and five", "2105", True),
        ("three point five percent", "3.5%", True),
        ("The chance is 50%.", "0.5", True),
        ("The chance is **12.5** percent.", "0.125", True),
        ("Fifty percent.", "0.5", True),
        ("It is 50%.", "1/2", True),
        ("It is 0.5.", "50%", True),
        ("It is 50%.", "50 percent", True),
        ("It is 50.", "0.5", False),
        ("It is 5%.", "0.5", False),
        ("It is 0.5%.", "50%", False),
        ("It is $0.50.", "50%", False),
        ("It is 50% off.", "$0.50", False),
        ("It is 50% heavier.", "0.5 kg", False),
        ("It is 40% or 50%.", "0.5", False),
        ("I am 100% sure that it is 2.", "1", False),
        ("6 miles", "six km", False),
        ("At 3:30 pm.", "15:30:00", True),
        ("At 3:30 am.", "15:30", False),
        ("That is not true.", "true", False),
        ("That isn't true.", "false", True),
        ("No, it is not.", "N", True),
        ("São Paulo", "Sao Paulo", True),
        ("esta", "está", False),
        ("By J.K. Rowling.", "J. K. Rowling", True),
        ("apple", '"an apple"', True),
        ("It is C.", "C++", False),
    ],
)
def test_an_answer_is_read_as_a_person_would(reply, expected, passes):
    assert (gives_answer(reply, expected), why_unscorable(expected)) == (passes, None)


@pytest.mark.parametrize("column", ["expected", "__expected"])
def test_a_value_that_cannot_be_scored_is_left_unscored_with_a_note(experiment, column):
    unscorable = ["llm-rubric:Is polite", "regex:(", [], {"answer": None}, "word " * 21]
    unscorable += ["#N/A", "icontains:{{city}}", [{"type": "word-count", "value": 3}]]
    unscorable.append([{"type": "contains", "value": "a"}, {"type": "javascript", "value": "1"}])
    rows = [{"topic": "easy", column: cell} for cell in ("DONE", *unscorable)]
    done = experiment(on_topics(), rows, "--no-best-of-n")
    loop, [note] = done.printed["arms"]["loop"], done.printed["warnings"]
    assert (done.exit_code, loop["passed"], loop["held_out"]["pass_rate"]) == (0, 10, 1)
    assert note.startswith("9 expected answers are left unscored. In line 2, the promptfoo")
