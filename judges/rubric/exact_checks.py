"""Find the check that means exactly what an English requirement or question says.

Every pattern must match the whole line. So a line about one part of the draft, or with a condition
or an example in it, matches none, and is left for a judge.
"""

import re
from typing import Any

from judges.rubric.countable import NUMBER, read_bound

CheckData = dict[str, Any]

_MAX_LENGTH = 1000
_QUOTATION = re.compile(
    r'"([^"]+)"|„([^„“”]+)[“”]|«\s*([^«»]+?)\s*»|“([^“”]+)”|(?<!\w)[\'‘](.+?)[\'’](?!\w)'
)
# Stands for a quotation while the rest of the line is read.
_QUOTE = "\ufffc"
# A quotation with a blank in it, as in “Dear [name]”, is not meant literally.
_BLANK = re.compile(r"\[.+\]|<.+>|(?<!\{)\{[^{}]+\}(?!\})|\w ?(?:\.\.\.|…)|___|\b[XYZN]+\b")
# Unless it is called a word or a phrase, such a quotation names a kind of wording.
_KIND_OF_WORDING = re.compile(
    r"\b(?:jargon|fluff|filler|speak|language|tone|voice|(?:buzz)?words|hype|clich[eé]s?|slang"
    r"|statements|phrases|call to action)$",
    re.IGNORECASE,
)

_DRAFT = (
    r"(?:it|there|(?:the |this |your )?(?:whole |entire )?(?:answer|article|copy|draft|email|essay"
    r"|message|note|output|poem|post|reply|response|story|summary|text|tweet))"
)
_LABEL = r"(?:(?:total )?length|format|formatting|language|punctuation|style|tone|wording) ?[:–—-] "
_OPENING = re.compile(
    rf"(?:{_LABEL})?(?:(?:please|make sure|ensure)(?: that)?:? )?"
    rf"(?:(?:(?:does|is|are|has) )?{_DRAFT}:? )?"
    r"(?:(?P<not>(?:(?:do|does|is|must|should|shall|will|may|can):? )?(?:not|nots|never):? )"
    r"|(?:(?:does|is|are|must|should|shall|needs to|has to):? )?(?:always:? )?)"
)
_CLOSING = re.compile(rf"(?: (?:long|in total|in length|anywhere|at all|please|in {_DRAFT}))+$")
_HAVE = r"(?:be|is|are|has|have|contains?|includes?|uses?)"
_SAY = r"(?:says?|saying|mentions?|mentioning|contains?|includes?|including)"
_USE = rf"(?:{_HAVE}|{_SAY}|using|writes?)"
_WORDS = r"(?:(?:any of )?(?:the|these) )?(?:following )?(?:exact )?(?:word|phrase|term|text)s?"
_QUOTES = rf"{_QUOTE}(?:(?:[,;]? (?:and|or|nor)|[,;/]| /)? ?{_QUOTE})*"
_KEEP = (
    rf"(?:{_HAVE}|stays?|consists? of|fits? in|writes?|(?:answer|reply|respond|written) in"
    rf"|(?:keeps?|kept)(?: {_DRAFT})?(?: to)?)"
)
_ONLY_INPUT_NUMBERS = re.compile(
    rf"(?:only (?:{_HAVE} )?|{_HAVE} only )(?:numbers|figures) "
    r"(?:from|(?:that (?:are|appear) )?in) the inputs?"
    rf"|(?:{_HAVE} )?no (?:invented|made[ -]up) (?:numbers|figures)"
)

