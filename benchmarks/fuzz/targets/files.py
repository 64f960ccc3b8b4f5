"""Tables and documents."""

from collections.abc import Iterable
from random import Random

from benchmarks.fuzz.mutations import (
    ENCODINGS,
    corrupt_bytes,
    encoded,
    mutate,
    mutate_json,
    mutate_one_of,
    zipped,
)
from judges.rubric.sources import MAX_PASSAGE_BYTES
from loopcraft.engine.nodes.retriever import MAX_QUERY_CHARACTERS
from loopcraft.files.markup import convert_html
from loopcraft.retrieval.splitting import split_document
from loopcraft.retrieval.terms import passage_terms, query_terms
from loopcraft.tables import read_table
from loopcraft.tables.nested import nested_columns

TABLES = (
    'Examples\n\noutput,label\n"Café, ""so""\nsaid" ,good\nplain,bad\n',
    "```csv\noutput;label\tcode|x\n注文;bad\t1|2\n```",
    '// March\n{"examples": [{"output": "é", "label": [1.10, {"a": null}]}, {"Output": NaN}]}',
    '{"output": "a", "label": "good"}\n{"output": "b"}\n',
    '{"output": {"0": "a", "1": "b"}, "label": ["good", "bad"]}',
    '[["output", "label"], ["a", 1]]',
)
NESTED_ROWS = [
    {"inputs": {"q": "a", "more": {"b": [1]}}, "outputs": {"answer": "b"}},
    {"input": [{"role": "user", "content": [{"text": "c"}]}], "vars": {"label": "good"}},
]
PAGES = (
    "<meta charset=utf-8><h1>Café</h1><p hidden>a<p>10<sup>3</sup><ol start=2><li>b<li><pre>c</ol>"
    "<table><tr><th rowspan=2 colspan=2>d|e<td>f<tr><td><table><tr><td>g</table></table>",
)
DOCUMENTS = (
    "[Page 1]\n\n# Title ##\n\nLead-in:\n\n- a\n- b\n\nName\n---\n```\n# c\n```\nIt ends. 終わり。",
    "| a | b |\n|---|---|\n| Wi-Fi | 1,500 |\n\nİstanbul'da 東京の事務所 서울은 สวัสดีครับ كِتَاب",
)

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_KIND = "application/vnd.openxmlformats-officedocument.spreadsheetml"
WORKBOOK = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_KIND}.sheet.main+xml"/>'
    f'<Override PartName="/xl/strings.xml" ContentType="{_KIND}.sharedStrings+xml"/></Types>',
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="a" Type="{_LINKS}/worksheet" Target="sheet.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}">'
    '<sheets><sheet name="One" sheetId="1" r:id="a"/></sheets></workbook>',
    "xl/strings.xml": f"<sst {_MAIN}><si><t>output</t></si><si><t>label</t></si>"
    "<si><t>Café_x000D_</t></si></sst>",
    "xl/styles.xml": f'<styleSheet {_MAIN}><numFmts><numFmt numFmtId="164" formatCode="#,##0.00%"/>'
    '</numFmts><cellXfs><xf/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    "xl/sheet.xml": f"<worksheet {_MAIN}><sheetData>"
    '<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c></row>'
    '<row r="2"><c r="A2" t="s"><v>2</v></c><c r="B2" s="1"><f>1/8</f><v>0.125</v></c></row>'
    '<row r="3"><c r="A3" s="2"><v>46000</v></c></row><row><c t="s"><v>2</v></c></row>'
    '</sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells><!-- <c r="A9" --></worksheet>',
}


def table(random: Random, size: int) -> None:
    content = encoded(mutate(random.choice(TABLES), random, size), random)
    named = random.choice((*ENCODINGS, "unicode_escape", "punycode", "idna", "hex", "\0"))
    _read(content, named if random.random() < 0.2 else "")


def workbook(random: Random, size: int) -> None:
    if random.random() < 0.2:
        return _read(corrupt_bytes(zipped(WORKBOOK), random))
    [name] = random.choices(list(WORKBOOK), [*map(len, WORKBOOK.values())])
    return _read(zipped(WORKBOOK | {name: mutate(WORKBOOK[name], random, size)}))


def nested_records(random: Random, size: int) -> None:
    _read(mutate_json(NESTED_ROWS, random, size).encode())


def _read(content: bytes, encoding: str = "") -> None:
    read = read_table(content, "t", ("output", "label"), encoding)
    nested_columns(read, "output")
    lines: Iterable[Iterable[str]] = (read.headers, *(row.cells for row in read.rows))
    assert not any(b"\0" in "".join(cells).encode() for cells in lines), "a NUL"


def html(random: Random, size: int) -> None:
    page = encoded(mutate_one_of(PAGES, random, size), random)
    assert b"\0" not in convert_html(page).content


def passages(random: Random, size: int) -> None:
    name = random.choice(("a.md", "a.csv"))
    for passage in split_document(name, mutate_one_of(DOCUMENTS, random, size)):
        assert 0 < len(passage.text.encode()) <= MAX_PASSAGE_BYTES


def search_terms(random: Random, size: int) -> None:
    text, language = mutate_one_of(DOCUMENTS, random, size), random.choice(("en", "de", "tr", "ar"))
    # Neither a passage nor a query is longer than this when it is turned into terms.
    text = text[: max(MAX_PASSAGE_BYTES, MAX_QUERY_CHARACTERS)]
    passage_terms(text, language)
    query_terms(text, [language])
