"""Read one field of the JSON that a generator wrote, for a template or a condition."""

import json
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from judges.checks.formats import strip_code_fence
from judges.checks.json_data import WrittenFloat
from judges.text.surrogates import replace_surrogates


def field_text(output: str, path: Sequence[str]) -> str:
    """Return a field for a template: a string or a number as written, and the rest as JSON.

    Null is the empty text.
    """
    value = _read(output, path)
    if isinstance(value, WrittenFloat):
        return value.written
    is_text = isinstance(value, str | None)
    text = value if is_text else json.dumps(value, ensure_ascii=False)
    return replace_surrogates(text or "")


def field_value(output: str, path: Sequence[str]) -> str | Decimal | None:
    """Return a field for a condition, or None if it is missing, null, a list or an object."""
    value = _read(output, path)
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int | float):
        return _exact_number(value)
    return value.strip() if isinstance(value, str) else None


def _exact_number(value: float) -> Decimal | None:
    """Return the number with all its digits, or None for NaN or an exponent out of range."""
    with suppress(ArithmeticError):
        number = Decimal(repr(value))
        return None if number.is_nan() else number
    return None


def _read(output: str, path: Sequence[str]) -> Any:
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        value = json.loads(strip_code_fence(output), parse_float=WrittenFloat)
        for step in path:
            value = value[int(step) if isinstance(value, list) else step]
        return value
    return None
