"""Split a text into sentences."""

from collections.abc import Iterator

import regex

from judges.text.abbreviations import starts_sentence, stop_ends_sentence
from judges.text.languages import LanguageGuess
from judges.text.list_markers import replace_list_markers

_POSSIBLE_END = regex.compile(
    r"""
    (?P<mark> [.!?…؟।॥۔։።‼⁇-⁉]++ )
    # Closing quotation marks, emphasis, emoji and references to footnotes may follow the mark.
    (?P<closing> (?: ["'”’“»«)\]*_†‡⁰¹²³⁴-⁹\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f\u200d]
        | (?<=[⁰¹²³⁴-⁹]) [,˒⁻–-] | \p{Zs}»(?!\w) | <sup> [^<\n]{1,20} </sup> | 【 [^【】\n]{1,40} 】
        | \[ [^\[\]\n]{1,30} \] (?: \( [^\s()]{1,300} \) )? | \( \d{1,3} \)
        | \p{Zs} \[ \^? \d [\d,\ –-]{0,20} \] | \^ \d{1,3}
        | (?<=\p{Ll}{4}\.) \d\d? (?=\s\p{Lu}) ){0,40}+ )
    (?P<space> \s*+ )
    | [。！？｡។။] | (?<=\p{Greek}) [;\u037e] (?=\s)
    | \n[ \t\r]*+\n
    | \n (?= \#{1,6}[ ] ) | \n (?<= (?:\A|\n) \#{1,6}[ ] [^\n]{0,200} \n )
    """,
    regex.VERBOSE,
)
_LAST_WORDS = regex.compile(
    r"(?r)(?:(?P<previous>[\w.]{1,30})[\s°]{1,3})?[*_(]{0,3}(?P<word>(?:\w[\w.]{0,30})?)"
)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_OPENING = regex.compile(r"[*_\"'“„«‘¿¡]*+")
_LOOKAHEAD = 40


def split_sentences(text: str) -> Iterator[str]:
    """Yield the sentences. Each list item and heading is one. Some pieces may have no words."""
    text = replace_list_markers(text, "\n\n")
    language, start = LanguageGuess(text), 0
    for end in _POSSIBLE_END.finditer(text):
        if not end["mark"] or _ends_sentence(end, language):
            yield text[start : end.end()]
            start = end.end()
    yield text[start:]


def _ends_sentence(end: regex.Match[str], language: LanguageGuess) -> bool:
    text, mark, space = end.string, end["mark"], end["space"]
    following = _OPENING.sub("", text[end.end() : end.end() + _LOOKAHEAD], count=1)
    if not following or space.count("\n") > 1 or ("\n" in space and following[0] == "#"):
        return True
    words = _LAST_WORDS.match(text, 0, end.start())
    previous, word = (words["previous"] or "", words["word"]) if words else ("", "")
    if not space:
        if _UNSPACED.match(following) and _UNSPACED.match(word[-1:]):
            return mark[-1] in "!?" or mark == "."
        is_prose = len(word) > 2 and word.isalpha() and word.islower() and " " in following
        return mark in "।॥" or (is_prose and starts_sentence(following))
    is_ellipsis = mark.endswith(("…", ".."))
    if following.split(" ")[0].islower() and (end["closing"] or is_ellipsis):
        return False
    if mark != ".":
        return not (word[:1].isupper() and following[0].islower())
    if end["closing"].strip("*_)"):
        return True
    return stop_ends_sentence(previous, word, following, language)
