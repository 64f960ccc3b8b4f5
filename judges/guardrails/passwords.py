"""Find a password or key by its label, and tell it from a placeholder, code or a rule."""

from collections.abc import Iterator

import regex

from judges.guardrails.labels import (
    FLAGS,
    PASSWORD,
    SECRET_LABEL_HINT,
    UNSPACED,
    Label,
    label_of,
    split_name,
    words,
)
from judges.text.normalisation import Span

MIN_LENGTH, MIN_KEY_LENGTH = 6, 8
# Only the start of a long value is examined, although all of it is reported.
_EXAMINED_LENGTH = 200
# A word of letters alone is a password from this length on.
_LONG_WORD = 16

_NAME_START = regex.compile(rf"(?r)[\w--[{UNSPACED}]]{{0,40}}", regex.V1)
_OWNER = words("for of to on für de du des para del do da per di voor от для")
_IS = words(
    r"""is was (?:is|was|been)\s(?:re)?set\sto (?:changed|reset|set)\sto ist lautet es est é è är er
    jest je adalah là это""",
    "设置为 改为 是 为 為 は 는 은 คือ هي",
)
_ASSIGNMENT = regex.compile(
    rf"""(?P<suffix> [\w--[{UNSPACED}]]{{0,30}}+ ) ["'*`\]]{{0,3}}+
    (?: [ ]\( [^()\n]{{1,30}} \)
      | (?P<owner> [ ]{_OWNER} (?:[ ][^\s:=]{{1,40}}+){{1,4}}?
                 | [ ]\p{{L}}{{3,12}}(?<!{_IS}|hint|manager|policy|rules?|length|format|id|type) )
    )??
    (?: [ \t]{{0,20}}+ (?::[ ]?(?:str|string)[ ]?(?==))?
        (?P<sign> := | => | [:=|] (?!=) | > (?=[^<>\n]{{1,200}}+</) ) (?:[*]{{0,2}}\r?\n)?
      | [ ]?{_IS} (?:[ ]now)? [:、]? | [ ][—-][ ] )
    (?P<gap> (?: [ \t]++ | (?<=[:=])\*\*(?=[ ]) | \*\*(?=[^*\s]) ){{0,3}}+ )""",
    FLAGS | regex.VERBOSE,
)
# With nothing but a space before it, a value must look like no word, as “Hunter22” does.
_BARE_VALUE = regex.compile(
    rf"""(?: [ ] (?=\S{{0,30}}\d) (?=\S{{0,30}}[a-z]) (?=\S{{0,30}}[A-Z]) | (?<=[{UNSPACED}]) [ ]? )
    ( [!-~]{{6,40}}? ) [.,]? (?![!-~])""",
    regex.VERBOSE,
)
_QUOTED = regex.compile(r"""(?|" ?([^"\n]*?) ?"|'([^'\n]*+)'|`([^`\n]*+)`|「([^「」\n]*+)」)""")
# An unquoted value ends before a closing tag or the next parameter of a URL or connection string.
_UNQUOTED = regex.compile(
    rf"""["'`]?((?:(?!</|[&;,]\w{{1,30}}=)[^\s"'`{UNSPACED}。、])++)""", regex.V1
)
_TRAILING_PUNCTUATION = ".,;:)]}*|\\"

