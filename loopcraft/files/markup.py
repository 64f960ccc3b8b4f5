"""Convert HTML to Markdown. It runs in the converter's child process."""

import codecs
import re
from contextlib import suppress
from typing import Any

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from loopcraft.base.textfile import Decoded, decode
from loopcraft.errors import UsageError
from loopcraft.files.converter import Converted

# Attributes that are read as whole numbers. Any other value is ignored.
_NUMERIC_ATTRIBUTES = ("start", "colspan", "rowspan")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,9}")
_NOT_SHOWN = (
    "title, script, style, template, noscript, svg, iframe, [hidden], "
    '[style*="display:none" i], [style*="display: none" i], '
    "select:has([selected]) option:not([selected])"
)
# Marks for emphasis and links would keep a correct quotation from matching.
_PLAIN_TAGS = ["a", "b", "strong", "i", "em", "img", "video"]
# Pages that declare one of these are often in another encoding, so theirs is detected.
_DEFAULT_ENCODINGS = ("ascii", "iso8859-1", "utf-8", "utf-16")


class _Markdown(MarkdownConverter):
    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        cell: str = super().convert_td(el, text.replace("|", r"\|"), parent_tags)  # type: ignore[misc]
        return cell

    convert_th = convert_td

    def convert_input(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Show what was filled into a form."""
        kind = str(el.get("type", "text")).lower()
        if kind in ("checkbox", "radio"):
            return "[x]" if el.has_attr("checked") else "[ ]"
        return "" if kind in ("hidden", "password") else str(el.get("value", ""))


def convert_html(content: bytes) -> Converted:
    try:
        decoded = _decode_page(content)
    except UsageError:
        raise UsageError("is damaged, or is not HTML. Save it again, as UTF-8.") from None
    if not (text := to_markdown(decoded.text)):
        raise UsageError("has no text. If a script builds the page, print it to PDF instead.")
    return Converted(text, decoded.note)


def _decode_page(content: bytes) -> Decoded:
    """Decode a page that is not in Unicode by the encoding that it declares, if any."""
    detected = decode(content, "It")
    if detected.note and (
        declared := EncodingDetector.find_declared_encoding(content, is_html=True)
    ):
        with suppress(LookupError, ValueError, UsageError):
            if codecs.lookup(declared).name not in _DEFAULT_ENCODINGS:
                return decode(content, "It", declared)
    return detected


def to_markdown(html: str) -> bytes:
    """Return the text that a page shows, in UTF-8, or nothing if it has no words."""
    # A soft hyphen is invisible, and would divide its word.
    soup = BeautifulSoup(html.replace("\0", "").replace("\xad", ""), "lxml")
    for element in soup.select(_NOT_SHOWN):
        element.extract()
    for name in _NUMERIC_ATTRIBUTES:
        for element in soup.select(f"[{name}]"):
            if not _WHOLE_NUMBER.fullmatch(str(element[name])):
                del element[name]
    for table in soup.select("table:has(table, h1, h2), table[role=presentation]"):
        _remove_layout(table)
    for cell in soup.select("td[rowspan], th[rowspan]"):
        _repeat_down(soup, cell)
    converter = _Markdown(
        strip=_PLAIN_TAGS,
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        # Without these, 10<sup>3</sup> would read as 103.
        sup_symbol="^",
    )
    try:
        text = re.sub(r"\n\s*\n", "\n\n", converter.convert_soup(soup)).strip()
    except RecursionError:
        raise UsageError("has elements that are nested too deeply. Print it to PDF.") from None
    return f"{text}\n".encode(errors="replace") if any(map(str.isalnum, text)) else b""


def _remove_layout(table: Tag) -> None:
    """Turn a table that only arranges a page, as in an email, into plain blocks."""
    parts = table.find_all(("thead", "tbody", "tfoot", "tr", "td", "th"))
    for part in [*(part for part in parts if part.find_parent("table") is table), table]:
        part.name = "div"


def _repeat_down(soup: BeautifulSoup, cell: Tag) -> None:
    """Copy a cell into the rows that it spans, so that their other cells keep their columns."""
    row = cell.find_parent("tr")
    if row is None:
        return
    column = sum(_span(before, "colspan") for before in cell.find_previous_siblings(("td", "th")))
    for below in row.find_next_siblings("tr")[: _span(cell, "rowspan") - 1]:
        copy = soup.new_tag("td", colspan=str(_span(cell, "colspan")), string=cell.get_text(" "))
        position = 0
        for other in below.find_all(("td", "th"), recursive=False):
            if position >= column:
                other.insert_before(copy)
                break
            position += _span(other, "colspan")
        else:
            below.append(copy)


def _span(cell: Tag, attribute: str) -> int:
    return max(int(str(cell.get(attribute, "1"))), 1)
