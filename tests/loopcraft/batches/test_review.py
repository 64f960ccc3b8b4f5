"""Accepting, editing and rerunning a batch's rows."""

import openpyxl
import pytest
import yaml

from loopcraft.base.environment import local_person
from loopcraft.calibration.models import Example
from tests.loopcraft.batches.conftest import column
from tests.support.loops import answering, checker, contains, graph, loop, writer
from tests.support.model_server import prompt_of, refuse, verdicts
from tests.support.topics import on_a_topic, on_topics, topics


@pytest.fixture
def edit(batches, tmp_path):
    def run(number, text):
        (tmp_path / "mine.txt").write_text(text)
        done = batches("edit", number, tmp_path / "mine.txt")
        done.row = done.rows[number - 1]
        return done

    return run


def test_an_edit_or_an_acceptance_is_the_persons_and_never_a_pass(batch, batches, edit, models):
    batch(on_topics(), topics(hard=3))
    calls = len(models.requests)
    edit(1, "Mine, DONE"), edit(2, "Mine")
    done = batches("accept", 3)
    assert column(done, "status") == ["edited", "failed", "accepted"]
    assert column(done, "output")[:2] == ["Mine, DONE", "Mine"] and len(models.requests) == calls
    assert column(done, "failed") == ["", "DONE", "DONE"]
    assert column(done, "edited_by") == [local_person(), local_person(), ""]
    assert column(done, "accepted_by") == ["", "", local_person()]
    assert "unchanged" in edit(2, "Mine\n").output and "is empty" in edit(2, " ").output
    assert "no failed row" in batches("rerun").output
    assert batches("accept", 3, "--undo").rows[2]["status"] == "capped"
    batches("label", 1, "good"), batches("label", 2, "Bad")
    saved = [(row.node, row.example.output, row.label) for row in Example.objects.order_by("pk")]
    assert saved == [("review", "Mine, DONE", "good"), ("review", "Mine", "bad")]


def test_undoing_an_acceptance_keeps_an_edit_that_no_evaluator_judges(batch, batches, edit):
    batch(graph({"write": writer("{{ topic }}")}, inputs=["topic"]), topics(broken=1))
    edit(1, "Mine"), batches("accept", 1), batches("accept", 1, "--undo")
    [row] = batches("resume").rows
    assert (row["status"], row["output"]) == ("edited", "Mine")
    assert "no judged text" in batches("label", 1, "good").output


@pytest.mark.parametrize("options", [(), ("--text-column", "answer")], ids=["writing", "judging"])
def test_each_row_is_judged_against_its_own_passages(
    batch, batches, edit, models, tmp_path, options
):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/holiday.md").write_text("Holiday is 26 days.")
    (tmp_path / "docs/parking.md").write_text("Parking costs 40 euros.")
    models.script(writer=["It is 26 [1]."])
    rows = [{"question": word, "answer": "It is 26 [1]."} for word in ("Holiday?", "Parking?")]
    document = answering({"id": "numbers", "check": "numbers_in_input"}, max_rounds=1)
    assert column(batch(document, rows, *options), "failed") == ["", "numbers"]
    assert len(models.requests) == (0 if options else 2)
    assert column(batches("rerun"), "failed") == ["", "numbers"]
    assert edit(2, "It is 40 [1].").row["status"] == "edited"
    batches("label", 2, "good")
    assert "40 euros" in str(Example.objects.get().example.passages)


def test_a_note_reaches_the_writer_with_the_loops_own_cap_after_an_edit(
    batch, batches, edit, models
):
    batch(on_topics(), topics(hard=1))
    edit(1, "Mine")
    models.script(writer=["not yet", "DONE at last"])
    [row] = batches("rerun", "--row", 1, "--note", "Mention wool").rows
    assert (row["output"], row["status"], row.get("edited_by")) == ("DONE at last", "passed", None)
    assert "Mention wool" in prompt_of(models.requests[-1])
    assert "Mine" in prompt_of(models.requests[-2])


def test_an_edit_survives_an_error_of_the_judge(batch, batches, edit, models):
    models.script(judge=[verdicts(good="fail")])
    batch(on_a_topic(max_rounds=1), topics(easy=1))
    models.script(judge=[refuse(400), verdicts(good="pass")])
    row = edit(1, "Mine").row
    assert (row["status"], row["output"]) == ("error", "Mine")
    [row] = batches("resume").rows
    assert (row["status"], row["output"], len(models.asked("writer"))) == ("edited", "Mine", 1)


@pytest.mark.parametrize(
    ("nodes", "options", "score"),
    [
        ({"write": writer("{{ topic }}")}, (), None),
        (
            {
                "write": writer("{{ topic }}"),
                "r": checker(contains("text")),
                "last": writer("easy"),
            },
            (),
            None,
        ),
        ({"write": writer("broken {{ topic }}"), "review": checker(contains("DONE"))}, (), 1),
        ({"write": writer("{{ topic }}"), "r": checker(contains("DONE"))}, ("--text-column", 1), 1),
    ],
    ids=["no evaluator", "a later generator", "an error", "only judging"],
)
def test_a_row_with_no_round_to_continue_can_be_edited(batch, edit, nodes, options, score):
    batch(graph(nodes, inputs=["topic"]), topics(hard=1), *options)
    for text in ("Mine, DONE", "Mine again, DONE"):
        row = edit(1, text).row
        assert (row["status"], row["output"], row["score"]) == ("edited", text, score)