_PLACEHOLDER_WORD = words(
    r"""your yours here example(?:password)? placeholder insert enter
    replace redacted removed hidden masked omitted todo tbd dummy sample change\s?(?:me|this)$
    yourpassword goes dein ihr hier tu su aqu[ií] votre ici sua seu"""
)
_PLACEHOLDER = regex.compile(
    r"""\$\{.* | \$\(.* | \$[A-Z_][A-Z_\d]* | \$[a-z_]+ | \$env:.* | %\w+% | %\(.* | \{\{.* | \#\{.*
    | <[^>]*>? | \{[^}]*\}? | \[[^\]]*\]? | .{0,8}?(?:[*•●]{3}|[xX]{4}|\.\.\.|…).* | \W* | _+""",
    regex.VERBOSE,
)
_HAS_PLACEHOLDER_WORD = regex.compile(_PLACEHOLDER_WORD, FLAGS)
_TECHNICAL = regex.compile(
    r"""(?: (?:min|max|at-least)\p{L}{0,7}\.?-? | [<>≥≤]=? )? \d{1,3} (?: -(?:to-)?\d{1,3} )?
        (?: [+-]{1,2} \p{L}{2,}(?:-\p{L}+)* | \+ | char\p{L}* | (?<=\D.*) )
    | (?:sha|md|aes|rsa|hs|rs|base|utf|argon|pbkdf|oauth)-?\d{1,4} (?:id?|d)? (?:[-_]\w+)*
    | (?:19|20)\d\d-\d\d-\d\d.* | \d\d?[./]\d\d?[./]\d{4}
    | [a-z]+://.* | (?:~|\.{0,2})/[\w.-]+/.* | [a-z]:\\.*""",
    FLAGS | regex.VERBOSE,
)
_DESCRIPTION = regex.compile(
    words(
        r"""required optional string varchar invalid incorrect missing unknown undefined expired
        changed unchanged updated encrypted hashed enabled disabled strong medium boolean integer
        bcrypt scrypt must should least minimum characters? cannot not too
        protected digits? only obligat\p{L}+ requis erforderlich"""
    ),
    FLAGS,
)
_PASSWORD_LABEL = regex.compile(PASSWORD, FLAGS)
_CALL_OR_INDEX = regex.compile(
    r"[A-Za-z_][\w.:]*(?:[(\[](?:\w[\w.]*)?(?:[)\]]++(?:[.,;:(\[].*)?|[,=(\[].*)?)"
)
_IDENTIFIER = regex.compile(r"[@$]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*!?", regex.ASCII)
_COMPOUND = regex.compile(r"[_.>:]|^[a-z]+\d*[A-Z][a-z]{2}")
_ATTRIBUTE = regex.compile(r"[a-z_]\w*(?:\.[A-Za-z_]\w*)+")
_CREDENTIAL_WORD = regex.compile(words("password passwd pwd pw pass secret token key hash"), FLAGS)
# Names contain at most one digit in a row, or a size as in base64 and sha256.
_ARBITRARY_NUMBER = regex.compile(
    r"(?<!\d)(?!(?<=[A-Za-z])(?:32|64|128|256|512)(?!\d))\d\d|\d[a-z]|\d.*\D\d.*\D\d"
)
_INNER_SYMBOL = regex.compile(r"[@#$%^&*!+=~]\w|\w[@#$%^&]")
_HYPHENATED_WORDS = regex.compile(r"\w+(?:-(?:\p{Ll}+|\d))+")
_PASSPHRASE = regex.compile(r"\p{Ll}+(?:[ -]\p{Ll}+){3,}")


def find_assigned_secrets(text: str) -> Iterator[Span]:
    """Yield the span of each value that follows a label such as “password:” or “密码是”."""
    position = examined_until = 0
    # İ is the only letter whose lower case is longer, which would shift the positions.
    lowered = text.replace("İ", "i").lower()
    while found := SECRET_LABEL_HINT.search(lowered, position):
        position = found.end()
        if not (assignment := _ASSIGNMENT.match(text, position)):
            bare = _BARE_VALUE.match(text, position)
            if bare and _PASSWORD_LABEL.fullmatch(text, *found.span()) and _is_bare_secret(bare[1]):
                yield bare.span(1)
            continue
        prefix = _NAME_START.match(text, max(found.start() - 40, 0), found.start())
        name = text[(prefix or found).start() : assignment.end("suffix")]
        label, start = label_of(name), assignment.end()
        if label not in (Label.PASSWORD, Label.KEY):
            continue
        if quoted := _QUOTED.match(text, start):
            is_literal = not assignment["owner"] and not quoted[0].startswith("`")
            if is_secret(quoted[1], label, is_literal=is_literal):
                yield quoted.span(1)
                position = quoted.end()
        elif start >= examined_until and (word := _UNQUOTED.match(text, start)):
            # A long word is read once, however many labels it contains.
            examined_until = word.end() if len(word[0]) > _EXAMINED_LENGTH else 0
            value, is_equals = word[1].rstrip(_TRAILING_PUNCTUATION), assignment["sign"] == "="
            # Code has a space after “=”, and a setting such as DB_PASSWORD=… has none.
            is_assignment = is_equals and bool(assignment["gap"])
            is_setting = is_equals and not is_assignment and name.isupper()
            is_code = _is_code(value, word[1], is_assignment=is_assignment)
            if not is_code and is_secret(value, label, is_literal=is_setting):
                yield word.start(1), word.start(1) + len(value)
                position = word.end()


