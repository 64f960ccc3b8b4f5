from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import psutil
import pytest

from loopcraft.errors import UsageError
from loopcraft.files import converter
from loopcraft.files.documents import extract_text, read_document
from loopcraft.files.file import File

SAMPLES = Path(__file__).with_name("samples")


def sample(name):
    return (SAMPLES / name).read_bytes()


def zipped(parts):
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize("name", ["handbook.pdf", "handbook.docx", "handbook.html"])
def test_a_document_keeps_its_headings_tables_and_words(name):
    lines = read_document(SAMPLES / name).splitlines()
    assert [line for line in lines if line.startswith("#")] == [
        *("# Staff handbook", "## Annual leave", "## Expenses", "## 東京の事務所")
    ]
    assert {
        "Leave grows with each year of service, and must be booked two weeks ahead.",
        "| Years of service | Days | Bonus |",
        "| 3 to 9 | 28 | €1,250.50 |",
        "- Hotels up to €140 a night",
        "有給休暇は入社から六か月後に十日付与されます。",
    } <= set(lines)
    assert "people_team@example.com" in " ".join(lines) and "tracking" not in " ".join(lines)


def test_a_pdf_has_page_numbers_unruled_tables_and_columns_in_reading_order():
    before, first, second = read_document(SAMPLES / "invoice.pdf").split("[Page ")
    assert (before, first[:3], second[:3]) == ("", "1]\n", "2]\n")
    assert "| Discount | 1 | -20.00 | -20.00 |" in first and "| Total | £699.00 |" in first
    assert "until they are paid for in full" in second
    assert second.index("2*3 is 6") < second.index("Right one")


def test_blocks_that_stand_side_by_side_are_not_run_together():
    lines = read_document(SAMPLES / "invoice.pdf").splitlines()
    assert "| 12 Quay Road | Date: 3 March 2026 |" in lines
    assert "| Bristol BS1 4DJ | Due: 2 April 2026 |" in lines


def pdf_of(texts):
    """Return a PDF with one page, which has each text at its position from the bottom left."""
    drawing = "".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n" for x, y, text in texts)
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(drawing)}>>stream\n{drawing}endstream",
    ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def test_a_page_number_does_not_interleave_the_columns_above_it():
    left = [f"the left column goes on and on with its line {n} and" for n in range(40)]
    right = [f"the right column goes on and on with its line {n} and" for n in range(40)]
    texts = [(60, 700 - 12 * n, line) for n, line in enumerate(left)]
    texts += [(330, 700 - 12 * n, line) for n, line in enumerate(right)]
    text = extract_text(File("paper.pdf", pdf_of([*texts, (303, 90, "7")]))).text
    assert text.split() == " ".join(["[Page 1]", *left, *right, "7"]).split()


def test_short_lines_keep_their_breaks_and_wrapped_prose_is_joined():
    def text_of(lines):
        texts = [(60, 700 - 12 * n, line) for n, line in enumerate(lines)]
        return extract_text(File("order.pdf", pdf_of(texts))).text

    order = ["Date: 14 May 2026", "12 x Oak board at 21.50 each = 258.00", "Post 12.00", "Sum 270"]
    prose = [f"the terms go on and on with their line {n} and" for n in range(4)]
    assert "\n".join(order) in text_of(order)
    assert " ".join(prose) in text_of(prose)


def test_a_word_file_reads_as_word_shows_it():
    body = """<w:p><w:r><w:t xml:space="preserve">See clause </w:t></w:r>
    <w:fldSimple w:instr="REF a"><w:r><w:t>4.2</w:t></w:r></w:fldSimple>
    <w:r><w:rPr><w:vanish/></w:rPr><w:t>A hidden note</w:t></w:r>
    <w:r><w:br w:type="page"/><w:t>Re</w:t><w:softHyphen/><w:t>funds</w:t></w:r><m:oMath/></w:p>
    <w:p><w:sdt><w:sdtPr><x:checkbox><x:checked x:val="1"/></x:checkbox></w:sdtPr><w:sdtContent>
    <w:r><w:t>☒</w:t></w:r></w:sdtContent></w:sdt><w:r><w:t> Agreed</w:t></w:r></w:p>"""
    document = f"""<w:document xmlns:x="http://schemas.microsoft.com/office/word/2010/wordml"
    xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math">
    <w:body>{body}</w:body></w:document>"""
    extracted = extract_text(File("terms.docx", zipped({"word/document.xml": document})))
    assert extracted.text.splitlines() == ["See clause 4.2  ", "Refunds", "", "[x] Agreed"]
    assert extracted.note.startswith("Its equations are left out")