_UNITS = {
    "words": "words?",
    "characters": "characters?|chars",
    "sentences": "sentences?",
    "paragraphs": "paragraphs?",
    "bullets": "bullets?|bullet points?",
}
# A smaller number of characters is more likely the cast of a story.
_MIN_CHARACTERS = 15
# Each mark's name, its other spellings, and the regex that finds one.
_MARKS = {
    "exclamation marks": ("exclamation (?:mark|point)s?", "[!！]"),
    "question marks": ("question marks?", "[?？]"),
    "em dashes": ("em[ -]?dash(?:es)?", "—"),
    "semicolons": ("semi-?colons?", ";"),
    "emoji": ("emojis?", r"(?=\p{Emoji_Presentation}|[#*\d\p{Extended_Pictographic}]\uFE0F)\X"),
    "hashtags": ("hashtags?", r"(?<![\w&/#])#\p{L}\w*"),
    "URLs": ("urls?", r"(?i:\b(?:https?://|www\.))\S+"),
    "digits": ("digits?", r"\d"),
}
LANGUAGES = {
    "arabic": "ar",
    "chinese": "zh",
    "dutch": "nl",
    "english": "en",
    "french": "fr",
    "german": "de",
    "hindi": "hi",
    "italian": "it",
    "japanese": "ja",
    "korean": "ko",
    "polish": "pl",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
    "turkish": "tr",
}


def exact_check(line: str) -> CheckData | None:
    """Return the check that is equivalent to the whole line, without an id, or else None."""
    if len(line) > _MAX_LENGTH or _QUOTE in line:
        return None
    quotes = [match[match.lastindex or 0] for match in _QUOTATION.finditer(line)]
    if any(_BLANK.search(quote) or not quote.strip() for quote in quotes):
        return None
    text = " ".join(_QUOTATION.sub(_QUOTE, line).lower().replace("’", "'").split()).rstrip(".?!; ")
    text = re.sub(r"\bcan't|\bcannot", "can not", text).replace("n't", " not")
    opening = _OPENING.match(text)
    assert opening is not None
    rest = _CLOSING.sub("", text[opening.end() :].replace(":", ""))
    if opening["not"]:
        used = re.fullmatch(rf"{_USE} (?:any )?(.+)", rest)
        return _count(rest, is_negated=True) or (used and _absence(used[1], quotes))
    if _ONLY_INPUT_NUMBERS.fullmatch(rest):
        return {"check": "numbers_in_input"}
    if forbidden := _forbidden_things(rest):
        return _count(rest) or _absence(forbidden, quotes)
    return _count(rest) or _presence(rest, quotes) or _form(rest)


def _forbidden_things(text: str) -> str | None:
    if match := re.fullmatch(r"(?:banned|forbidden) ((?:word|phrase|term)s? .+)", text):
        return f"the {match[1]}"
    for pattern in (
        rf"(?:{_HAVE} )?(?:no|zero|without|free of|free from)(?: use of)? (.+?)(?: allowed)?",
        rf"(?:avoids?|omits?|leaves? out)(?: {_USE})? (.+)",
    ):
        if match := re.fullmatch(pattern, text):
            return match[1].removeprefix("any ")
    return None


def _count(text: str, *, is_negated: bool = False) -> CheckData | None:
    if named := re.fullmatch(r"(word|character) (count|limit)(?: of| is)? (.+)", text):
        text = f"{'at most ' if named[2] == 'limit' else ''}{named[3].removesuffix(' words')} "
        text += f"{named[1]}s"
    text = re.sub(rf"^{_KEEP} ", "", text)
    text = re.sub(r"^(?:exceeds?|go(?:es)? over) ", "over ", text)
    text = re.sub(rf"^limit(?:ed)?(?: {_DRAFT})? to ", "at most ", text)
    bound = read_bound(text)
    if not (bound := bound and (bound.negated() if is_negated else bound)):
        return None
    if mark := _find_mark(bound.things):
        return _marks_check([mark]) | {"min": 0} | bound.options
    unit = next((name for name, form in _UNITS.items() if re.fullmatch(form, bound.things)), None)
    if not unit or (unit == "characters" and max(bound.options.values()) < _MIN_CHARACTERS):
        return None
    return {"check": unit, **bound.options}


