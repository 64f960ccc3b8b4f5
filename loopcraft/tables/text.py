"""From a table's bytes to its text."""

import codecs
import json

import chardet

from loopcraft.errors import UsageError
from loopcraft.tables.table import flaw_in, unix_newlines

# What spreadsheets write, by the language of the system.
ENCODINGS = {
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
# A few accents look alike in these and in Windows-1252, which is far more common.
_LOOK_WESTERN, _SURE = ("mac-roman", "cp1250", "cp1254", "cp1257"), 0.25
# Python's codecs for host names, which take quadratic time on a file.
_NOT_FOR_FILES = ("idna", "punycode")


def decoded(content: bytes, name: str, encoding: str) -> tuple[str, str]:
    """The text, and a note if its encoding had to be guessed."""
    note, chosen = "", encoding or json.detect_encoding(content)
    if not encoding and chosen == "utf-8" and _is_legacy(content):
        chosen = _guess(content)
        note = f"It is not UTF-8, and was read as {ENCODINGS[chosen]}. Check its accents."
    try:
        if codecs.lookup(chosen).name in _NOT_FOR_FILES:
            raise LookupError
        text = content.decode(chosen)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UsageError(
            f"{name}, line {line}: this is not {chosen} text. Save it as UTF-8."
        ) from None
    except (LookupError, ValueError):
        raise UsageError(f"There is no encoding “{encoding}”. Try cp1252 or utf-8.") from None
    if flaw := flaw_in(text):
        line = text.count("\n", 0, flaw[0]) + 1
        raise UsageError(f"{name}, line {line}: there is {flaw[1]}, which no table of text has.")
    return _unfenced(unix_newlines(text.lstrip("\ufeff").removesuffix("\x1a"))), note


def _unfenced(text: str) -> str:
    """As copied from a chat. The fence's line stays, so that rows keep their numbers."""
    first, _, rest = text.partition("\n")
    if first.startswith("```") and rest.rstrip().endswith("\n```"):
        return "\n" + rest.rstrip().removesuffix("```")
    return text


def _is_legacy(content: bytes) -> bool:
    """UTF-8 with a broken character in it is not, and a guess would garble all the others."""
    text = content.decode(errors="surrogateescape")
    broken = len(content) - len(text.encode(errors="ignore"))
    whole = len(text) - len(text.encode("ascii", errors="ignore")) - broken
    return broken > whole


def _guess(content: bytes) -> str:
    telling = b"\n".join(line for line in content.splitlines() if not line.isascii())
    found = chardet.detect(
        telling, include_encodings=ENCODINGS, compat_names=False, no_match_encoding="cp1252"
    )
    guess = str(found["encoding"])
    is_doubtful = guess in _LOOK_WESTERN and found["confidence"] < _SURE
    return "cp1252" if is_doubtful or guess not in ENCODINGS else guess
