import json

import pytest

import loopcraft
from benchmarks.diagnoses import FAULTS, HEALTHY, simulate
from judges.diagnoses import RoundHistory, RoundRecord, diagnose, summarise_run
from judges.diagnoses.round_cap import suggested_cap
from judges.examples import Example
from judges.verdicts import Verdict
from loopcraft.calibration.examples import save_examples
from loopcraft.runs.queries.history import find_run, read_result
from tests.loopcraft.experiments.conftest import command  # noqa: F401
from tests.support.judges import CRITERIA, as_csv, fair
from tests.support.loops import contains, drafts, loop, reviewed
from tests.support.model_server import Say, verdicts

LONG = "The login page was down for ten minutes this morning and it works again now for everyone"


def found(result):
    return {one.code: one.criteria for one in result.diagnoses}


@pytest.mark.parametrize(
    ("criteria", "written", "expected"),
    [
        ("abc", ["a", "a b", "a b c"], {}),
        ("ab", ["a 1", "a 2", "a 3"], {"bar_too_high": ["b"]}),
        ("ab", ["a", "a", "a"], {"stuck": ["b"]}),
        ("ab", ["a 1", "b 2", "a 3", "b 4"], {"infinite_polish": ["a", "b"]}),
        ("ab", [f"{'ab'[n % 2]} {n}" for n in range(8)], {"contradictory_criteria": ["a", "b"]}),
        ("abcd", ["a", "a b", "a b c"], {"infinite_polish": ["d"]}),
        ("abc", ["a 1", "b 2", "a 3", "b 4"], {"bar_too_high": ["c"]}),
        ("abc", ["a b", "b c", "c a"], {"infinite_polish": ["a", "b", "c"]}),
        ("abcdef", ["a b c", "c d e", "a e f"], {"split_the_task": list("abcdef")}),
        ("abcdefg", ["a b", "c d e", "a b c d e f g"], {}),
        ("ab", ["a", "b"], {"too_little_evidence": ["a"]}),
    ],
)
def test_each_diagnosis_names_its_criteria(run, models, criteria, written, expected):
    models.script(writer=written)
    result = run(loop(*map(contains, criteria), max_rounds=len(written)))
    assert found(result) == expected
    assert all(one.suggestion and one.evidence for one in result.diagnoses)


ALTERNATING = ["On Monday", "By Ann", "Next Monday", "Ann will"]
CONTRADICTION = {"contradictory_criteria": ["date", "owner"]}
TRADES = {"infinite_polish": ["date", "owner"]}


@pytest.fixture
def run_file(transactional_db, models):
    def run_with(file, written=ALTERNATING):
        models.script(writer=written, judge=[fair])
        return loopcraft.run(file)

    return run_with


@pytest.mark.parametrize(
    ("label", "criteria", "expected"),
    [
        ("good", {}, TRADES),
        ("", {"date": True, "owner": True}, TRADES),
        ("good", {"owner": False}, CONTRADICTION),
        ("bad", {"date": True}, CONTRADICTION),
    ],
)
def test_a_contradiction_takes_two_runs_and_no_example_that_meets_both(
    run_file, loop_file, label, criteria, expected
):
    first = run_file(file := loop_file(loop(*CRITERIA, max_rounds=4)))
    assert found(first) == TRADES
    example = Example("row 1", "A text", {}, label, criteria)
    save_examples(find_run(first.run).version.loop_id, "review", [example])
    assert found(run_file(file)) == expected


def test_an_example_that_met_both_in_a_calibration_refutes_a_contradiction(
    run_file,
    loop_file,
    command,  # noqa: F811
    tmp_path,
):
    run_file(file := loop_file(loop(*CRITERIA, max_rounds=4)))
    (tmp_path / "t.csv").write_text(as_csv([("Ann, on Monday", "good"), ("Soon", "bad")]))
    assert command("calibrate", file, tmp_path / "t.csv").exit_code == 0
    assert found(run_file(file)) == TRADES


