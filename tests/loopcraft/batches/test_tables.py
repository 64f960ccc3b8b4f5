"""The table that goes into a batch comes back unchanged, with its results beside it."""

import csv
import json
from datetime import date, datetime, time

import openpyxl
import pytest

from tests.loopcraft.batches.conftest import column
from tests.support.loops import answering, checker, contains, graph, loop, writer
from tests.support.model_server import prompt_of
from tests.support.topics import on_topics

RESULTS = ["output", "status", "score", "failed", "cost_usd", "run"]
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-SUM(A1)", "@SUM(A1)", " =1", "a\n=2", "b;-EXEC(1)"]


@pytest.fixture
def convert(command, loop_file, tmp_path):
    def run(table, suffix, *options):
        out = tmp_path / f"out.{suffix}"
        done = command("batch", loop_file(on_topics()), table, "--out", out, *options)
        assert out.exists(), done.output
        return out

    return run


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_csv_keeps_its_columns_and_the_places_of_blank_and_bad_rows(convert, tmp_path):
    lines = [
        ["sku", "", "Status", "note", "note", " topic", "loopcraft_status"],
        ["007", "x", "new", "-5", "Features:\n- soft (very)\n- warm", "easy Ärger", "1.10"],
        [],
        ["008", "", "", "", "", "", ""],
        ["009", "", "", "2026-03-01", 'a "b", c', "hard", ""],
    ]
    with (table := tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(lines)
    header, *rows = written = read_csv(convert(table, "csv"))
    assert [line[:7] for line in written] == lines
    assert header[7:] == ["output", "loopcraft_loopcraft_status", *RESULTS[2:]]
    assert [row[7:11] for row in rows] == [
        ["text 1 DONE", "passed", "1", ""],
        [],
        ["", "invalid", "", "The input “topic” is empty."],
        [rows[3][7], "capped", "0", "DONE"],
    ]
    first, _, _ = map(json.loads, convert(table, "jsonl").read_text().splitlines())
    assert [*first][:5] == ["sku", "Column 2", "Status", "note", "note (2)"]
    assert [*first.values()][:7] == lines[1]
    sheet = openpyxl.load_workbook(convert(table, "xlsx")).active
    assert [[cell or "" for cell in row[:7]] for row in sheet.values] == [
        line or [""] * 7 for line in lines
    ]


@pytest.mark.parametrize(
    ("name", "saved_with", "returned_with", "score"),
    [("in.csv", ";", ";", "0,5"), ("in.csv", "\t", "\t", "0.5"), ("in.tsv", "\t", ",", "0.5")],
)
def test_a_csv_keeps_its_separator(
    command, loop_file, models, tmp_path, name, saved_with, returned_with, score
):
    models.script(writer=["one"])
    document = loop(contains("one"), contains("two"), inputs=["topic"], max_rounds=1)
    lines = [["topic", "price", "note"], ["tea", "1.50", "a,=1+1"]]
    (table := tmp_path / name).write_text("\n".join(map(saved_with.join, lines)))
    command("batch", loop_file(document), table, "--out", out := tmp_path / "out.csv")
    _, row = csv.reader(out.read_text("utf-8-sig").splitlines(), delimiter=returned_with)
    # A spreadsheet that expects commas would start a cell after this one.
    note = "a,=1+1" if returned_with == "," else "a,'=1+1"
    assert row[:6] == ["tea", "1.50", note, "one", "capped", score]


def test_a_workbook_keeps_its_types_and_formats(convert, tmp_path):
    cells = ["easy", 7, "007", 0.15, 1200.5, True, datetime(2026, 3, 1), time(9, 30), None, "#N/A"]
    formats = {"B2": "000", "D2": "0%", "E2": '"$"#,##0.00', "G2": "dd/mm/yyyy"}
    book = openpyxl.Workbook()
    book.active.append(["topic", *"bcdefghi", 2026])
    book.active.append([*cells, "=B2*2", "no header"])
    for place, form in formats.items():
        book.active[place].number_format = form
    book.save(table := tmp_path / "in.xlsx")

    sheet = openpyxl.load_workbook(convert(table, "xlsx")).active
    header, row = sheet.values
    assert header == ("topic", *"bcdefghi", 2026, None, None, *RESULTS)
    assert row[:15] == (*cells, "=B2*2", "no header", "text 1 DONE", "passed", 1)
    assert {place: sheet[place].number_format for place in formats} == formats
    assert sheet["K2"].data_type == "s"
    values = [*json.loads(convert(table, "jsonl").read_text()).values()]
    assert values[:8] == [
        "easy",
        "007",
        "007",
        0.15,
        1200.5,
        True,
        str(date(2026, 3, 1)),
        "09:30:00",
    ]


def test_json_keeps_its_values_as_they_were_written(convert, tmp_path):
    lines = [
        '{"id": 12345678901234567890, "topic": "easy", "p": 1.10, "tags": ["a", {"b": null}]',
        '{"id": null, "topic": "easy\\r\\ntwo", "tags": false',
    ]
    (table := tmp_path / "in.jsonl").write_text("".join(line + "}\n\n" for line in lines))
    written = convert(table, "jsonl").read_text().splitlines()
    assert [line.partition(', "output"')[0] for line in written] == lines
    _, first, _ = openpyxl.load_workbook(convert(table, "xlsx")).active.values
    assert first[:4] == ("12345678901234567890", "easy", 1.1, '["a", {"b": null}]')


def test_no_cell_runs_as_a_formula(convert, models, tmp_path):
    models.script(writer=["=HYPERLINK(1) DONE\x1b _x0041_"])
    rows = [{"topic": "a", "=A1": text} for text in FORMULAS]
    (table := tmp_path / "in.json").write_text(json.dumps(rows))
    header, *written = read_csv(convert(table, "csv"))
    assert header[1] == "'=A1" and written[0][2].startswith("'=HYPERLINK")
    assert [row[1] for row in written] == [
        *("'" + text for text in FORMULAS[:5]),
        *("a\n'=2", "b;'-EXEC(1)"),
    ]
    sheet = openpyxl.load_workbook(convert(table, "xlsx")).active
    assert [cell.value for cell in sheet["B"]] == ["=A1", *FORMULAS]
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    assert sheet["C2"].value == "=HYPERLINK(1) DONE_x001B_ _x005F_x0041_"


def test_a_text_too_long_for_a_workbook_is_not_cut(command, loop_file, tmp_path):
    (table := tmp_path / "in.csv").write_text("topic,long\neasy," + "x" * 40_000)
    done = command("batch", loop_file(on_topics()), table, "--out", tmp_path / "out.xlsx")
    assert "Row 2 has a text of more than 32,767" in done.output and "batches show" in done.output
    assert not list(tmp_path.glob("*out.xlsx*"))


def test_each_field_of_an_output_schema_gets_a_column(batch, models):
    schema = {"type": "object", "properties": {"topic": {}, "price": {}, "score": {}}}
    nodes = {"write": writer("{{ topic }}", output_schema=schema), "review": checker(contains("a"))}
    models.script(writer=['```json\n{"topic": "a", "price": 1.5}\n```'])
    [row] = batch(graph(nodes, inputs=["topic"]), [{"topic": "t"}]).rows
    assert [*row.items()][7:] == [
        ("loopcraft_topic", "a"),
        ("price", 1.5),
        ("loopcraft_score", None),
    ]


@pytest.mark.parametrize(
    "row",
    [
        {"id": "i1", "input": {"topic": "easy"}, "expectedOutput": {"a": "b"}, "metadata": None},
        {"inputs": {"topic": "easy"}, "outputs": {"answer": "b"}},
        {"item": {"topic": "easy", "expected": "b"}},
        {"vars": {"topic": "easy"}},
        {"_id": {"$oid": "5f"}, "id": 1, "topic": "easy"},
    ],
)
def test_another_tools_export_comes_back_in_its_own_shape(batch, row):
    done = batch(on_topics(), [row, row])
    assert column(done, "status") == ["passed"] * 2
    assert [*done.rows[0].items()][: -len(RESULTS)] == [*row.items()]


def test_a_chat_and_promptfoos_results_give_columns_to_choose(batch, tmp_path):
    turns = [("system", "Be brief."), ("user", "hard"), ("user", [{"text": "easy"}])]
    chat = {"messages": [{"role": role, "content": content} for role, content in turns]}
    assert batch(on_topics(), [chat, chat], "--column", "topic=messages.user").exit_code == 0

    given = {"vars": {"topic": "a"}}
    results = [given | {"testCase": given, "response": {"output": "DONE"}}]
    (table := tmp_path / "results.json").write_text(json.dumps({"results": {"results": results}}))
    judged = batch(on_topics(), table, "--text-column", "response.output")
    assert column(judged, "output") == ["DONE"]
    assert column(batch(on_topics(), table), "status") == ["capped"]
    beside = [{"topic": "a", "reply": {"text": "DONE"}}]
    assert batch(on_topics(), beside, "--text-column", "reply.text").exit_code == 0


def test_a_columns_number_in_a_cell_does_not_make_its_row_the_header(batch, tmp_path):
    (table := tmp_path / "in.csv").write_text("id,sku,colour,\n4,a,red,easy\n5,b,red,easy\n")
    assert column(batch(on_topics(), table, "--column", "topic=4"), "id") == ["4", "5"]


def test_a_chosen_column_is_only_judged(batch, models):
    rows = [{"output": "it is DONE"}, {"output": "no"}, {"output": " ", "id": 3}]
    done = batch(on_topics(), rows, "--text-column", "output")
    assert column(done, "status") == ["passed", "failed", "invalid"] and not models.requests
    assert column(done, "loopcraft_output") == ["it is DONE", "no", ""]
    nested = batch(
        on_topics(), [{"outputs": {"answer": "DONE"}}], "--text-column", "outputs.answer"
    )
    assert nested.exit_code == 0


def test_columns_are_chosen_by_header_or_number_and_mistakes_start_nothing(batch, models, tmp_path):
    (table := tmp_path / "in.csv").write_text("name,name,Item\nhard,easy,taught\n")
    for options, problem in [
        ((), "has no column “topic”"),
        (("--column", "topic=name"), "in columns 1 and 2"),
        (("--column", "topc=Item"), "has no input “topc”"),
        (("--column", "topic"), "Write INPUT=HEADER"),
        (("--text-column", "answer"), "has no column “answer”"),
    ]:
        done = batch(on_topics(), table, *options)
        assert done.exit_code == 2 and problem in done.stderr
    assert "`keep_texts_days` is 0" in batch(on_topics(keep_texts_days=0), [{"topic": "a"}]).stderr
    assert "No row of" in batch(on_topics(), [{"topic": "", "id": 1}]).stderr
    with_photo = on_topics() | {"inputs": {"topic": {"type": "image"}}}
    assert "Row 1: The input “topic”" in batch(with_photo, [{"topic": "photo.png"}]).stderr
    assert not models.requests
    assert batch(on_topics(), table, "--column", "topic=2").exit_code == 0
    assert batch(on_topics(), table, "--column", "topic=item").exit_code == 0

    with_default = loop(contains("DONE"), prompt="{{ name }} {{ tone }}")
    with_default["inputs"] = {"name": {}, "tone": {"default": "easy"}}
    assert "“tone” has no column" in batch(with_default, [{"name": "a"}]).stderr


def test_a_spreadsheets_error_is_not_run_as_an_input(batch, models):
    models.script(writer=["DONE"])
    done = batch(on_topics(), [{"topic": " #N/A"}, {"topic": "What does #N/A mean?"}])
    assert column(done, "status") == ["invalid", "passed"] and len(models.requests) == 1
    assert done.rows[0]["failed"] == "The input “topic” is a spreadsheet's error, #N/A."


def test_a_row_names_the_passages_that_its_output_cites(batch, models, tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "leave.md").write_text("# Holiday\nHoliday is 26 days of holiday.")
    (folder / "travel.md").write_text("Trains are booked in standard class, also on a holiday.")
    models.script(writer=[lambda r: "No idea." if "Trains?" in prompt_of(r) else "26 days [1]."])
    document = answering(on_limit="block", max_rounds=1)
    done = batch(document, [{"question": "Holiday?"}, {"question": "Trains?"}])
    assert column(done, "sources") == ["[1] docs/leave.md, Holiday", ""]
