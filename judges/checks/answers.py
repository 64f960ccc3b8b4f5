"""Decide whether a reply gives an expected answer."""

import ast
import json
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

import regex

from judges.checks.assertions import find_assertion_error, listed_assertions, read_assertion
from judges.checks.formats import strip_code_fence
from judges.text.choices import chosen_letters
from judges.text.normalisation import normalise
from judges.text.numbers.numeral import Kind, Numeral
from judges.text.numbers.reader import find_numerals
from judges.text.numbers.words import with_digits
from judges.text.particles import INSIDE_STEM
from judges.text.phrase_search import PhraseFinder
from judges.text.sentences import split_sentences

# The keys under which public datasets keep an answer and its other spellings.
_ANSWER_KEYS = regex.compile(
    r"(?i)(?:normali[sz]ed_|final_|correct_)?"
    r"(?:answers?|text|value|alias(?:es)?|expected|label|output|content)"
)
_CHOICE = regex.compile(r"\(?([A-Za-z])[).]?")
_PLAIN_NUMBER = regex.compile(r"-?\d++(?:\.\d++)?(?:[eE][-+]?\d{1,3})?")
_OPTION = regex.compile(r"(?s)\(?([A-H])\)\s++(.+)")
_YES_OR_NO = regex.compile(r"(?i)\W*+(?:(?P<yes>yes|true)|no|false)[*_]*+\s*+(?:[.,;:!—–]|\n|\Z)")
_NEGATED = regex.compile(r"(?i)(?:\bnot|n['’]t)\s++(?:(?P<true>true)|false)\b")
_AFTER_NOT = regex.compile(r"(?i)(?<=(?:\bnot|n['’]t) (?:(?:an?|the) )?[*_\"“]{0,2})")
# What joins two numbers into a range or a hedge, as in “5-7” and “5% or 6%”.
_RANGE_LINK = regex.compile(r"(?: ?%)?(?:[-–]| or )")
_PERCENT_SIGNS = ("%", "percent", "per cent", "prozent")
SPREADSHEET_ERROR = regex.compile(r"#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)")
# What a spreadsheet holds in place of an answer: a dash, or a formula's error.
_PLACEHOLDER = regex.compile(rf"[-–—]|{SPREADSHEET_ERROR.pattern}")
_CLOCK_TIME = regex.compile(r"(?i)(\d\d?)(?:[:.h](\d\d)(?::00)?)?+(?![:\d])\s?(?:([ap])\.?m\b\.?)?")
# A worked solution that ends with its result, as in GSM8K.
_RESULT_LINE = regex.compile(r"\n#### (.+)\Z")
_MAX_PARSED_LENGTH = 100_000
# A longer answer is one way to put it, which a right reply need not repeat word for word.
_MAX_ANSWER_WORDS = 20


def gives_answer(reply: str, expected: str) -> bool:
    if assertion := read_assertion(expected):
        return assertion(reply)
    value = _parse_expected(expected)
    if cells := listed_assertions(value):
        return all(gives_answer(reply, cell) for cell in cells)
    return _Reply(reply).gives(value)


def why_unscorable(expected: str) -> str | None:
    """Return why no reply can be scored against this expected answer, or None if one can."""
    value = _parse_expected(expected)
    if cells := listed_assertions(value):
        return next(filter(None, (find_assertion_error(c, is_listed=True) for c in cells)), None)
    if (problem := find_assertion_error(expected)) or read_assertion(expected):
        return problem
    lengths = [len(text.split()) for text in _answer_texts(value) if text.strip()]
    if not lengths or _PLACEHOLDER.fullmatch(expected):
        return "it holds no answer."
    if min(lengths) > _MAX_ANSWER_WORDS:
        return (
            f"it has more than {_MAX_ANSWER_WORDS} words, and a right reply may word it "
            "differently. Shorten it, or start it with “icontains:” to require those words."
        )
    return None


def _answer_texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), dict):
            pending += _named_answers(item) or item.values()
        elif isinstance(item, list):
            pending += item
        elif item is not None:
            yield str(item)


def _named_answers(expected: dict[Any, Any]) -> list[Any]:
    return [value for key, value in expected.items() if _ANSWER_KEYS.fullmatch(str(key))]


def _parse_expected(expected: str) -> Any:
    result = _RESULT_LINE.search(expected)
    return _parse_structure(result[1] if result else expected)