def test_a_saved_form_keeps_its_answers_in_the_encoding_that_it_declares():
    html = """<meta charset=iso-8859-2><p>Proszę <input value="Śląsk"> <input type=radio> tak
    <input type=hidden value=token><select><option>A<option selected>B</select>"""
    extracted = extract_text(File("form.html", html.encode("iso-8859-2")))
    assert (" ".join(extracted.text.split()), extracted.note) == ("Proszę Śląsk [ ] tak B", "")


def test_a_filled_form_has_its_values_whatever_the_file_is_called():
    text = extract_text(File("download", sample("form.pdf"))).text
    assert "- n: Ada Lovelace\n- a: 812.40" in text


def test_a_turned_page_is_read_and_a_scanned_page_is_named():
    extracted = extract_text(File("awkward.pdf", b"\r\n" + sample("awkward.pdf")))
    assert "# Staff handbook" in extracted.text and "| 3 to 9 | 28 |" in extracted.text
    assert extracted.note.startswith("Page 2 has no readable text")


def test_html_as_people_write_it():
    html = """<meta charset=windows-1252><table role=presentation><tr><td><h2>Café prices</h2>
    <p style="display: none">Preview<p>10<sup>3</sup> <a href="/x">cups</a>
    <table><tr><td>Region<td>Plan<tr><td rowspan=2>EU<td>Basic | Lite<tr><td>Pro</table></table>"""
    assert extract_text(File("MAIL.HTM", html.encode("cp1252"))).text.splitlines() == [
        *("## Café prices", "", "10^3^ cups", ""),
        *("| Region | Plan |", "| --- | --- |", r"| EU | Basic \| Lite |", "| EU | Pro |"),
    ]
    assert extract_text(File("page.txt", b"<h1>Source</h1>")).text == "<h1>Source</h1>"


REFUSED = {
    "scan.pdf": (lambda: sample("scan.pdf"), "has no text: it is probably a scan"),
    "locked.pdf": (lambda: sample("encrypted.pdf"), "is encrypted"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16"), "encrypted"),
    "cut.pdf": (lambda: sample("handbook.pdf")[:20_000], "is a damaged PDF"),
    "cut.docx": (lambda: sample("handbook.docx")[:3000], "is a damaged Word"),
    "broken.docx": (lambda: zipped({"word/document.xml": "<w:"}), "is a damaged Word"),
    "login.pdf": (lambda: b"<html>Please sign in</html>", "is not what its name says"),
    "empty.pdf": (lambda: b"", "is empty"),
    "old.doc": (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1", "from before 2007"),
    "sheet.xlsx": (lambda: zipped({"xl/workbook.xml": ""}), "is a spreadsheet"),
    "photo.png": (lambda: b"\x89PNG\r\n\x1a\n\xff", "is a PNG image.*type: image"),
    "app.html": (lambda: b"<div id=root></div><script>go()</script>", "has no text"),
    "unclosed.html": (lambda: b"<font>a" * 1000, "nested too deeply"),
    "large.pdf": (lambda: b"%PDF-" + bytes(20_000_000), "is larger than 20 MB"),
    "long.html": (lambda: b"<pre>" + b"a" * 2_000_001, "more than 2 MB of text"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(name):
    content, words = REFUSED[name]
    with pytest.raises(UsageError, match=f"^“{name}” .*{words}"):
        extract_text(File(name, content()))


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [("MAX_SECONDS", 0.3, "more than 0.3 seconds"), ("MAX_MEMORY_BYTES", 90_000_000, "90 MB")],
)
def test_extraction_is_stopped_at_its_limits(monkeypatch, limit, value, words):
    monkeypatch.setattr(converter, limit, value)
    bomb = zipped({"word/document.xml": "<a>" + "<b/>" * 4_000_000 + "</a>"})
    before = set(psutil.Process().children())
    with pytest.raises(UsageError, match=words):
        extract_text(File("bomb.docx", bomb))
    assert set(psutil.Process().children()) <= before