def test_failed_rows_are_rerun_on_a_newer_version(batch, batches, priced):
    first = batch(on_topics(max_rounds=1), topics(easy=1, taught=2, hard=1))
    batches("accept", 3)
    renamed = loop(contains("DONE"), prompt="{{ subject }}") | {
        "inputs": {"subject": {"default": "a"}}
    }
    first.file.write_text(yaml.safe_dump(renamed, sort_keys=False))
    assert "no column for “subject”" in batches("rerun", "--loop", first.file).output

    first.file.write_text(yaml.safe_dump(on_topics(max_rounds=2), sort_keys=False))
    done = batches("rerun", "--loop", first.file)
    assert column(done, "status") == ["passed", "passed", "accepted", "capped"]
    is_same_run = [a == b for a, b in zip(column(first, "run"), column(done, "run"), strict=True)]
    assert is_same_run == [True, False, True, False]
    assert sum(column(done, "cost_usd")) == pytest.approx(done.printed["cost_usd"])


def test_an_invalid_row_runs_once_its_inputs_are_corrected(batch, batches, tmp_path):
    table = tmp_path / "rows.csv"
    table.write_text("sku,topic\n007,easy\n008,#N/A\n009,\n")
    batch(on_topics(), table)
    for arguments, refusal in {
        (2, "--input", "topic=easy"): "The inputs are unchanged",
        (3, "--input", "topik=easy"): "No column is read as “topik”",
        (3, "--input", "topic= "): "The input “topic” is empty",
        (3,): "a spreadsheet's error",
    }.items():
        assert refusal in (refused := batches("correct", *arguments)).output
        assert column(refused, "topic") == ["easy", "#N/A", ""]
    (tmp_path / "topic.txt").write_text("easy from a file")
    batches("correct", 3, "--input", "topic=easy now")
    done = batches("correct", 4, "--input", f"topic=@{tmp_path / 'topic.txt'}")
    assert column(done, "status") == ["passed"] * 3 and done.exit_code == 0
    assert column(done, "topic") == ["easy", "easy now", "easy from a file"]
    assert column(done, "sku") == ["007", "008", "009"] and column(done, "failed") == [""] * 3


def test_a_correction_cannot_supply_the_text_to_judge(batch, batches):
    rows = [{"topic": "easy", "answer": "DONE"}, {"topic": "easy", "answer": ""}]
    batch(on_topics(), rows, "--text-column", "answer")
    assert "Row 2 has no text to judge" in batches("correct", 2, "--input", "topic=b").output


def test_a_corrected_number_stays_a_number_and_replaces_the_rows_result(
    batch, batches, models, tmp_path
):
    book = openpyxl.Workbook()
    for line in (["topic", "price"], ["easy", 250], ["easy", "TBC"]):
        book.active.append(line)
    book.active["B2"].number_format = "£#,##0"
    book.save(table := tmp_path / "bikes.xlsx")
    batch(on_topics() | {"inputs": ["topic", "price"]}, table)
    earlier = batches("accept", 3).rows[1]
    out = tmp_path / "out.xlsx"
    row = batches("correct", 3, "--input", "price=199", "--out", out).rows[1]
    assert (row["status"], row["price"]) == ("passed", 199) and row["run"] != earlier["run"]
    cell = openpyxl.load_workbook(out).active["B3"]
    assert (cell.value, cell.number_format) == (199, "£#,##0")
    assert batches("correct", 3, "--input", "price=007").rows[1]["price"] == "007"


def test_a_corrected_row_runs_on_the_version_that_rows_were_last_given(batch, batches):
    done = batch(on_topics(max_rounds=1), [*topics(hard=2), {"topic": "", "sku": 7}])
    document = yaml.safe_load(done.file.read_text())
    document["nodes"]["review"] = checker(contains("text"))
    done.file.write_text(yaml.safe_dump(document, sort_keys=False))
    batches("accept", 2), batches("rerun", "--loop", done.file)
    batches("correct", 3, "--input", "topic=hard 3")
    assert column(batches("rerun", "--row", 2), "status") == ["passed"] * 3


def test_a_row_goes_back_through_its_notes_and_edits(batch, batches, edit, models):
    [first] = batch(on_topics(max_rounds=1), topics(easy=1)).rows
    assert "no note or edit to undo" in batches("revert", 1).output
    edit(1, "Mine, DONE")
    models.script(writer=["Worse"])
    noted = batches("rerun", "--row", 1, "--note", "Shorter")
    assert [noted.rows[0][key] for key in ("status", "output", "failed")] == [
        "capped",
        "Worse",
        "DONE",
    ]
    [row] = batches("revert", 1).rows
    assert (row["status"], row["output"], row["edited_by"]) == (
        "edited",
        "Mine, DONE",
        local_person(),
    )
    done = batches("revert", 1)
    assert done.rows == [first] and done.printed["tokens"] == noted.printed["tokens"]
