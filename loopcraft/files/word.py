"""Convert a Word file to Markdown, by way of HTML. It runs in the converter's child process."""

import re
from io import BytesIO
from zipfile import BadZipFile, ZipFile

import mammoth
from lxml import etree

from loopcraft.errors import UsageError
from loopcraft.files.converter import Converted
from loopcraft.files.markup import to_markdown

_STYLES = "p[style-name='Title'] => h1:fresh"
_DAMAGED = "is a damaged Word or ZIP file. Download or export it again."
_TEXT_PART = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
# The elements whose content is lost, and what a note calls them.
_LEFT_OUT = {"oMath": "equations", "altChunk": "embedded documents"}


def convert_docx(content: bytes) -> Converted:
    try:
        archive = ZipFile(BytesIO(content))
    except BadZipFile:
        raise UsageError(_DAMAGED) from None
    if not any(name.startswith("word/") for name in archive.namelist()):
        raise UsageError(
            "is a spreadsheet, a presentation, an OpenDocument file or a ZIP archive. "
            "Save it as PDF, Word (.docx), HTML, CSV or plain text."
        )
    try:
        simplified, left_out = _simplify_parts(archive)
        html = mammoth.convert_to_html(
            simplified,
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=lambda image: [],
        ).value
    except MemoryError:
        raise
    except Exception:
        raise UsageError(_DAMAGED) from None
    if not (text := to_markdown(html)):
        raise UsageError("has no text. If it holds scanned pages, run them through OCR first.")
    if not left_out:
        return Converted(text)
    names = " and ".join(sorted(left_out))
    return Converted(text, f"Its {names} are left out. Save it as PDF if you need them.")


def _simplify_parts(archive: ZipFile) -> tuple[BytesIO, set[str]]:
    """Return a copy of the file's XML that mammoth reads as Word shows it, and what it omits."""
    parser, left_out = etree.XMLParser(resolve_entities=False, huge_tree=True), set()
    with ZipFile(copy := BytesIO(), "w") as target:
        for name in archive.namelist():
            if _TEXT_PART.fullmatch(name):
                root = etree.fromstring(archive.read(name), parser)
                _simplify(root)
                for tag, description in _LEFT_OUT.items():
                    if root.find(f".//{{*}}{tag}") is not None:
                        left_out.add(description)
                target.writestr(name, etree.tostring(root))
            elif name.endswith((".xml", ".rels")):
                target.writestr(name, archive.read(name))
    return copy, left_out


def _simplify(root: etree._Element) -> None:
    w = f"{{{etree.QName(root).namespace}}}"
    # mammoth drops a simple field, such as a cross-reference or a merged name, with its text.
    etree.strip_tags(root, f"{w}fldSimple")
    # It also drops every break but a line break, which joins the words on either side.
    for element in root.iter(f"{w}br", f"{w}cr"):
        element.tag = f"{w}br"
        element.attrib.clear()
    for hidden in root.findall(f".//{w}r/{w}rPr/{w}vanish"):
        if hidden.get(f"{w}val") not in ("0", "false", "off"):
            run = next(hidden.iterancestors(f"{w}r"))
            run.clear()
