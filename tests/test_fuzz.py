"""Run a sample of the fuzzer's inputs, and regression cases for quadratic time and memory use.

In quadratic time the long inputs would exceed the per-test timeout, so no test needs a timer.
"""

import json
import struct
import tracemalloc
from io import BytesIO
from zipfile import ZIP_BZIP2, ZipFile

import pytest

from benchmarks.fuzz.mutations import zipped
from benchmarks.fuzz.parsers import PARSERS, parses
from benchmarks.fuzz.targets.files import WORKBOOK
from judges.checks.json_paths import MAX_SEGMENTS, find_path_error, select_values
from judges.llm.answers import UnreadableReply
from judges.llm.rating import read_rating
from judges.llm.replies import read_verdicts
from judges.rubric.criteria import Question
from loopcraft.errors import UsageError
from loopcraft.files.markup import to_markdown
from loopcraft.tables import archive, read_table

PASS = '{"id": "a", "verdict": "pass", "reason": "REASON"}'
SHEET, STRINGS, STYLES = "xl/sheet.xml", "xl/strings.xml", "xl/styles.xml"
SAME_SHEET = '<sheet name="Again" sheetId="2" r:id="a"/>'


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_gives_a_value_or_our_own_error(parser):
    assert sum(parses(parser, 0, number, 1000) for number in range(60))


def test_an_invalid_pattern_in_a_json_path_matches_nothing():
    rows = [{"text": "a", "pattern": "*"}, {"text": "a", "pattern": "a"}]
    assert list(select_values("$[?match(@.text, @.pattern)]", rows)) == ["$[1]"]


def test_a_json_path_that_is_too_deep_to_evaluate_is_refused():
    longest = "$" + ".a" * MAX_SEGMENTS
    assert find_path_error(longest) is None and select_values(longest, {"a": {}}) == {}
    assert "dots and brackets" in find_path_error(longest * 5)


@pytest.mark.parametrize("number", ["9" * 5000, "²", "-1"], ids=["long", "superscript", "negative"])
def test_a_count_in_html_that_is_no_plain_number_is_ignored(number):
    cell = f'<td rowspan="{number}" colspan="{number}">b</td>'
    page = f'<ol start="{number}"><li>a</li></ol><table><tr>{cell}</tr></table>'
    assert to_markdown(page).decode().splitlines()[:3] == ["1. a", "", "| b |"]


def verdict_in(reply):
    return read_verdicts(reply, [Question(id="a", ask="?")], cut_off=False)[0]


def test_a_reply_that_repeats_itself_is_read_in_linear_time():
    assert verdict_in(PASS.replace("REASON", '/*"*/' * 100_000 + "x")).verdict == "pass"
    assert verdict_in(PASS + " a" * 100_000).verdict == "pass"
    with pytest.raises(UnreadableReply):
        read_rating(json.dumps({"score": f"7{' ' * 600_000}x"}), [], cut_off=False, judged="")


@pytest.mark.parametrize("surrogate", ["\ud83d", "\\ud83d"])
def test_a_lone_surrogate_in_a_reply_is_replaced(surrogate):
    assert verdict_in(PASS.replace("REASON", surrogate)).reason == "?"


def read(content, encoding=""):
    return read_table(content, "t", ["output", "label"], encoding)


def changed(part, old, new, parts=WORKBOOK):
    assert old in parts[part]
    return parts | {part: parts[part].replace(old, new)}


def test_a_table_that_repeats_itself_is_read_in_linear_time():
    accents = "\u0301" * 400_000 + "\u0316" * 400_000
    assert read(f'{{"output": 1, "{accents}": 2}}'.encode()).columns("output") == [0]
    assert len(read(zipped(changed(SHEET, '<c r="A9"', '<c r="A9"' * 100_000))).rows) == 3


def test_millions_of_blank_rows_are_skipped_but_counted_in_row_numbers():
    [row] = read(b"output,label\n" + b"\n" * 19_000_000 + b" ,\n,bad").rows
    assert (row.place, row.cells) == ("row 19000003", ["", "bad"])


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (b'{"output": "\\u0000"}', "", "line 1: an escape there is a NUL"),
        (zipped(changed(STRINGS, "_x000D_", "_x0000_")), "", "cell A2: an escape there is a NUL"),
        (b"output\n+2D0-", "utf-7", "line 2: there is half of a character"),
        (b"output\na-", "Punycode", "no encoding"),
        (zipped(changed(STYLES, "0.00%", "[" * 501)), "", "damaged"),
        (
            zipped(changed("xl/workbook.xml", "<sheets>", "<sheets>" + SAME_SHEET * 9)),
            "",
            "damaged",
        ),
    ],
    ids=["NUL in JSON", "NUL in XLSX", "half", "host names", "long format", "one part many times"],
)
def test_unstorable_or_pathologically_slow_input_is_refused(content, encoding, cause):
    with pytest.raises(UsageError, match=cause):
        read(content, encoding)


@pytest.mark.parametrize(
    "parts",
    [
        changed(STRINGS, "Café", "x" * 3000),
        changed(SHEET, "B2:B3", "B1:B3", changed(STRINGS, "label", "x" * 3000)),
        changed(SHEET, 'row r="3"', 'row r="1000"'),
    ],
    ids=["shared", "merged", "left out"],
)
def test_the_unpacked_size_limit_counts_shared_merged_and_omitted_cells(parts, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 10_000)
    assert read(zipped(WORKBOOK)).rows
    with pytest.raises(UsageError, match="unpacks to more"):
        read(zipped(parts))


def test_no_part_is_unpacked_past_its_stated_size():
    size = 20_000_000
    content = zipped(WORKBOOK | {STYLES: " " * size})
    content = content.replace(struct.pack("<I", size), struct.pack("<I", 10))
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match="damaged"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()

    with ZipFile(file := BytesIO(), "w", ZIP_BZIP2) as unbounded:
        for name, text in WORKBOOK.items():
            unbounded.writestr(name, text)
    with pytest.raises(UsageError, match="damaged"):
        read(file.getvalue())


def test_a_long_number_in_a_sheet_keeps_every_digit():
    digits = "-" + "1234567890" * 4
    content = zipped(changed(SHEET, 's="2"><v>46000', f"><v>{digits}"))
    assert read(content).rows[1].cell(0) == digits
