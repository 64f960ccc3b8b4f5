"""Read digits and their separators: 1,250.5, 1.250,5, 12 400, 12'400 and 1,25,000."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

import regex

from judges.text.languages import LanguageGuess
from judges.text.numbers.locale_data import LANGUAGE_CODES, uses_decimal_comma

_GROUPED = r"""(?!0) \d{1,3} (?: (?P<mark> [,.] ) \d{3} (?: (?P=mark) \d{3} )*+
                               | (?: ,\d\d (?=,) )++ (?P<mark> , ) \d{3} )"""
_WELL_FORMED = regex.compile(
    rf"""(?P<whole> \d*+ ) (?: [.,] (?P<part> \d++ ) )?
    | (?P<whole> {_GROUPED} ) (?: (?!(?P=mark)) [.,] (?P<part> \d++ ) )?""",
    regex.VERBOSE,
)
_AMBIGUOUS = regex.compile(r"(?!0)\d{1,3}[.,]\d{3}")
# A number whose decimal mark is beyond doubt.
_CLEAR_DECIMAL = regex.compile(r"(?<![\w.,\[])\d++(?:[.,]\d{3})*([.,])\d\d?(?![.,]?\d|[.,]\S)")
_LIST_WITHOUT_SPACES = regex.compile(r"\[[-+\d.,eE]++\]")
# A comma with no space beside it, next to something other than a digit, separates fields.
_AFTER_FIELD = regex.compile(r"(?<=[\p{Latin}\p{Cyrillic}\p{Greek}\"\]}],-?)")
_BEFORE_FIELD = regex.compile(r",(?:[\p{Latin}\p{Cyrillic}\p{Greek}\[{]|\"\w)")


class DigitReader:
    """Reads runs of digits by the conventions of the text that they are in."""

    def __init__(self, text: str, language: LanguageGuess) -> None:
        self.text, self.language = text, language

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Return the decimal marks that the text's language and its other numbers point to."""
        seen = set(_CLEAR_DECIMAL.findall(self.text))
        if not uses_decimal_comma(self.language.among(LANGUAGE_CODES)):
            return {","} if seen == {","} and not self.language.is_likely else {"."}
        return seen | {","} if self.language.is_likely else seen or {".", ","}

    @cached_property
    def _commas_in_lists(self) -> set[int]:
        return {
            position
            for match in _LIST_WITHOUT_SPACES.finditer(self.text)
            for position in range(*match.span())
            if self.text[position] == ","
        }

    def split(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Yield the span of each number in a run, which may be a JSON list or part of a CSV row."""
        run = self.text[start:end]
        is_list = (
            "," in run
            and "," in _without_spacing(run)
            and (
                start + run.index(",") in self._commas_in_lists
                or _AFTER_FIELD.match(self.text, start)
                or _BEFORE_FIELD.match(self.text, end)
                or not _WELL_FORMED.fullmatch(_without_spacing(run))
            )
        )
        for field in run.split(",") if is_list else [run]:
            yield start, start + len(field)
            start += len(field) + 1

    def values(self, run: str, *, currency_before: bool, groups_with_point: bool) -> list[Decimal]:
        """Return what the digits can be worth, or nothing if they are no number, such as 2.4.1."""
        if run.isdecimal():
            return [Decimal(run)]
        if _AMBIGUOUS.fullmatch(run):
            return self._resolve(run, currency_before, groups_with_point)
        if not (match := _WELL_FORMED.fullmatch(_without_spacing(run))):
            return []
        whole = match["whole"].replace(",", "").replace(".", "")
        return [Decimal(f"{whole or 0}.{match['part'] or ''}")]

    def _resolve(self, run: str, currency_before: bool, groups_with_point: bool) -> list[Decimal]:
        """Decide whether a single mark before three digits is a decimal mark."""
        mark = run[-4]
        grouped, decimal = Decimal(run.replace(mark, "")), Decimal(run.replace(",", "."))
        # Prices rarely have three decimals, and “$1,250” and “1.250 €” follow their own custom.
        is_grouped_price = currency_before if mark == "," else groups_with_point
        if is_grouped_price or mark not in self.decimal_marks:
            return [grouped]
        if len(self.decimal_marks) > 1:
            return [grouped] if mark == "," and not self.language.is_likely else [decimal, grouped]
        return [decimal, grouped] if currency_before or groups_with_point else [decimal]


def _without_spacing(run: str) -> str:
    return regex.sub(r"\\,|\{,\}|[^\d.,]", "", run)
