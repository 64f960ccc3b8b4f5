import json
import signal

import openpyxl
import pytest
from click.testing import CliRunner
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

import loopcraft
from judges.examples import WorkedExample, read_label
from loopcraft.calibration.models import Job
from loopcraft.cli import main
from loopcraft.errors import NotCalibrated
from loopcraft.runs.models import Calibration
from tests.support.judges import as_csv
from tests.support.loops import contains, loop


@pytest.fixture
def calibrate(transactional_db, models, tmp_path, monkeypatch):
    """Calibrate a loop that requires calibration, and whose judge passes any text with “ok”."""
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    models.script(writer=["ok"])

    def call(table, **rubric):
        document = loop(contains("ok"))
        document.setdefault("settings", {})["require_calibration"] = True
        document["nodes"]["review"]["rubric"] |= rubric
        (tmp_path / "loop.json").write_text(json.dumps(document))
        if isinstance(table, str):
            (tmp_path / "examples").write_text(table)
            table = tmp_path / "examples"
        arguments = ["calibrate", str(tmp_path / "loop.json"), str(table), "--json"]
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        return done.exit_code, json.loads(done.stdout) if done.exit_code < 2 else done.output

    return call


def examples(good_passed, good_failed, bad_passed, bad_failed):
    kinds = [("ok", "good")] * good_passed + [("no", "good")] * good_failed
    kinds += [("ok", "bad")] * bad_passed + [("no", "bad")] * bad_failed
    return as_csv([(f"{text} {n}", label) for n, (text, label) in enumerate(kinds)])


@pytest.mark.parametrize(
    ("counts", "rubric", "ending"),
    [
        ((16, 0, 4, 0), {}, "16 of 16 good and 0 of 4 bad examples; 80% of each is needed. "
         "It falls short on the bad examples."),
        ((0, 2, 0, 9), {}, "It falls short on the good examples."),
        ((4, 2, 2, 3), {}, "It falls short on the good and the bad examples."),
        ((6, 0, 1, 4), {}, "6 of 6 good and 4 of 5 bad examples; 80% of each is needed."),
        ((6, 0, 1, 4), {"min_agreement": 0.9}, "It falls short on the bad examples."),
    ],
)  # fmt: skip
def test_good_and_bad_examples_count_separately_in_new_and_stored_results(
    calibrate, client, tmp_path, counts, rubric, ending
):
    status, report = calibrate(examples(*counts), **rubric)
    is_calibrated = "falls short" not in ending
    assert (status, report["calibrated"]) == (int(not is_calibrated), is_calibrated)
    assert report["reason"].endswith(ending)

    MigrationExecutor(connection).migrate([("lab", "0001_initial")])
    Calibration.objects.update(passed=True)
    Job.objects.update(reason="The judge agrees on most of the good and bad examples.")
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())

    page = client.get(f"/jobs/{report['job']}/").text
    assert report["reason"] in page and ("Calibration failed" not in page) == is_calibrated
    if is_calibrated:
        assert loopcraft.run(tmp_path / "loop.json").status == "passed"
    else:
        with pytest.raises(NotCalibrated):
            loopcraft.run(tmp_path / "loop.json")


def test_many_examples_without_a_bad_one_calibrate_nothing(calibrate):
    status, message = calibrate(examples(12, 0, 0, 0))
    assert status == 2 and "no bad example" in message


@pytest.mark.parametrize(
    ("good", "bad"),
    [("PASS", "Fail"), (" Yes ", "NO"), ("True", "FALSE"), ("Correct", "incorrect"),
     ("1.0", "0.0"), ("1,00", "0,00"), ("１", "０")],
)  # fmt: skip
def test_labels_are_read_as_people_write_them(good, bad):
    assert (read_label(good), read_label(bad)) == ("good", "bad")


@pytest.mark.parametrize("written", ["-1", "2", "0.5", "10", "1,000", "maybe", "not good", "nan"])
def test_an_unclear_label_is_not_guessed(written):
    assert read_label(written) is None


@pytest.mark.parametrize(("good", "bad"), [(True, False), (1, 0), (1.0, 0.0)])
def test_json_and_spreadsheet_values_are_labels(calibrate, tmp_path, good, bad):
    rows = [("ok", good), ("no", bad)]
    book = openpyxl.Workbook()
    for row in [("output", "label"), *rows]:
        book.active.append(row)
    book.active["B2"].number_format = "0.00"
    book.save(tmp_path / "examples.xlsx")
    lines = "\n".join(json.dumps({"output": text, "label": label}) for text, label in rows)
    for table in (lines, tmp_path / "examples.xlsx"):
        assert [row["label"] for row in calibrate(table)[1]["ranking"]] == ["good", "bad"]
    verdicts = [WorkedExample(output=text, verdict=label).verdict for text, label in rows]
    assert verdicts == ["pass", "fail"]
