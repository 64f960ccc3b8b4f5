"""Read a whole number, such as a row's or a version's, from a query or a form."""

from django.http import Http404

# Any number with this many digits fits an integer column.
_MAX_DIGITS = 9


def whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= _MAX_DIGITS else None


def whole_number_or_404(text: str) -> int:
    if (number := whole_number(text)) is None:
        raise Http404
    return number