def _parse_structure(text: str) -> Any:
    """Return the list or object that the text holds as JSON or Python, or else the text."""
    if text.startswith(("[", "{")) and len(text) <= _MAX_PARSED_LENGTH:
        parse = ast.literal_eval if text[1:2] == "'" else json.loads
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(text), list | dict):
                return value
    return text


class _Reply:
    def __init__(self, text: str) -> None:
        self.text = text
        self.finder = PhraseFinder(text)
        self.numerals = find_numerals(text)
        self.structure = _parse_structure(strip_code_fence(text).strip())

    def gives(self, expected: Any) -> bool:
        if isinstance(expected, list):
            if isinstance(self.structure, list) and len(self.structure) > 1:
                return _is_same(expected, self.structure)
            return expected == self.structure or any(map(self.gives, expected))
        if isinstance(expected, dict):
            if isinstance(self.structure, dict) and expected.keys() <= self.structure.keys():
                return _is_same(expected, self.structure)
            if answers := _named_answers(expected):
                return any(map(self.gives, answers))
            return bool(expected) and all(map(self.gives, expected.values()))
        return self._gives_value(_as_text(expected).strip())

    def _gives_value(self, text: str) -> bool:
        """Compare one value: a yes or no, a choice letter, a number or a phrase."""
        if text in ("Y", "N") and (opening := _YES_OR_NO.match(self.text)):
            return (text == "Y") == bool(opening["yes"])
        if choice := _CHOICE.fullmatch(text):
            return chosen_letters(self.text, choice[1].upper()) == {choice[1].upper()}
        if (option := _OPTION.fullmatch(text)) and self.gives(option[1]):
            return True
        if (wanted := _YES_OR_NO.fullmatch(text)) and (opening := _YES_OR_NO.match(self.text)):
            return bool(wanted["yes"]) == bool(opening["yes"])
        if wanted and (negated := _NEGATED.search(self.text)):
            return bool(wanted["yes"]) != bool(negated["true"])
        return self._gives_text(text) or self._gives_number_in_words(text)

    def _gives_text(self, text: str) -> bool:
        numerals = find_numerals(text)
        if [n.kind for n in numerals] == [Kind.TIME] and (time := _CLOCK_TIME.fullmatch(text)):
            starts = (given.start for given in self.numerals if given.kind == Kind.TIME)
            times = filter(None, (_CLOCK_TIME.match(self.text, start) for start in starts))
            return _hour_and_minute(time) in map(_hour_and_minute, times) or self._has_phrase(text)
        if len(numerals) == 1 and numerals[0].kind in (Kind.QUANTITY, Kind.DATE):
            # Words before the number make a name, such as “Apollo 11”, which may match as text.
            is_name = numerals[0].start > 0 and self._has_phrase(text)
            return is_name or self._gives_number(text, numerals[0])
        bare = _without_framing(text)
        if self._has_phrase(text) or self._has_phrase(bare):
            return True
        return not numerals and bare[:1].isupper() and self._has_name(bare)

    def _gives_number_in_words(self, expected: str) -> bool:
        if not (wanted := with_digits(expected)).lstrip("-$€£")[:1].isdecimal():
            return False
        return self._gives_text(wanted) or self._in_digits._gives_text(wanted)

    @cached_property
    def _in_digits(self) -> "_Reply":
        """Return the reply with its number words as digits.

        Where it works with digits, only its last sentence counts: “in two steps” is no answer.
        """
        sentences = [sentence for sentence in split_sentences(self.text) if sentence.strip()]
        return _Reply(with_digits(sentences[-1] if self.numerals and sentences else self.text))

    @cached_property
    def _plain_names(self) -> PhraseFinder:
        return PhraseFinder(_plain_name(self.text))

    def _has_name(self, name: str) -> bool:
        return _affirms(self._plain_names, _plain_name(name))

    def _has_phrase(self, phrase: str) -> bool:
        return _affirms(self.finder, phrase)

    def _gives_number(self, text: str, expected: Numeral) -> bool:
        """Compare the number by value. Any words around it, such as a unit, must be there too."""
        if _PLAIN_NUMBER.fullmatch(text):
            expected.values = (Decimal(text),)
        before = normalise(text[: expected.start]).text.strip()
        after = normalise(text[expected.end :]).text.strip(" .")
        unit = "" if expected.is_money else after
        may_be_a_share = not before and not expected.is_money
        for given in self.numerals:
            if given.start in self._in_ranges:
                continue
            if _has_same_value(expected, given) and self._has_words_around(given, before, unit):
                return True
            if may_be_a_share and self._is_same_share(expected, unit, given):
                return True
        return False

    def _is_same_share(self, expected: Numeral, unit: str, given: Numeral) -> bool:
        """Return whether one number is a fraction, such as 0.5, and the other its percentage."""
        if given.is_money or not given.values:
            return False
        if unit in _PERCENT_SIGNS:
            is_same = _is_percentage_of(expected, given)
            return is_same and not self._has_words_around(given, "", "%")
        is_same = not unit and _is_percentage_of(given, expected)
        return is_same and self._has_words_around(given, "", "%")

    @cached_property
    def _in_ranges(self) -> set[int]:
        """Return the starts of the numbers that are only one end of a range."""
        return {
            numeral.start
            for low, high in pairwise(self.numerals)
            if low.kind == high.kind == Kind.QUANTITY
            and _RANGE_LINK.fullmatch(self.text, low.end, high.start)
            and low.values != high.values
            for numeral in (low, high)
        }

    def _has_words_around(self, numeral: Numeral, before: str, after: str) -> bool:
        margin = 2 * len(before + after) + 20
        left = normalise(self.text[max(numeral.start - margin, 0) : numeral.start]).text
        right = normalise(self.text[numeral.end : numeral.end + margin]).text.lstrip("* -")
        if after in _PERCENT_SIGNS:
            has_unit = right.startswith(_PERCENT_SIGNS)
        else:
            has_unit = right.startswith(after) and not (
                after and INSIDE_STEM.match(right, len(after))
            )
        return has_unit and left.replace(" ", "").rstrip("*").endswith(before.replace(" ", ""))


