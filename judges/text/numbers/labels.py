"""Find the numbers that a label such as “price” could refer to.

Every number in the rest of the label's sentence is a candidate, unless the text shows that it is
about something else. A wrong candidate only fails a draft, while a missed one could pass it.
"""

from bisect import bisect_left
from collections.abc import Iterator

import regex

from judges.text.normalisation import Span
from judges.text.numbers.dates import months_named
from judges.text.numbers.magnitudes import find_magnitude_words
from judges.text.numbers.numeral import Kind, Numeral
from judges.text.numbers.reader import find_numerals
from judges.text.particles import INSIDE_STEM
from judges.text.phrase_search import PhraseFinder

# One number, or the two ends of a range.
_Group = list[Numeral]

_IS = r"is|was|are|were|ist|sind|beträgt|est|es|é|è|составляет"
_LINK = r"for|under|in|at|on|with|without|if|when|per|last|next|für|bei|mit|pour|avec|para|con"
_CLAUSE_END = regex.compile(
    r"""(?<! \b(?i: approx|ca|env|aprox|max|min|in[ck]l|excl|zzgl|bzw|vs|no|nr|rs|fr|\w\.\w ) )
    [.!?] (?= \s++ (?!\p{Ll}) ) | [。！？।]
    | (?<! (?: [:：\[,–] | \b(?:is|was) ) [\p{Zs}*\r]{0,4} ) \n (?! \s{0,20}+ \] )""",
    regex.VERBOSE,
)
_LEAD_IN = regex.compile(r"[\s:：*_]*+")
_LIST_BELOW = regex.compile(r"[^\n\d]{0,40}+(?:\n\s*+(?:[-*+•]|\d{1,3}[.)])\p{Zs}[^\n]*+)++")
_ASSIGNED = regex.compile(
    rf"""(?r) (?: [:：=|] | \b(?:{_IS}) | [是为為はが은는] )
    (?: \s (?: about|around|approx\.|approximately|roughly|only|just|now|etwa|ca\.|de ) )?
    [\s*_"'~≈\[]{{0,6}}""",
    regex.VERBOSE,
)
_COLON = regex.compile(r"(?r)[:：=][\s*_\"'~≈\[]{0,6}")
# The start of a statement about something else: “, temperature: ” or “and shipping is ”.
_OTHER_SUBJECT = regex.compile(
    rf"""(?ri) (?: [,，;；|/(] | \b(?:and|while|und|et|y|и)\b ) [\s*_"']{{0,20}}
    (?: (?! (?: it|that|this|which|now|then|later|today|but|peak|max\w*|min\w*|{_IS}|{_LINK} )\b )
        [\p{{L}}\p{{M}}_]{{1,30}} \b [\s*"']{{0,3}} ){{1,3}}
    (?: [:：=] | \b(?:{_IS}) ) [\s*_"'\[]{{0,6}}""",
    regex.VERBOSE,
)
# What is between “price” and the number in “Price: basic: $9” and “the price for adults is $9”.
_VARIANT = regex.compile(r"[:：].{0,40}\p{L}.{0,40}[:：]|\b(?:for|für|pour|para) ")
_SCALE = regex.compile(
    r"""(?ri) (?: \b(?: out\ of | scale (?:\ of|\ from)? | skala (?:\ von)? | échelle\ de
                      | escala\ de | every | alle ) :? \s )""",
    regex.VERBOSE,
)
_OUT_OF = regex.compile(r"\**\s?(?:/|of|von|sur|de|su|из)\s?")
_QUALIFIER = regex.compile(
    r"""(?ri) \b(?: for|per|after|within|during|based\ on|across|für|pro|pour|para|voor|за|для )
    (?: \ (?:the|all|die|les|los) )? \s""",
    regex.VERBOSE,
)
_BEFORE_YEAR = regex.compile(r"(?ri)(?:\b(?:in|for|since|en|im|em|für|в|Q\d|FY)\s|\()")
_WORD_BEFORE = regex.compile(r"(?r)\b(\p{L}{2,20}) ")
_BEFORE_IS = regex.compile(rf" (?:{_IS})\s")
_BRACKET_BEFORE_IS = regex.compile(rf"[)\]] (?:{_IS})\s")
_MEASURE = regex.compile(
    r"""[*_]{0,3} \p{Zs}? (?: ( % | ‰ | °\p{Zs}?[CF]? | ℃ | ℉ | 度 )
    | ( (?: [kMGTmcµμn]? (?: g|m|l|L|s|W|Wh|V|A|Hz|Pa|B|J|N|bar ) | h|K|psi|rpm|mph|lbs?|oz|ft|min
        | percent|degrees|Grad|кг|км ) (?: /\p{L}++ )? ) \b )""",
    regex.VERBOSE,
)
_NOUN_AFTER = regex.compile(rf"[\p{{Zs}}-]?(?!(?:{_LINK})\b)\p{{L}}")
_FOR = regex.compile(r" \p{L}++ ")
_LAST_WORD = regex.compile(r" \p{L}++(?:[.!,]|\s*+\Z)")
_CHANGE = regex.compile(r"(?ri)\b(?:to|or|now|then|auf|oder|à|ou|a|o|до)\s")
_BEFORE_LABEL = regex.compile(r"\S{0,3}(?: \S{1,4})? (?:(?:in|of|de) )?\**")


