"""Convert a PDF to Markdown. It runs in the converter's child process."""

import re
from collections import Counter

from liteparse import LiteParse, ParsedPage, ParseError

from loopcraft.errors import UsageError
from loopcraft.files.converter import Converted
from loopcraft.files.pdf_layout import is_inside, lines_of, separate_blocks, separate_lines, text_of

MAX_PAGES = 1000
_PAGES_NAMED = 8
_USE_OCR = "Run it through OCR (text recognition) first"
# Code, which stays as it is; an emphasised text; an escaped character; or a horizontal rule.
_MARKUP = re.compile(
    r"(?P<code>^```(?s:.*?)^```|`[^`\n]+`)"
    r"|(?<![\w*])(?P<mark>\*{1,3})(?P<emphasised>[^\s*](?:\\.|[^*\\\n])*)(?P=mark)(?![\w*])"
    r"|\\(?P<escaped>[*_\\])"
    r"|^-{3,}$\n*",
    re.MULTILINE,
)


def convert_pdf(content: bytes) -> Converted:
    pages = _parse(content)
    if turned := [(page.page_num, angle) for page in pages if (angle := _text_angle(page))]:
        pages = _parse(content, turned)
    texts = {page.page_num: _page_text(page) for page in pages}
    unread = [page.page_num for page in pages if _is_unreadable(page)]
    if not any(text for number, text in texts.items() if number not in unread):
        if any(texts.values()):
            raise UsageError(f"is a scan, or its fonts do not say what its text is. {_USE_OCR}.")
        raise UsageError(f"has no text: it is probably a scan. {_USE_OCR}.")
    markdown = "\n\n".join(f"[Page {number}]\n\n{text}".strip() for number, text in texts.items())
    return Converted(f"{markdown}\n".encode(errors="replace"), _note_about(unread))


def _parse(content: bytes, turned: list[tuple[int, int]] | None = None) -> list[ParsedPage]:
    # liteparse starts an office program for other formats, so its input must start as a PDF.
    content = content[content.index(b"%PDF-") :]
    parser = LiteParse(
        output_format="markdown",
        ocr_enabled=False,
        image_mode="off",
        extract_links=False,
        # A repeated line may be an invoice's number or a total.
        keep_headers_footers=True,
        include_complexity=True,
        extract_form_fields=True,
        extract_blocks=True,
        page_orientation_corrections=turned,
        max_pages=MAX_PAGES,
        quiet=True,
    )
    try:
        result = parser.parse(content)
    except ParseError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise UsageError("is encrypted. Save a copy without the password.") from None
        raise UsageError("is a damaged PDF. Download or export it again.") from None
    if result.total_pages > MAX_PAGES:
        raise UsageError(f"has {result.total_pages:,} pages; the limit is {MAX_PAGES:,}. Split it.")
    return list(result.pages)


def _text_angle(page: ParsedPage) -> int:
    """Return the multiple of 90 degrees by which most of a page's text is turned."""
    lengths: Counter[int] = Counter()
    for item in page.text_items:
        lengths[round((item.rotation or 0) / 90) % 4 * 90] += len(item.text)
    return max(lengths, key=lengths.__getitem__, default=0)


def _page_text(page: ParsedPage) -> str:
    """Return a page's Markdown, or its plain text if the Markdown leaves any of that out."""
    text = _without_emphasis(page.markdown) if page.text.strip() else ""
    text = _with_page_number(_with_layout_restored(text, page), page)
    if _letters_and_digits(page.text) - _letters_and_digits(text):
        text = page.text
    return f"{text.strip()}\n\n{_form_values(page)}".replace("\0", "").strip()


def _with_layout_restored(markdown: str, page: ParsedPage) -> str:
    """Rewrite each paragraph in which liteparse has run together two blocks, or short lines."""
    for block in page.blocks or ():
        if block.kind != "paragraph" or not (block.text and block.bbox):
            continue
        paragraph = _without_emphasis(block.text)
        lines = lines_of(item for item in page.text_items if is_inside(item, block.bbox))
        # A paragraph that continues in the next column spans both too, but is not read across.
        is_read_across = " ".join(map(text_of, lines)).split() == paragraph.split()
        if is_read_across and (separated := separate_blocks(lines) or separate_lines(lines)):
            markdown = markdown.replace(paragraph, separated, 1)
    return markdown


def _with_page_number(markdown: str, page: ParsedPage) -> str:
    """Restore a first or last line that liteparse has dropped as a page number.

    Otherwise the page would fall back to its plain text, in which columns are interleaved.
    """
    missing = _letters_and_digits(page.text) - _letters_and_digits(markdown)
    if not missing:
        return markdown
    lines = page.text.strip().splitlines()
    first, last = lines[0].strip(), lines[-1].strip()
    if _letters_and_digits(last) == missing:
        return f"{markdown.rstrip()}\n\n{last}"
    if _letters_and_digits(first) == missing:
        return f"{first}\n\n{markdown}"
    return markdown


def _without_emphasis(markdown: str) -> str:
    """Remove the marks that would keep a correct quotation from matching."""

    def plain(match: re.Match[str]) -> str:
        return match["code"] or match["escaped"] or _without_emphasis(match["emphasised"] or "")

    return _MARKUP.sub(plain, markdown)


def _form_values(page: ParsedPage) -> str:
    """Return a list of what was filled into the page's form, which is not part of its text."""
    lines = []
    for field in page.form_fields or ():
        is_a_choice = field.type in ("checkbox", "radio")
        value = (field.checked and field.export_value) if is_a_choice else field.value
        if value:
            lines.append(f"- {field.alternate_name or field.name}: {' '.join(value.split())}")
    return "\n".join(lines)


def _letters_and_digits(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text))


def _is_unreadable(page: ParsedPage) -> bool:
    """Return whether a page shows something, but has no text or only garbled text."""
    stats = page.complexity
    assert stats is not None
    has_pictures = stats.full_page_image or stats.has_substantial_images
    # A scanner may stamp its name or a page number on a page as real text.
    is_a_scan = stats.full_page_image and "scanned" in stats.reasons
    # liteparse also calls a page of source code garbled, but then counts most of it as usable.
    is_garbled = stats.is_garbled and stats.text_length < len("".join(page.text.split())) / 2
    return is_garbled or is_a_scan or (has_pictures and not page.text.strip())


def _note_about(unread: list[int]) -> str:
    if not unread:
        return ""
    numbers = ", ".join(map(str, unread[:_PAGES_NAMED]))
    more = f" and {len(unread) - _PAGES_NAMED} more" if len(unread) > _PAGES_NAMED else ""
    pages = f"Page {numbers} has" if len(unread) == 1 else f"Pages {numbers}{more} have"
    return f"{pages} no readable text, as in a scan. {_USE_OCR} if you need all of it."
