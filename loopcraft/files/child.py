"""The child process that converts the file on its stdin. `converter.py` starts and watches it."""

import json
import math
import os
import pkgutil
import sys
from contextlib import suppress

from loopcraft.base.textfile import MAX_BYTES
from loopcraft.errors import UsageError
from loopcraft.files.converter import Converted

# Each takes a file's bytes. The message of its UsageError is a sentence without the file's name.
CONVERTERS = {
    "pdf": "loopcraft.files.pdf:convert_pdf",
    "docx": "loopcraft.files.word:convert_docx",
    "html": "loopcraft.files.markup:convert_html",
    "image": "loopcraft.files.pixels:convert_image",
}


def _limit_resources(seconds: float, memory: int) -> None:
    """Set looser limits than the parent's, which hold even if the parent dies."""
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_CPU: 2 * math.ceil(seconds) + 5,
        resource.RLIMIT_DATA: 2 * memory + 2**30,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (limit, limit))


def _convert(kind: str, content: bytes) -> Converted:
    converted: Converted = pkgutil.resolve_name(CONVERTERS[kind])(content)
    if kind != "image" and len(converted.content) > MAX_BYTES:
        raise UsageError(f"holds more than {MAX_BYTES // 1_000_000} MB of text. Split it.")
    return converted


def main() -> None:
    kind, seconds, memory = sys.argv[1:]
    _limit_resources(float(seconds), int(memory))
    # Redirect stdout to stderr, so that nothing a library prints can corrupt the answer.
    with os.fdopen(os.dup(1), "wb") as to_parent:
        os.dup2(2, 1)
        try:
            converted = _convert(kind, sys.stdin.buffer.read())
        except UsageError as error:
            to_parent.write(json.dumps({"problem": str(error)}).encode())
        else:
            header = json.dumps({"note": converted.note, "size": converted.size})
            to_parent.writelines([header.encode(), b"\n", converted.content])


if __name__ == "__main__":
    main()