def find_labelled(label: str, text: str) -> list[list[Numeral]]:
    """Return the candidates for each mention of the label that has any.

    An amount in words, such as “two million”, is returned without values.
    """
    mentions = sorted(dict(PhraseFinder(text).find(label, INSIDE_STEM)).items())
    if not mentions:
        return []
    numerals = [numeral for numeral in find_numerals(text) if numeral.values]
    starts = [numeral.start for numeral in numerals]
    found = []
    limits = [*(start for start, _ in mentions[1:]), len(text)]
    for (start, end), limit in zip(mentions, limits, strict=True):
        limit = _clause_end(text, end, limit)
        following = numerals[bisect_left(starts, end) : bisect_left(starts, limit)]
        candidates = _select(text, end, following)
        candidates += _amounts_in_words(text, (end, limit), following, candidates)
        index = bisect_left(starts, start)
        if index and _precedes_label(text, numerals[index - 1], (start, end), following):
            candidates.insert(0, numerals[index - 1])
        if candidates:
            found.append(candidates)
    return found


def _clause_end(text: str, start: int, limit: int) -> int:
    """Return where the label's sentence ends. Its value may be on the next line, or in a list."""
    if limit <= start:
        return start
    if below := _LIST_BELOW.match(text, start, limit):
        return below.end()
    lead_in = _LEAD_IN.match(text, start, limit)
    end = _CLAUSE_END.search(text, lead_in.end() if lead_in else start, limit)
    return end.start() if end else limit


def _unit(text: str, numeral: Numeral) -> str | None:
    """Return the unit of measurement after the number. All currencies count as one."""
    if numeral.is_money:
        return "money"
    measure = _MEASURE.match(text, numeral.end)
    return (measure[1] or measure[2]) if measure else None


def _is_assigned(text: str, label_end: int, numeral: Numeral) -> bool:
    """Return whether the number directly follows the label, a colon or a word such as “is”."""
    follows_label = _LEAD_IN.fullmatch(text, label_end, numeral.start)
    return bool(follows_label or _ASSIGNED.match(text, label_end, numeral.start))


def _precedes_label(text: str, numeral: Numeral, label: Span, following: list[Numeral]) -> bool:
    """Return whether a measurement stands just before the label, as in “$940 in total”."""
    return bool(
        _unit(text, numeral)
        and _BEFORE_LABEL.fullmatch(text, numeral.end, label[0])
        and not regex.search(r"[,.;:|，。]", text[numeral.end : label[0]])
        and not (following and _is_assigned(text, label[1], following[0]))
    )


def _group_ranges(numerals: list[Numeral]) -> list[_Group]:
    groups: list[_Group] = []
    for numeral in numerals:
        if numeral.ends_range and groups:
            groups[-1].append(numeral)
        else:
            groups.append([numeral])
    return groups


def _is_amount(text: str, group: _Group) -> bool:
    """Return whether the number has a unit. A rate, as in “Total (19% VAT)”, is no amount."""
    return _unit(text, group[-1]) not in (None, "%")


