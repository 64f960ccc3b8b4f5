import json

import pytest

import loopcraft
from canvas.studio.state import board_state
from judges.checks import Check, CheckError, Finding
from judges.checks.input_variables import fill_inputs
from judges.rubric.rubric import read_criterion
from tests.support.loops import loop
from tests.support.model_server import prompt_of

NO_RIVAL = {"id": "c", "check": "excludes", "text": "{{ rival }}"}


def examine(check, options, draft, **inputs):
    criterion = read_criterion({"id": "c", "check": check, **options})
    return fill_inputs(criterion, inputs).examine(draft, inputs)


@pytest.mark.parametrize(
    ("check", "options", "value", "good", "bad"),
    [
        ("excludes", {"text": ["{{id}}", "x"]}, "Heron\n", "{{id}}", "Heron."),
        ("contains", {"text": "{{ id }} {{ y }} {z}"}, "a", "a {{ y }} {z}", "a y z"),
        ("contains", {"text": "{{ id }}"}, "{{ other }}", "{{ other }}", "secret"),
        ("equals", {"text": "No. {{ id }}"}, r"\1", r"No. \1", "No. 1"),
        ("one_of", {"text": ["{{ id }}", "none"]}, "", "none", "other"),
        ("headings", {"text": "About {{ id }}"}, "Tea", "# About tea", "# About"),
        ("regex", {"pattern": r"^{{id}}\d{2}$"}, "a.(b", "a.(b12", "ax(b12"),
        ("regex", {"pattern": "^{{ id }}+$"}, "ab", "abab", "abb"),
        ("regex", {"pattern": r"\b{{ id }}\b|cheap", "max": 0}, "", "Good tea", "cheap tea"),
        ("excludes", {"text": ["{{ id }}", "cheap"]}, " ", "Good tea", "cheap tea"),
        ("number", {"label": "{{ id }}", "max": 5}, "tax", "Fee 9. Tax 4.", "Fee 4. Tax 9."),
        ("json_path", {"path": "$.a", "equals": "{{ id }}"}, "7", '{"a": 7}', '{"a": 8}'),
        ("json_path", {"path": "$['{{ id }}']"}, "a','b", "{\"a','b\": 1}", '{"b": 1}'),
        ("no_personal_data", {"allow": "{{ id }}"}, "ann@shop.org", "ann@shop.org", "bo@shop.org"),
    ],
)
def test_an_input_is_filled_in_as_plain_text(check, options, value, good, bad):
    assert examine(check, options, good, id=value, other="secret").passed
    assert not examine(check, options, bad, id=value, other="secret").passed


@pytest.mark.parametrize("check", ["contains", "excludes"])
def test_an_empty_input_leaves_nothing_to_look_for(check):
    reason = "Nothing to look for, because the input “x” is empty"
    assert examine(check, {"text": "{{ x }}"}, "Tea", x="") == (True, reason)


@pytest.mark.parametrize(
    ("check", "options", "value", "problem"),
    [
        ("equals", {"text": "{{ x }}"}, "", "the input “x” is empty"),
        ("number", {"label": "{{ x }}", "min": 1}, "", "the input “x” is empty"),
        ("regex", {"pattern": "[a-{{ x }}]"}, "A", "not a valid regular expression"),
        ("regex", {"pattern": "{{ x }}"}, "z" * 10_001, "“x” has 10,001 characters"),
    ],
    ids=range(4),
)
def test_a_check_that_its_input_makes_unusable_gives_no_verdict(check, options, value, problem):
    with pytest.raises(CheckError, match=problem):
        examine(check, options, "5", x=value)


def test_a_plug_in_gets_its_text_options_filled_in():
    class Signed(Check):
        name, title = "signed", "Signed"
        names: list[str]
        limit: int = 1

        def examine(self, draft, inputs):
            return Finding(draft in self.names, "")

    check = fill_inputs(Signed(id="c", check="signed", names=["{{ who }}"]), {"who": "Ann"})
    assert check.examine("Ann", {}).passed


def test_the_feedback_and_the_trace_show_the_value(run, models, client):
    models.script(writer=["Better than Brewmax.", "The best kettle."])
    result = run(loop(NO_RIVAL, inputs=["rival"]), rival="Brewmax")
    assert [judged.passed for judged in result.rounds] == [False, True]
    assert "Does not contain “Brewmax”" in prompt_of(models.requests[1])
    assert "Does not contain “Brewmax”" in client.get(f"/runs/{result.run}/").text


def test_a_run_whose_check_cannot_use_an_input_ends_in_error(run, models):
    models.script(writer=["Tea"])
    result = run(loop(NO_RIVAL | {"check": "equals"}, inputs=["rival"]), rival="")
    assert (result.status, result.rounds) == ("error", [])
    assert "The check “c” could not run: the input “rival” is empty." in result.reason


def test_judging_a_text_needs_only_the_inputs_that_its_checks_use(transactional_db, loop_file):
    file = loop_file(loop(NO_RIVAL, inputs=["topic", "rival"], prompt="{{ topic }}"))
    judged = loopcraft.evaluate(file, "Brewmax!", inputs={"rival": "Brewmax"})
    assert judged.verdicts[0].reason == "Found “Brewmax”, which must be removed"


def test_an_input_that_a_check_uses_is_not_reported_as_unused(board_of):
    def unused(*inputs):
        warnings = board_state(board_of(loop(NO_RIVAL, inputs=inputs)))["warnings"]
        return [warning["message"] for warning in warnings]

    assert unused("rival") == []
    assert unused("rival", "topic") == ["“write” never sees the input “topic”."]


def test_each_calibration_example_has_its_own_inputs(program, loop_file, tmp_path):
    rows = [("Brewmax wins", "Brewmax", "bad"), ("Brewmax wins", "Kettlo", "good")]
    lines = [json.dumps(dict(zip(("output", "rival", "label"), row, strict=True))) for row in rows]
    (examples := tmp_path / "examples.jsonl").write_text("\n".join(lines))
    report = program.json("calibrate", loop_file(loop(NO_RIVAL, inputs=["rival"])), examples)
    assert report["overall"]["agreement"]["value"] == 1