def test_a_worked_example_of_both_refutes_a_contradiction(run_file, loop_file):
    worked = {"examples": [{"output": "Bo, on Friday", "verdict": "pass"}]}
    run_file(file := loop_file(loop(*(one | worked for one in CRITERIA), max_rounds=4)))
    assert found(run_file(file)) == TRADES


def test_one_draft_of_an_earlier_run_refutes_a_contradiction(run_file, loop_file):
    file = loop_file(loop(*CRITERIA, contains("n"), max_rounds=4))
    run_file(file, ["Ann, on Monday"])
    assert [found(run_file(file)) for _ in range(3)] == [TRADES] * 3


def test_a_draft_that_its_round_did_not_keep_refutes_a_contradiction():
    def judged(*met):
        return tuple(Verdict(id_, "pass" if id_ in met else "fail", 0, "") for id_ in "ab")

    def history(others=(), earlier=()):
        rounds = [
            RoundRecord(n, str(n), judged("ab"[n % 2]), 0.5, False, other_verdicts=others)
            for n in range(8)
        ]
        return RoundHistory("review", rounds, frozenset(), 1, earlier)

    with_both = history(others=(judged("a", "b"),))
    runs = (history(), with_both, history(earlier=[summarise_run(with_both)]))
    codes = [diagnose(one, at_its_cap=True).code for one in runs]
    assert codes == ["contradictory_criteria", "infinite_polish", "infinite_polish"]


def test_failing_the_same_criteria_is_a_pattern_although_other_runs_meet_them(run_file, loop_file):
    file = loop_file(loop(*map(contains, "abc"), max_rounds=4))
    run_file(file, ["a b c"])
    [only] = run_file(file, ["c 1", "c 2", "3", "c 4"]).diagnoses
    assert (only.code, only.criteria) == ("bar_too_high", ["a", "b"])
    assert "failed 4 times in a row" in only.message


def test_a_slowly_rising_score_is_distinguished_from_a_plateau(run, models):
    def scored(*scores):
        replies = [
            json.dumps({"score": score, "route": "revise", "reason": "r"}) for score in scores
        ]
        models.script(writer=drafts(), judge=replies)
        return run(reviewed(loop(), holistic={"instructions": "Good?"})).diagnoses

    [polish] = scored(0.6, 0.62, 0.65)
    assert (polish.code, [v.score for v in polish.evidence]) == ("infinite_polish", [0.62, 0.65])
    assert [one.code for one in scored(0.6, 0.62, 0.6)] == ["bar_too_high"]


def judge_reply(verdict, evidence=""):
    return verdicts(good={"verdict": verdict, "evidence": evidence})


@pytest.mark.parametrize(
    ("second", "replies", "drifts"),
    [
        (
            "Other words, but: ten minutes",
            [judge_reply("pass", "ten minutes"), judge_reply("fail")],
            True,
        ),
        ("Other words entirely", [judge_reply("pass", "ten minutes"), judge_reply("fail")], False),
        (
            "Idiots. Ten minutes",
            [judge_reply("pass", "ten minutes"), judge_reply("fail", "Idiots")],
            False,
        ),
        (f"{LONG} too", [judge_reply("pass"), judge_reply("fail")], True),
        (
            "Sorry. It took ten minutes",
            [judge_reply("fail", "ten minutes"), judge_reply("pass")],
            False,
        ),
    ],
)
def test_a_flip_is_drift_only_if_its_text_did_not_change(run, models, second, replies, drifts):
    models.script(writer=[LONG, second], judge=replies)
    result = run(loop({"id": "good", "ask": "Is it?"}, contains("zebra"), max_rounds=2))
    assert ("judge_drift" in found(result)) is drifts


@pytest.mark.parametrize(("second", "drifts"), [(f"{LONG}!", True), (f"Sorry. {LONG}", False)])
def test_a_pass_by_luck_is_drift_and_a_one_word_fix_is_not(run, models, second, drifts):
    models.script(writer=[LONG, second], judge=[judge_reply("fail"), judge_reply("pass")])
    result = run(loop())
    assert (result.status, found(result)) == ("passed", {"judge_drift": ["good"]} if drifts else {})


