"""Detect the language of a text."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache, cached_property
from typing import Any

import regex

_SAMPLE_LENGTH = 20_000
_SAMPLE_PIECES = 20
_MAX_VOTES = 100
# The detector treats these varieties as separate from their standard languages, and often mistakes
# short texts for them.
_VARIETIES = {"ary", "arz", "grc", "hbo", "pcm", "wuu", "yue"}
_NOT_PROSE = regex.compile(r"```[^`]*+```|`[^`\n]++`|https?://[!-~]++|(?<![\w.])[\w.]++@[\w.]++")
_SCRIPTS = """Latin Cyrillic Greek Arabic Hebrew Devanagari Bengali Gurmukhi Gujarati Oriya Tamil
Telugu Kannada Malayalam Sinhala Thai Lao Khmer Myanmar Tibetan Georgian Armenian Ethiopic
Hangul""".split()  # noqa: SIM905
_WORD = regex.compile(
    "|".join(
        [
            r"(?P<Han>[\p{Han}\p{Hiragana}\p{Katakana}ー]++)",
            *(rf"(?P<{name}>(?=\p{{L}})[\p{{{name}}}\p{{M}}'’]++)" for name in _SCRIPTS),
        ]
    )
)
# How many characters say as much as one word, in the scripts that have no spaces between words.
_WORD_LENGTHS = {"Han": 1.5, "Thai": 4, "Lao": 4, "Khmer": 4, "Myanmar": 4, "Tibetan": 4}
# A text with many of these is English, which saves loading the detector for a guess.
_ENGLISH_WORDS = {"the", "and", "with", "that", "this", "it", "you", "are", "from", "they", "were"}
# A guess for a short text is trusted only with this probability, and this lead over English.
_MIN_PROBABILITY, _MIN_LEAD = 0.05, 3
_CERTAIN, _LIKELY, _NEGLIGIBLE = 0.4, 0.25, 0.005


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def is_detectable(language: str) -> bool:
    return language in _detector().nb_classes


def _sample(text: str) -> str:
    """Return the text, or evenly spaced pieces of a long one."""
    if len(text) <= _SAMPLE_LENGTH:
        return text
    starts = range(0, len(text), len(text) // _SAMPLE_PIECES)
    return " ".join(text[start : start + _SAMPLE_LENGTH // _SAMPLE_PIECES] for start in starts)


def _words_in_main_script(text: str) -> list[str]:
    """Return the words of the script that most words are in.

    The detector reads bytes, so a few words of another script would otherwise outweigh the rest.
    """
    words: dict[str, list[str]] = defaultdict(list)
    weights: dict[str, float] = defaultdict(float)
    for match in _WORD.finditer(text):
        script = match.lastgroup or ""
        words[script].append(match[0])
        if script in _WORD_LENGTHS:
            weights[script] += len(match[0]) / _WORD_LENGTHS[script]
        else:
            # Capitalised Latin words are often names and brands, which any language borrows.
            weights[script] += 0.5 if script == "Latin" and not match[0].islower() else 1
    return words[max(weights, key=weights.__getitem__)] if weights else []


def _probabilities(words: list[str]) -> Counter[str]:
    probabilities: Counter[str] = Counter()
    for language, probability in _detector().rank(" ".join(words)):
        probabilities[language] += probability
    return probabilities


def _prose_words(text: str) -> list[str]:
    prose = _NOT_PROSE.sub(" ", text)
    return _words_in_main_script(_sample(prose)) or _words_in_main_script(_sample(text))


def main_language(text: str, wanted: str) -> str | None:
    """Return the language of most of the text. A variety is only returned if it is `wanted`."""
    if not (words := _prose_words(text)):
        return None
    language = _likeliest(_probabilities(words), wanted)
    # A phrase rich in accents can outweigh the rest. If leaving out one stretch reveals another
    # language, the words vote between the two.
    length = len(words) * 2 // 5
    for start in range(0, len(words) - length + 1, max(length // 4, 1)) if length > 1 else ():
        rest = _probabilities(words[:start] + words[start + length :])
        other = _likeliest(rest, wanted)
        if rest[other] >= _CERTAIN and rest[language] < _NEGLIGIBLE:
            votes = [_probabilities([word]) for word in words[:: len(words) // _MAX_VOTES + 1]]
            against = sum(vote[language] > vote[other] for vote in votes)
            in_favour = sum(vote[other] > vote[language] for vote in votes)
            return other if in_favour > against else language
    return language


def _likeliest(probabilities: Counter[str], wanted: str) -> str:
    ranked = probabilities.most_common()
    return next(code for code, _ in ranked if code == wanted or code not in _VARIETIES)


class LanguageGuess:
    """A text's probable language. The detector is slow to load, so it runs only when asked."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._answers: dict[frozenset[str], str] = {}

    @cached_property
    def _probabilities(self) -> Counter[str]:
        words = _prose_words(self._text)
        if 6 * sum(word.lower() in _ENGLISH_WORDS for word in words) >= len(words):
            return Counter(en=bool(words))
        probabilities = _probabilities(words)
        # CLDR's codes for these two differ from the detector's.
        probabilities["nb"], probabilities["fil"] = probabilities["no"], probabilities["tl"]
        return probabilities

    @cached_property
    def is_lower_case(self) -> bool:
        return self._text.islower()

    @property
    def is_likely(self) -> bool:
        """Return whether the text is long enough for one language to stand out."""
        return max(self._probabilities.values()) >= _LIKELY

    def among(self, languages: Collection[str]) -> str:
        """Return the likeliest of these languages, or “en” unless it is clearly likelier."""
        key = frozenset(languages)
        if key not in self._answers:
            odds = self._probabilities
            best = max(sorted(key), key=odds.__getitem__)
            is_clear = odds[best] >= max(_MIN_PROBABILITY, _MIN_LEAD * odds["en"])
            self._answers[key] = best if is_clear else "en"
        return self._answers[key]
