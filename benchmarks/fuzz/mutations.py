"""Mutate valid samples. `size` is the approximate length of a repeated fragment."""

import json
import re
import struct
from collections.abc import Sequence
from io import BytesIO
from random import Random
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

FRAGMENTS = (
    *"{}[]()<>\"'`,;:|\\/*#%.-=09ae \t\r\n\0“é٣²\xa0\ufeff\u2028\ud83d\udc00\U0001f600",
    *("\u0301\u0316", "\ufdfa", "\\u0000", "\\ud83d", "\\u", "_x0000_", "_xD83D_", "&#0;"),
    *("1e999999999", "-1e-999", "9" * 5000, "1048576", "XFD", "NaN", "null", "true"),
    *("{{", "}}", '{"a":', "[{", '""', '/*"*/', '//"\n', "```", "<think>", "</think>", "not "),
)
VALUES: tuple[Any, ...] = (
    *(None, True, 0, -1, 0.5, 10**30, 1e308, -1e308, float("nan"), float("inf")),
    *("", "1e999999999", "\ud83d", "\0", [], [[]], [None], {}, {"": {}}),
)
ENCODINGS = ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "cp932", "utf-7")


def mutate(text: str, random: Random, size: int) -> str:
    for _ in range(random.choice((1, 1, 2, 4))):
        start = random.randrange(len(text) + 1)
        if random.random() < 0.5 and (delimiter := re.compile("[\"'>:,=]").search(text, start)):
            start = delimiter.end()
        end = start + random.choice((0, 0, 1, 2, 5, random.randrange(60)))
        piece = random.choice(
            (
                "",
                text[start:end],
                *random.choices(FRAGMENTS, k=2),
                "".join(random.sample(FRAGMENTS, 2)),
            )
        )
        times = random.choice((1, 1, 1, 1, 2, 50, size // max(len(piece), 1)))
        text = text[:start] + piece * times + text[end:] * (random.random() < 0.95)
    return text


def mutate_one_of(samples: Sequence[str], random: Random, size: int) -> str:
    """Mutate one of the samples. The result is valid Unicode, as any stored text is."""
    return mutate(random.choice(samples), random, size).encode(errors="replace").decode()


def mutate_value(value: Any, random: Random, size: int) -> Any:
    """Return a copy of a JSON value in which one part is changed, repeated or left out."""
    if isinstance(value, str) and random.random() < 0.7:
        return mutate(value, random, size)
    if not isinstance(value, dict | list) or not value or random.random() < 0.1:
        return random.choice(VALUES)
    changed = value.copy()
    key: Any = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del changed[key]
    elif isinstance(changed, list) and random.random() < 0.2:
        changed += [value[key]] * (size // len(json.dumps(value[key])))
    else:
        changed[key] = mutate_value(value[key], random, size)
    return changed


def mutate_json(value: Any, random: Random, size: int) -> str:
    """Return JSON in which a value is mutated, or sometimes the syntax."""
    if random.random() < 0.3:
        return mutate_one_of([json.dumps(value)], random, size)
    return json.dumps(mutate_value(value, random, size))


def corrupt_bytes(content: bytes, random: Random) -> bytes:
    at = random.randrange(len(content) + 1)
    extreme = struct.pack("<I", random.choice((0, 1, 2**31, 2**32 - 1)))
    piece = random.choice((random.randbytes(1), random.randbytes(8), extreme))
    return content[:at] + piece + content[at + len(piece) :]


def encoded(text: str, random: Random) -> bytes:
    if random.random() < 0.7:
        return text.encode(errors="surrogatepass")
    content = text.encode(random.choice(ENCODINGS), "replace")
    return corrupt_bytes(content, random) if random.random() < 0.3 else content


def zipped(parts: dict[str, str]) -> bytes:
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in parts.items():
            with archive.open(name, "w") as part:
                part.write(text.encode(errors="surrogatepass"))
    return file.getvalue()