@pytest.mark.parametrize(
    ("second", "replies"),
    [
        (
            LONG.replace(" ten", ""),
            [judge_reply("fail", "ten minutes"), judge_reply("pass", "The login")],
        ),
        (LONG.upper(), [judge_reply("fail"), judge_reply("pass")]),
        (f"{LONG} on Monday", [judge_reply("fail"), judge_reply("pass")]),
    ],
)
def test_a_small_fix_is_not_drift(run, models, second, replies):
    models.script(writer=[LONG, second], judge=replies)
    assert "judge_drift" not in found(
        run(loop({"id": "good", "ask": "Is it?"}, contains("zebra"), max_rounds=2))
    )


def test_oscillation_is_detected_when_a_required_check_skips_a_question(run, models):
    models.script(writer=["a 1", "x 2", "a 3", "x 4"], judge=[judge_reply("fail")])
    result = run(loop(contains("a", required=True), {"id": "good", "ask": "Is it?"}, max_rounds=4))
    assert found(result) == {"infinite_polish": ["a", "good"]}


def test_an_improving_run_that_runs_out_of_budget_gets_no_diagnosis(run, models):
    models.script(writer=[Say(text, usage=(5000, 1)) for text in ("a", "a b", "a b c")])
    result = run(loop(*map(contains, "abcd"), max_rounds=9, max_tokens=15_050, max_output=100))
    assert (result.status, len(result.rounds), found(result)) == ("out_of_budget", 3, {})


def test_a_withheld_run_has_its_diagnosis_without_the_quote(run, models):
    models.script(
        writer=[LONG, "But ten minutes"],
        judge=[judge_reply("pass", "ten minutes"), judge_reply("fail")],
    )
    result = run(
        loop({"id": "good", "ask": "Is it?"}, contains("z"), max_rounds=2, on_limit="block")
    )
    assert "judge_drift" in found(result) and "minutes" not in json.dumps(result.to_dict())


def test_always_truncated_drafts_suggest_a_higher_token_limit(run, models):
    models.script(writer=[Say("draft", finish="length")])
    [only] = run(loop()).diagnoses
    assert only.code == "too_little_evidence" and "tokens" in only.suggestion


def test_inflation_needs_a_history_and_leaves_earlier_results_alone(
    board_of, start, models, client
):
    models.script(writer=["a b"])
    board = board_of(loop(contains("a"), contains("z"), threshold=0.5))
    results = [start(f"/loops/{board.pk}/launch/", revision=board.revision) for _ in range(10)]
    assert list(map(found, results)) == [{}] * 7 + [{"score_inflation": ["a"]}] * 3
    assert read_result(results[0].run).diagnoses == []
    assert "10 of the last 10 runs" in client.get(f"/runs/{results[-1].run}/").text
    page = client.get(f"/loops/{find_run(results[0].run).version.loop_id}/overview/")
    assert page.context["figures"].cap.suggested == 1


def test_the_suggested_cap_covers_nearly_every_pass():
    assert suggested_cap([1] * 9, 0, 5).suggested is None
    assert suggested_cap([1] * 12 + [2] * 7 + [5], 3, 6).suggested == 2
    assert suggested_cap([1] * 6 + [3] * 4, 2, 3).suggested == 4


@pytest.mark.parametrize("code", FAULTS)
def test_an_injected_failure_mode_is_detected_once_the_loop_has_a_history(code):
    hits = [code == given for before, given in simulate(FAULTS[code], 5, "tests") if before >= 9]
    assert sum(hits) >= 0.85 * len(hits)


def test_healthy_runs_with_a_noisy_judge_rarely_get_a_false_alarm():
    alarms = [code is not None for _, code in simulate(HEALTHY, 30, "tests")]
    assert sum(alarms) <= 0.05 * len(alarms)