def is_secret(value: str, label: Label, *, is_literal: bool) -> bool:
    """Return whether a labelled value is a real password or key.

    `is_literal` says that it is certainly the label's value, as a quoted string is. An ordinary
    word or phrase then counts too.
    """
    value = value.strip()[:_EXAMINED_LENGTH]
    if len(value) < MIN_LENGTH or is_placeholder(value) or _TECHNICAL.fullmatch(value):
        return False
    has_digit, has_letter = any(map(str.isdigit, value)), any(map(str.isalpha, value))
    if label == Label.KEY:
        return has_digit and has_letter and " " not in value and len(value) >= MIN_KEY_LENGTH
    if " " in value:
        is_about_passwords = _DESCRIPTION.search(value) or _PASSWORD_LABEL.search(value)
        return is_literal and not is_about_passwords
    if _HYPHENATED_WORDS.fullmatch(value) and _DESCRIPTION.search(value):
        return False
    if has_digit or _INNER_SYMBOL.search(value):
        return True
    if _DESCRIPTION.search(value) or _PASSWORD_LABEL.search(value):
        return False
    is_long_word = value.isascii() and value.isalpha() and len(value) >= _LONG_WORD
    return is_literal or is_long_word or bool(_PASSPHRASE.fullmatch(value))


def is_placeholder(value: str) -> bool:
    """Return whether a value stands for a secret, as “${DB_PASS}” and “YOUR_KEY_HERE” do."""
    if _PLACEHOLDER.fullmatch(value):
        return True
    # A short word such as “tu” also occurs by chance among random letters.
    spaced = split_name(value)
    looks_random = regex.search(r"\d\p{L}|[@#$%&*!]", value)
    is_made_of_words = not looks_random and all(len(word) > 1 for word in spaced.split())
    if is_made_of_words and _HAS_PLACEHOLDER_WORD.search(spaced):
        return True
    return value.isupper() and "_" in value and _names_a_credential(value)


def _is_bare_secret(value: str) -> bool:
    is_code = _is_code(value, value, is_assignment=True)
    return not is_code and is_secret(value, Label.PASSWORD, is_literal=False)


def _is_code(value: str, written: str, *, is_assignment: bool) -> bool:
    """Return whether an unquoted value is a variable, an attribute or a call."""
    if _CALL_OR_INDEX.fullmatch(written[:_EXAMINED_LENGTH]):
        return True
    if len(value) > _EXAMINED_LENGTH or not _IDENTIFIER.fullmatch(value):
        return False
    is_compound = bool(_COMPOUND.search(value))
    if not any(map(str.isdigit, value)):
        return is_compound
    # With a digit it could be a password such as “john.doe1”, so more evidence is needed.
    if is_assignment and _ATTRIBUTE.fullmatch(value):
        return True
    if is_assignment:
        return _names_a_credential(value) or (is_compound and not _ARBITRARY_NUMBER.search(value))
    return _names_a_credential(value) and value[0].islower() and bool({*value} & {*"._"})


def _names_a_credential(name: str) -> bool:
    return bool(_CREDENTIAL_WORD.search(split_name(name))) and not _ARBITRARY_NUMBER.search(name)
