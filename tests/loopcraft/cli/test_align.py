"""Test `loopcraft align` against judges whose faults are known."""

import json
import signal

import pytest
import yaml
from click.testing import CliRunner

from loopcraft.cli import main
from loopcraft.runs.queries.history import newest_runs
from tests.support import labelled
from tests.support.judges import as_csv, asked_draft, last_turn
from tests.support.labelled import DOCUMENT, REWORDED, ROWS, TABLE
from tests.support.loops import GOOD, contains, loop, reviewed
from tests.support.model_server import opinion, refuse, yes

COMMENTED = """\
loopcraft: 1  # the format
settings: {max_rounds: 3}
nodes:
  write: {kind: generator, prompt: Write.}
  review:
    kind: evaluator
    method: probability
    rubric:
      criteria:
        # Legal asked for this.
        - id: good
          ask: Does it name a date?  # any will do

        - {id: short, check: words, max: 9}
# The end.
"""


@pytest.fixture
def cli(transactional_db, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def align(cli, models, tmp_path):
    def call(judge, *options, document=DOCUMENT, table=TABLE, command="align"):
        models.script(judge=[judge], strong=[labelled.perfect])
        text = document if isinstance(document, str) else json.dumps(document)
        (tmp_path / "loop.yaml").write_bytes(text.encode())
        (tmp_path / "t.csv").write_text(table)
        done = cli(command, tmp_path / "loop.yaml", tmp_path / "t.csv", "--json", *options)
        return json.loads(done.stdout) | {"exit": done.exit_code}

    return call


def written(tmp_path):
    return yaml.safe_load((tmp_path / "loop.yaml").read_text())["nodes"]["review"]


def agreements(report):
    return report["before"]["agreement"], report["after"]["agreement"]


def test_a_strict_judge_gets_a_cutoff_and_nothing_is_written_unasked(align, tmp_path):
    report = align(labelled.strict)
    assert (report["improved"], agreements(report), report["exit"]) == (True, (0.5, 1), 0)
    [added] = [line for line in report["diff"].splitlines()[2:] if line[0] in "+-"]
    assert 0.09 < float(added.removeprefix("+").strip().removeprefix("cutoff: ")) < 0.3
    assert written(tmp_path)["rubric"]["criteria"] == [GOOD] and not newest_runs()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_worked_examples_are_written_around_the_comments_and_are_not_tested_on(
    align, models, tmp_path, newline
):
    report = align(labelled.teachable, "--write", document=COMMENTED.replace("\n", newline))
    assert (agreements(report), report["after"]["labels"]) == ((0.5, 1), 32)
    shown = {
        example["output"] for example in written(tmp_path)["rubric"]["criteria"][0]["examples"]
    }
    taught = [r for r in models.asked("judge") if len(r["messages"]) > 2]
    assert len(shown) == 8 and len(taught) == 32 and shown.isdisjoint(map(asked_draft, taught))
    lines = (tmp_path / "loop.yaml").read_text().splitlines()
    assert [line for line in lines if line in COMMENTED.splitlines()] == COMMENTED.splitlines()


@pytest.mark.parametrize("method", ["probability", "reasoning"])
def test_a_better_wording_is_kept_and_a_json_file_stays_json(align, tmp_path, method):
    report = align(
        labelled.literal
        if method == "probability"
        else labelled.judge_by(
            lambda r: float("Monday" in asked_draft(r) or REWORDED not in last_turn(r))
        ),
        "--write",
        document=reviewed(DOCUMENT, method=method),
    )
    assert agreements(report) == (0.5, 1)
    document = json.loads((tmp_path / "loop.yaml").read_text())
    assert document["nodes"]["review"]["rubric"]["criteria"] == [GOOD | {"ask": REWORDED}]


def test_doubts_go_to_the_stronger_model_in_the_narrowest_band_that_works(align, models, tmp_path):
    report = align(labelled.doubtful, "--escalate", "openai/strong", "--write", document=COMMENTED)
    assert report["after"]["agreement"] == 1
    assert written(tmp_path)["escalate"] == {"model": "openai/strong", "between": [0.3, 0.7]}
    assert len(models.asked("strong")) < 20


@pytest.mark.parametrize("judge", [labelled.noisy, labelled.memorising], ids=["noise", "memory"])
def test_a_change_that_does_not_carry_over_to_other_texts_is_not_kept(align, judge, tmp_path):
    report = align(judge, "--write")
    assert (report["improved"], report["diff"], report["exit"]) == (False, "", 0)
    assert report["before"] == report["after"] and "Nothing did clearly better" in report["reason"]
    assert report["comparisons"][0]["ability"]["state"] == "cannot"
    assert json.loads((tmp_path / "loop.yaml").read_text()) == DOCUMENT


def test_passing_everything_is_no_improvement_on_mostly_good_texts(align):
    rows = [row for n, row in enumerate(ROWS) if row[1] == "good" or n < 8]
    assert not align(lambda request: yes(0.3), table=as_csv(rows))["improved"]


def test_a_current_calibration_is_reused_and_a_good_judge_costs_nothing(align, models):
    assert align(labelled.perfect, command="calibrate")["abilities"]["good"]["state"] == "can"
    calls = len(models.requests)
    report = align(labelled.perfect)
    assert (agreements(report), report["improved"], len(models.requests)) == ((1, 1), False, calls)


def test_a_few_labels_are_said_to_be_too_few(align):
    report = align(labelled.strict, table=as_csv(ROWS[:4]))
    assert not report["improved"] and report["comparisons"][0]["ability"]["state"] == "needs_labels"


def test_labels_on_whole_texts_improve_the_one_question_that_is_wrong(align, models):
    def judge(request):
        return yes(0.95) if "polite" in last_turn(request) else labelled.strict(request)

    criteria = [GOOD, {"id": "polite", "ask": "Is it polite?"}]
    report = align(judge, document=reviewed(loop(*criteria), method="probability"))
    kept = [c["criterion"] for c in report["comparisons"] if any(a["kept"] for a in c["attempts"])]
    assert kept == ["good"] and (agreements(report), report["after"]["labels"]) == ((0.5, 1), 40)
    # Nobody said which question a bad text fails, so none is shown as a worked example.
    assert all(len(request["messages"]) == 2 for request in models.requests)


def test_under_a_lenient_threshold_the_agreement_is_on_whole_texts(align):
    criteria = [GOOD | {"id": name} for name in "abc"]
    document = reviewed(loop(*criteria, threshold=0.6), method="probability")
    assert agreements(align(labelled.strict, document=document, table=as_csv(ROWS[:20]))) == (
        0.5,
        1,
    )


def test_a_holistic_judge_can_get_worked_examples(align, tmp_path):
    def judge(request):
        is_taught = "Worked example" in last_turn(request)
        return opinion("revise" if is_taught and "Soon" in asked_draft(request) else "accept")

    document = reviewed(loop(), holistic={"instructions": "Is it on time?"})
    report = align(judge, "--write", document=document, table=as_csv(ROWS[:20]))
    assert agreements(report) == (0.5, 1) and len(written(tmp_path)["holistic"]["examples"]) == 4


def test_it_stops_within_its_budget_and_resumes_without_paying_twice(align, cli, models, tmp_path):
    stopped = align(labelled.teachable, "--max-tokens", "4000", "--write")
    assert (stopped["status"], stopped["improved"], stopped["exit"]) == ("out_of_budget", False, 1)
    assert stopped["tokens"] <= 4000 and stopped["after"]["agreement"] is None
    done = cli("calibrations", "resume", stopped["job"], "--max-tokens", 10**6, "--write")
    assert "✓ 32 of 32: 8 worked examples" in done.stdout and "examples" in str(written(tmp_path))
    assert len(models.requests) == 40 + 32 + 1 + 32


def test_a_text_with_no_verdict_stops_it_and_a_changed_file_is_not_overwritten(
    align, cli, models, tmp_path
):
    stopped = align(lambda r: refuse(400) if asked_draft(r) == "Soon 0" else labelled.strict(r))
    assert stopped["status"] == "error" and stopped["reason"].startswith("1 text got no verdict")
    models.script(judge=[labelled.strict])
    (tmp_path / "loop.yaml").write_text(changed := COMMENTED.replace("a date", "a time"))
    done = cli("calibrations", "resume", stopped["job"], "--write")
    assert done.exit_code == 2 and "nothing was written" in done.stderr
    assert (tmp_path / "loop.yaml").read_text() == changed


def test_an_evaluator_with_only_checks_has_no_judge_to_improve(align):
    report = align(labelled.perfect, document=loop(contains("Monday")))
    assert report["exit"] == 2 and "only checks" in report["errors"][0]["message"]