def _drop_before_colon(text: str, label_end: int, groups: list[_Group]) -> list[_Group]:
    """Drop plain numbers before a colon, as in “Total for 3 items: $9” and “Score (1-5): 3”."""
    for index, group in enumerate(groups):
        if _COLON.match(text, label_end, group[0].start):
            if index and _OTHER_SUBJECT.match(text, groups[index - 1][-1].end, group[0].start):
                break
            amounts = [earlier for earlier in groups[:index] if _is_amount(text, earlier)]
            return amounts + groups[index:]
        if _is_assigned(text, label_end, group[0]) and not _is_year(group):
            break
    return groups


def _select(text: str, label_end: int, numerals: list[Numeral]) -> list[Numeral]:
    """Return the numbers that could be the label's value. A range is kept or dropped whole."""
    values: list[Numeral] = []
    fallback: list[Numeral] = []
    position, value_unit = label_end, None
    has_variants = bool(numerals and _VARIANT.search(text, label_end, numerals[0].start))
    for group in _drop_before_colon(text, label_end, _group_ranges(numerals)):
        gap = (position, group[0].start)
        position, unit = group[-1].end, _unit(text, group[-1])
        if values and not has_variants and _OTHER_SUBJECT.match(text, *gap):
            break
        if _SCALE.match(text, *gap) or (values and _is_full_marks(text, gap, values[-1], group)):
            continue
        if _is_qualifier(text, gap, group, unit):
            # With no other number, it is the value: “founded in 1998”, “a table for 4 people.”
            is_all = _FOR.fullmatch(text, label_end, gap[1]) and _LAST_WORD.match(text, position)
            fallback += group if is_all or _is_year(group) else ()
        elif not (value_unit and _measures_something_else(text, gap, group, value_unit)):
            value_unit = value_unit if values else unit
            values += group
    return values or fallback


def _is_year(group: _Group) -> bool:
    return all(
        len(n.written) == 4 and 1900 <= n.values[0] <= 2100 and not n.is_money for n in group
    )


def _is_full_marks(text: str, gap: Span, score: Numeral, group: _Group) -> bool:
    """Return whether the number is the top of a scale, as the 10 in “8/10”."""
    top = group[0].values[0]
    return (
        bool(_OUT_OF.fullmatch(text, *gap)) and top in (5, 10, 20, 100) and score.values[0] <= top
    )


def _is_qualifier(text: str, gap: Span, group: _Group, unit: str | None) -> bool:
    """Return whether the number says when or for what, as in “for 3 items” or “valve 3 is”."""
    if unit:
        return False
    if len(group) == 2 and _BRACKET_BEFORE_IS.match(text, group[-1].end):
        return True
    before = _WORD_BEFORE.match(text, *gap)
    if _is_year(group) and (_BEFORE_YEAR.match(text, *gap) or (before and months_named(before[1]))):
        return True
    if before and before[1] not in ("of", "von", "de") and _BEFORE_IS.match(text, group[-1].end):
        return group[0].written.isdecimal()
    return bool(_QUALIFIER.match(text, *gap) and _NOUN_AFTER.match(text, group[-1].end))


def _measures_something_else(text: str, gap: Span, group: _Group, value_unit: str) -> bool:
    """Return whether a later number has another unit, as the 200 in “75 psi for 200 s”."""
    unit = _unit(text, group[-1])
    if unit in (value_unit, "money") or _CHANGE.match(text, *gap) or _ASSIGNED.match(text, *gap):
        return False
    return bool(unit or _NOUN_AFTER.match(text, group[-1].end))


def _amounts_in_words(
    text: str, clause: Span, numerals: list[Numeral], candidates: list[Numeral]
) -> Iterator[Numeral]:
    """Yield magnitude words without digits, unless digits have already given the value."""
    if not numerals or (candidates and _is_assigned(text, clause[0], candidates[0])):
        return
    ends = [numeral.start for numeral in numerals] + [clause[1]]
    for start, end in zip([clause[0], *(numeral.end for numeral in numerals)], ends, strict=True):
        for word, _ in find_magnitude_words(text[start:end]):
            yield Numeral(Kind.QUANTITY, word[0], start + word.start(), start + word.end())