def _find_mark(things: str) -> str | None:
    return next((name for name, (form, _) in _MARKS.items() if re.fullmatch(form, things)), None)


def _marks_check(marks: list[str]) -> CheckData:
    pattern = "|".join(_MARKS[mark][1] for mark in marks)
    return {"check": "regex", "pattern": pattern, "means": " or ".join(marks)}


def _split_list(text: str) -> list[str]:
    return re.split(r"[,;]? (?:and|or|nor) (?:no )?|[,;] (?:no )?", text)


def _absence(things: str, quotes: list[str]) -> CheckData | None:
    """Return the check that forbids some words or marks."""
    if re.fullmatch(_UNITS["bullets"], things):
        return {"check": "bullets", "min": 0, "max": 0}
    marks = [_find_mark(name) for name in _split_list(things)]
    if all(marks):
        return _marks_check(list(filter(None, marks))) | {"max": 0}
    named = re.fullmatch(r"the words? (.+)", things)
    if named and not quotes:
        words = _split_list(named[1])
        is_plain = all(re.fullmatch(r"(?!etc$|count$|limit$)\w[\w-]*", word) for word in words)
        return _phrase_check("excludes", words) if is_plain else None
    match = re.fullmatch(rf"(?:(?:any )?of )?({_WORDS} )?{_QUOTES}", things)
    if match and (match[1] or not any(map(_KIND_OF_WORDING.search, quotes))):
        return _phrase_check("excludes", quotes)
    return None


def _presence(text: str, quotes: list[str]) -> CheckData | None:
    """Return the check that requires some words."""
    place = r"(?:(starts?|begins?|opens?)|ends?|closes?) with"
    if re.fullmatch(r"ends? with a question mark", text):
        return {"check": "ends_with", "text": ["?"]}
    if (match := re.fullmatch(rf"{place} (?:{_WORDS} )?{_QUOTES}", text)) and (
        len(quotes) == 1 or " or " in text
    ):
        return {"check": "starts_with" if match[1] else "ends_with", "text": quotes}
    match = re.fullmatch(rf"(?:{_SAY}|{_USE} ({_WORDS})) {_QUOTES}", text)
    if not match or re.search(r" n?or |/|any of", text):
        return None
    is_literal = match[1] or not any(map(_KIND_OF_WORDING.search, quotes))
    return _phrase_check("contains", quotes) if is_literal else None


def _phrase_check(check: str, phrases: list[str]) -> CheckData:
    # American punctuation puts a list's commas, and the line's full stop, inside the quotes.
    trimmed = [re.sub(r"^([^.]*\w)[,.]$", r"\1", phrase) for phrase in phrases]
    return {"check": check, "text": trimmed, "whole_word": True}


def _form(text: str) -> CheckData | None:
    """Return the check for a format, a language, a letter case or a reading grade."""
    text = re.sub(r"^(?:be|is|returns?|outputs?) ", "", text)
    if match := re.fullmatch(r"(?:only )?valid (json|yaml|python)(?: only)?", text):
        return {"check": match[1]}
    written = r"(?:(?:written|write|answer|reply|respond) )?"
    if (match := re.fullmatch(rf"{written}in (\w+)", text)) and match[1] in LANGUAGES:
        return {"check": "language", "is": LANGUAGES[match[1]]}
    whole = r"(?:(?:all|entirely)(?: in)?|in all)"
    if match := re.fullmatch(rf"{written}{whole} (lower|upper)[ -]?case", text):
        return {"check": "case", "is": match[1]}
    grade = r"(?:a )?(?:flesch-kincaid grade|reading (?:grade|level))(?: level)?(?: of)?(?: grade)?"
    match = re.fullmatch(rf"(?:{_HAVE} )?{grade} ({NUMBER}) or (?:below|lower|less)", text)
    if match and match[1].isdecimal():
        return {"check": "reading_level", "max": int(match[1])}
    return None