def _affirms(finder: PhraseFinder, phrase: str) -> bool:
    """Return whether the text has the phrase other than straight after “not”."""
    spans = finder.find(phrase, INSIDE_STEM)
    return any(not _AFTER_NOT.match(finder.text, start) for start, _ in spans)


def _without_framing(phrase: str) -> str:
    """Remove quotes, an article and a full stop, so that “The Nile.” is found in “Nile river”."""
    unquoted = regex.sub(r'\A["“](.+)["”]\Z', r"\1", phrase)
    bare = regex.sub(r"\A(?:(?i:the)|an?)\s+|(?<=\w\w)[.!]\Z", "", unquoted)
    return bare if len(bare) > 3 else unquoted


def _plain_name(text: str) -> str:
    """Remove what varies in writing a name: accents, hyphens and the spaces between initials."""
    letters = regex.sub(r"(?<=\p{Latin})\p{Mn}+", "", unicodedata.normalize("NFD", text))
    return regex.sub(r"(?<=\p{L})-(?=\p{L})|(?<=\b\p{Lu})\. ?", " ", letters).strip()


def _hour_and_minute(time: regex.Match[str]) -> tuple[int, int]:
    hour, half = int(time[1]), (time[3] or "").lower()
    return (hour % 12 + (12 if half == "p" else 0) if half else hour), int(time[2] or 0)


def _has_same_value(expected: Numeral, given: Numeral) -> bool:
    if expected.kind == Kind.DATE:
        return any(
            day.agrees_with(other) and (other.year or not day.year)
            for day in expected.days
            for other in given.days
        )
    if given.kind == Kind.DATE:
        return any(day.year in expected.values or day.day in expected.values for day in given.days)
    if given.kind == Kind.QUANTITY and given.written == expected.written:
        return True
    return bool(given.values) and set(given.values) <= set(expected.values)


def _is_percentage_of(percentage: Numeral, fraction: Numeral) -> bool:
    # Only a proper fraction counts, so that “100% sure” does not give the answer 1.
    fractions = [value for value in fraction.values if -1 < value < 1]
    return any(value * 100 in percentage.values for value in fractions)


def _is_same(expected: Any, given: Any) -> bool:
    """Compare two structures. The reply's objects may have more keys."""
    if isinstance(expected, dict) and isinstance(given, dict):
        return all(key in given and _is_same(value, given[key]) for key, value in expected.items())
    if isinstance(expected, list) and isinstance(given, list):
        return len(expected) == len(given) and all(map(_is_same, expected, given))
    return _Reply(_as_text(given)).gives(expected)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
