import csv
import io
import json
import zipfile
from datetime import date

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fuzz.mutations import zipped
from loopcraft.errors import UsageError
from loopcraft.tables import read_table
from loopcraft.tables.table import MAX_ROWS

HEADER = ["output", "label", "code"]
ROWS = [['Café, “naïve”; 5 €\nsaid "so"', "good", "007"], ["plain", "bad", "1.10"]]


def cells(content, wanted=HEADER, name="t", **options):
    table = read_table(
        content.encode() if isinstance(content, str) else content, name, wanted, **options
    )
    return [[row.cell(*table.columns(header)) for header in wanted] for row in table.rows]


def written(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets, formats=None, merged=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for place, form in (formats or {}).items():
        sheet[place].number_format = form
    if merged:
        sheet.merge_cells(merged)
    book.save(file)
    return file.getvalue()


UNTIDY = [["Examples, March"], [], ["", " OUTPUT ", "Label", "", "code\xa0"], []]
UNTIDY += [["", a, b, "note", c] for a, b, c in ROWS] + [["", ""]]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAME = {
    **{f"separator {d!r}": written(delimiter=d) for d in ",;\t|"},
    **{e: written().encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "CR": written().replace("\r\n", "\n").replace("\n", "\r"),
    "CRLF in cells": written(lineterminator="\n").replace("\n", "\r\n"),
    "sep=": "sep=;\n" + written(delimiter=";"),
    "untidy": written(UNTIDY, delimiter=";"),
    "spaces around quotes": written(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "spaces after commas": written().replace(",good,", ", good, ").replace(",bad,", ", bad, "),
    "JSON": json.dumps(OBJECTS, indent=2).replace('"1.10"', "1.10"),
    "JSON in an object": json.dumps({"version": 1, "examples": OBJECTS}),
    "in a code fence": f"```csv\n{written()}```\n",
    "JSON after a comment": f"// March\n{json.dumps(OBJECTS)}",
    "JSON columns": json.dumps(
        {h: {n: row[i] for n, row in enumerate(ROWS)} for i, h in enumerate(HEADER)}
    ),
    "JSON rows": json.dumps([HEADER, *ROWS]),
    "JSON Lines": f"\ufeff{json.dumps(OBJECTS[0])}\r\n\n"
    + json.dumps(OBJECTS[1]).replace("label", "Label "),
    "XLSX": workbook([["Read me"]], UNTIDY),
    "XLSX numbers": workbook(
        [HEADER, [*ROWS[0][:2], 7], [*ROWS[1][:2], 1.1]],
        formats={"C2": "000", "C3": '_("$"* #,##0.00_);_("$"* (#,##0.00)'},
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_the_same_however_it_was_saved(form):
    assert cells(SAME[form]) == ROWS


def test_a_markdown_table_has_no_row_of_dashes():
    text = "| output | label |\n|:---|---|\n| a, b | good |\n| - | - |"
    assert cells(text, HEADER[:2]) == [["a, b", "good"], ["-", "-"]]


def test_a_last_row_of_totals_is_kept_with_a_warning():
    table = read_table(b"item,price\nkettle,30\nTotal,30", "t", ["item"])
    assert len(table.rows) == 2 and "row 3, looks like a total" in table.note
    assert not read_table(b"item,price\nTotal,30\nkettle,30", "t", ["item"]).note


def test_one_column_is_never_split():
    assert cells('topic\ncats, dogs; mice\n"two\nlines"', ["topic"]) == [
        ["cats, dogs; mice"],
        ["two\nlines"],
    ]


def test_a_cell_may_start_with_a_quotation_or_a_space():
    text = 'output,label\n"Soon" is vague,bad\n  indented,good'
    assert cells(text, HEADER[:2]) == [['"Soon" is vague', "bad"], ["  indented", "good"]]


def test_a_quoted_cell_keeps_its_own_spaces_in_a_padded_file():
    text = 'output, label\n " a, b " , good\nc, bad'
    assert cells(text, HEADER[:2]) == [[" a, b ", "good"], ["c", "bad"]]


def test_blank_lines_are_kept_inside_a_cell_and_counted_between_rows():
    text = 'output,label\n\n ,\n"a\n\n,\nb",good\n\n\nc,bad\n\n'
    assert [(row.place, row.cells) for row in read_table(text.encode(), "t", HEADER).rows] == [
        ("row 4", ["a\n\n,\nb", "good"]),
        ("row 7 (line 10)", ["c", "bad"]),
    ]


def test_a_cell_may_be_longer_than_the_csv_modules_default_limit():
    text = "word " * 100_000
    assert cells(f'output,label\n"{text}",good', HEADER[:2]) == [[text, "good"]]


def test_a_sheets_values_read_as_it_shows_them():
    row = [3.0, 0.1 + 0.2, True, date(2026, 3, 1), 0.125, 1234.5, 1.2345]
    content = workbook(
        [list("abcdefg"), row], formats={"E2": "0.0%", "F2": "#,##0.00", "G2": "0.0"}
    )
    assert cells(content, "abcdefg") == [
        ["3", "0.3", "TRUE", "2026-03-01", "12.5%", "1,234.50", "1.2345"]
    ]


def test_a_merged_cell_is_repeated_in_each_of_its_rows():
    rows = [[*HEADER, "note"], ["a", "good", "x", "=A2"], ["b", "bad"], ["c", "bad"]]
    assert [row[2] for row in cells(workbook(rows, merged="C2:C3"))] == ["x", "x", ""]


@pytest.mark.parametrize(
    ("text", "headers"),
    [
        ("Reply\nHi Ann, it ships\nSorry, it is late", ["Reply"]),
        ("Text,Rating,Type\na,good,x\nb,bad,code", ["Text", "Rating", "Type"]),
        ("Exported by,Ann\nText,Rating,Type\na,good,x\nb,bad,y", ["Text", "Rating", "Type"]),
    ],
)
def test_a_header_with_other_names_is_found_for_matching(text, headers):
    table = read_table(text.encode(), "t", HEADER)
    assert (table.headers, len(table.rows)) == (headers, 2)


def test_a_value_in_json_keeps_its_digits_at_any_depth():
    assert cells('{"a": [{"max": 1.10}], "b": null}', "ab") == [['[{"max": 1.10}]', ""]]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("We’ll refund the €20 for Zoë’s crème brûlée – sorry", "cp1252"),
        ("Zamówienie nie dotarło i proszę o zwrot pieniędzy", "cp1250"),
        ("Заказ не пришёл", "cp1251"),
        ("注文が届きません", "cp932"),
    ],
)
def test_a_legacy_encoding_is_detected_with_a_note_or_can_be_specified(text, encoding):
    content = f"output,label\n{text},bad".encode(encoding)
    assert (
        cells(content, HEADER[:2])
        == cells(content, HEADER[:2], encoding=encoding)
        == [[text, "bad"]]
    )
    assert "not UTF-8" in read_table(content, "t", HEADER).note


@pytest.mark.parametrize("text", ["a", "plain text", "a+AGE-b", "<meta charset=cp1251>", "café"])
def test_ascii_and_utf_8_get_no_encoding_note(text):
    table = read_table(f"output\n{text}".encode(), "t", HEADER)
    assert (table.rows[0].cells, table.note) == ([text], "")


def test_a_byte_that_the_named_encoding_lacks_is_refused_with_its_line():
    with pytest.raises(UsageError, match="line 3: this is not utf-8"):
        cells("output\néé\n".encode() + b"\xff", encoding="utf-8")


def packed(size):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/a.xml", bytes(size))
    return file.getvalue()


REFUSED = {
    r"row 3 \(line 4\): it has 3 cells.*comma": lambda: 'output,label\n"a\nb",good\nHi, you,bad',
    r"row 6 \(line 7\): it has 3": lambda: '\noutput,label\n"a\nb",good\n , \n\n,you,bad',
    "row 2: it has one cell": lambda: "output,label\nDear Ann\nIt ships,good",
    "row 2: it has 3 cells": lambda: "label,output,\ngood,Hi Ann, it ships",
    "row 2: the quotes": lambda: 'output,label\n"open,good\n"next",bad',
    "row 3: the quotes": lambda: 'output,label\na,bad\n"said "so"",good',
    "line 2: this is not JSON": lambda: '{"output": "a"}\n{"output": "b"\n{"output": "c"}',
    "line 1: “output” is given twice": lambda: '{"output": "a", "Output": "b"}',
    "row 2: a row must be an object": lambda: '[{"output": "a"}, 3]',
    "half of a character": lambda: '{"output": "\\ud83d"}',
    "nested too deeply": lambda: "[" * 100_000,
    "line 2: there is a NUL": lambda: "output\ncaf\0é\n",
    "is a PNG image": lambda: b"\x89PNG\r\n\x1a\n\0\0",
    "is HTML or XML": lambda: "<html><table>\n<tr><td>output<tr><td>a</table>",
    "is an OpenDocument file": lambda: zipped({"content.xml": ""}),
    "Strict Open XML": lambda: zipped(
        {"xl/workbook.xml": '<workbook xmlns="http://purl.oclc.org/ooxml/spreadsheetml/main"/>'}
    ),
    "is empty": lambda: " \n,,\n",
    "no rows": lambda: "output,label\n",
    "50,000 rows": lambda: "output\n" + "a\n" * (MAX_ROWS + 1),
    "200 columns": lambda: written([range(201)] * 2),
    "larger than 20 MB": lambda: bytes(20_000_001),
    "unpacks to more": lambda: packed(100_000_001),
    "damaged": lambda: SAME["XLSX"][:900],
    "old Excel": lambda: b"\xd0\xcf\x11\xe0abc",
    "two sheets": lambda: workbook([HEADER, *ROWS], [HEADER, *ROWS]),
    "cell A2: its formula": lambda: workbook([HEADER, ["=B2", "good", "1"]]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_ambiguous_or_invalid_table_is_refused_with_its_place(cause):
    with pytest.raises(UsageError, match=cause):
        cells(REFUSED[cause]())


CELL = st.text(',;\t|"\n é', max_size=5).map("x{}x".format)


@settings(max_examples=150)
@given(
    st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
)
def test_any_output_of_the_csv_writer_round_trips(rows, separator):
    assert cells(written([HEADER, *rows], delimiter=separator)) == rows


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*(bytes([b]) for b in b',;"\n\r []{}:1\\\xe9\x81\xff'), b"output"]))
)
def test_any_bytes_give_a_table_or_our_own_error(pieces):
    try:
        assert read_table(b"".join(pieces), "t", HEADER).rows
    except UsageError as error:
        assert str(error).startswith("t")
