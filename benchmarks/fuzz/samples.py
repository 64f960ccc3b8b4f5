"""Valid input, for the fuzzer to start from."""

CONDITIONS = (
    "failed and (judge.score < 0.5 or not round >= 4)",
    "inputs.a == 'it''s' or route != \"audit\" or 1e3 > inputs.b",
    "not not (unsure or judge.confidence <= inputs.a) and judge.route == revise",
)
TEMPLATES = ('Write {{ topic }} as {"a": {"b": 1}}, {{ "{{" }} after {{nodes.write.output}}.',)
VERDICTS = (
    '{"verdicts": [{"id": "a", "reason": "It says \\"so\\".", "evidence": ["x"], "verdict": "pass",'
    ' "confidence": "90%"}, {"id": "tone", "verdict": 1, "section": 2.5}]}',
    "<think>Hm.</think>So a is met:\n```json\n{verdicts: {a: pass, // sure\n 'tone': 'good',}}```",
    '"[{\\"id\\": \\"A\\", \\"verdict\\": true}, {\\"id\\": \\"tone\\", \\"verdict\\": 0}]"',
)
RATINGS = (
    '{"reason": "Dry.", "suggestions": ["x"], "dimensions": {"tone": "7/10"}, "score": "8 / 10"}',
    'Mine: {"rating": {"score": 7.5, "out_of": 10, "dimensions": {"Tone": {"score": 3}}}}',
)
TABLES = (
    'Examples\n\noutput,label\n"Café, ""so""\nsaid" ,good\nplain,bad\n',
    "```csv\noutput;label\tcode|x\n注文;bad\t1|2\n```",
    '// March\n{"examples": [{"output": "é", "label": [1.10, {"a": null}]}, {"Output": NaN}]}',
    '{"output": "a", "label": "good"}\n{"output": "b"}\n',
    '{"output": {"0": "a", "1": "b"}, "label": ["good", "bad"]}',
    '[["output", "label"], ["a", 1]]',
)

_FORMATS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_FORMATS}/spreadsheetml/2006/main"'
_LINKS = f"{_FORMATS}/officeDocument/2006/relationships"
_KIND = "application/vnd.openxmlformats-officedocument.spreadsheetml"
WORKBOOK = {
    "[Content_Types].xml": f'<Types xmlns="{_FORMATS}/package/2006/content-types">'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_KIND}.sheet.main+xml"/>'
    f'<Override PartName="/xl/strings.xml" ContentType="{_KIND}.sharedStrings+xml"/></Types>',
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_FORMATS}/package/2006/relationships">'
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
