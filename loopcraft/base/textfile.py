"""Read text files. This is the one place where a user's bytes become text."""

import codecs
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from loopcraft.errors import UsageError

MAX_BYTES = 2_000_000

# The encodings that editors and spreadsheets write, depending on the system's language.
LEGACY_ENCODINGS = {
    "cp1252": "Western (Windows-1252)",
    "mac-roman": "Western (Mac)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese (GB 18030)",
    "big5hkscs": "Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
}
_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
# These have no byte-order mark, and chardet recognises them by their NULs.
_UNMARKED_WIDE_ENCODINGS = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# Python's codecs for host names take quadratic time on a file.
_HOST_NAME_CODECS = ("idna", "punycode")

# Formats that are not plain text, as messages call them.
PDF = "a PDF"
ZIP = "a Word, Excel or ZIP file"
OLD_OFFICE = "an Office file in the format from before 2007"
PNG, JPEG, WEBP = "a PNG image", "a JPEG image", "a WebP image"
IMAGES = {
    PNG: rb"\x89PNG",
    JPEG: rb"\xff\xd8\xff",
    WEBP: rb"RIFF....WEBP",
    "a GIF image": rb"GIF8[79]a",
    "a TIFF image": rb"II\*\0|MM\0\*",
    "a BMP image": rb"BM....\0\0\0\0",
    "a HEIC or AVIF image": rb"\0...ftyp(?:hei|mif|avi)",
}
_SIGNATURES = {
    PDF: rb"%PDF-",
    ZIP: rb"PK\x03\x04",
    OLD_OFFICE: rb"\xd0\xcf\x11\xe0",
    "a compressed file": rb"\x1f\x8b",
    "a Parquet file": rb"PAR1\x15",
    "rich text": rb"\{\\rtf",
    **IMAGES,
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decoded:
    text: str
    # A sentence for the user if the encoding was guessed, otherwise empty.
    note: str


def decode(content: bytes, name: str, encoding: str = "") -> Decoded:
    """Decode a file in the given encoding, or else in the one that chardet detects."""
    chosen = encoding or _detect_encoding(content)
    try:
        if codecs.lookup(chosen).name in _HOST_NAME_CODECS:
            raise LookupError
        text = content.decode(chosen)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UsageError(
            f"{name}, line {line}: this is not {chosen} text. Save it as UTF-8."
        ) from None
    except (LookupError, ValueError):
        raise UsageError(f"There is no encoding “{encoding}”. Try cp1252 or utf-8.") from None
    if encoding or chosen not in LEGACY_ENCODINGS or text.isascii():
        return Decoded(text, note="")
    guess = LEGACY_ENCODINGS[chosen]
    advice = "Check its accents and currency signs. If any is wrong, save it as UTF-8."
    return Decoded(text, f"It is not UTF-8, and was read as {guess}. {advice}")


def _detect_encoding(content: bytes) -> str:
    import chardet

    detected = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=(*_UNICODE_ENCODINGS, *_UNMARKED_WIDE_ENCODINGS, *LEGACY_ENCODINGS),
        compat_names=False,
    ).get("encoding")
    if detected in _UNMARKED_WIDE_ENCODINGS and _is_utf_8_with_stray_nuls(content):
        return "utf-8"
    # chardet names no encoding for text with many control characters, such as a coloured log.
    return detected or "utf-8"


def _is_utf_8_with_stray_nuls(content: bytes) -> bool:
    """In a short file, one NUL is enough for chardet to answer UTF-16."""
    rest = content.replace(b"\0", b"").decode(errors="surrogateescape")
    return content.count(0) < len(content) / 4 and "".join(rest.split()).isprintable()


def binary_format(content: bytes) -> str | None:
    """Return the format that a file's first bytes show, unless it may be plain text."""
    matches = (kind for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL))
    return next(matches, None)


def decode_text_file(content: bytes, name: str) -> Decoded:
    """Decode a plain text file. Refuse one that is too large or not text."""
    if kind := binary_format(content):
        raise UsageError(f"{name} is {kind}. Save it as plain text or Markdown.")
    check_size(content, name)
    return decode(content, name)


def text_from(content: bytes, name: str) -> str:
    """Return a text file's content, and log a warning if its encoding was guessed."""
    decoded = decode_text_file(content, name)
    if decoded.note:
        logger.warning("%s: %s", name, decoded.note)
    return decoded.text


def read_text(path: Path) -> str:
    return text_from(read_bytes(path, MAX_BYTES), str(path))


def read_bytes(path: Path, limit: int) -> bytes:
    """Read at most `limit` + 1 bytes, so that the caller can tell when the file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        raise UsageError(f"{str(path)!r} is not a valid file name.") from None


def check_size(content: bytes, name: str) -> None:
    if len(content) > MAX_BYTES:
        raise UsageError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB.")


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
