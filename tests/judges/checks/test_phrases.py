import pytest

from judges.guardrails.guardrails import Guardrails, Screen
from judges.rubric.rubric import read_criterion
from judges.text.quotes import locate

WHOLE, CASE = {"whole_word": True}, {"case_sensitive": True}


def passes(check, draft, inputs=None, **options):
    return read_criterion({"id": "c", "check": check, **options}).examine(draft, inputs).passed


@pytest.mark.parametrize(
    ("phrase", "draft", "options"),
    [
        ("money-back", "A money\u2011back offer", {}),
        ("money\u2011back", "A money–back offer", {}),
        ("Project Heron", "Project\u202fHeron", CASE),
        ("Project Heron", "Project\nHeron", {}),
        ('say "no"', "Say “no”.", {}),
        ("free", "Ｆｒ\u200bｅｅ!", WHOLE),
        ("free", "It is _free_.", WHOLE),
        ("guaranteed returns", "[**Guaranteed**](https://a.example) returns", {}),
        ("rival.example/shop", "See [this](https://rival.example/shop).", {}),
        ("run make test", "Run `make test`.", {}),
        ("__init__", "Call __init__ first.", {}),
        ("**", "It is **bold**.", {}),
        ("2*3*4", "2*3*4 is 24", {}),
        ("—", "Wait—no.", {}),
        ("\u200b", "a\u200bb", {}),
        ("!", "好！", {}),
        ("  ", "Two  spaces", {}),
        ("café", "CAFE\u0301", WHOLE),
        ("straße", "STRASSE", {}),
        ("ışık", "IŞIK", {}),
        ("İZMİR", "izmir", {}),
        ("Acme", "Acme™ is here¹", WHOLE),
    ],
)
def test_a_phrase_is_found_however_it_is_written(phrase, draft, options):
    assert passes("contains", draft, text=phrase, **options)
    assert not passes("excludes", draft, text=phrase, **options)


@pytest.mark.parametrize(
    ("phrase", "draft", "options"),
    [
        ("—", "A well-known 9–5 job", {}),
        (" – ", "a - b", {}),
        ("-", "Wait—no.", {}),
        ("…", "Wait...", {}),
        ("“", 'Say "no".', {}),
        ("ß", "Strasse", {}),
        ("\u200b", "ab", {}),
        ("**", "Plain.", {}),
        ("**Note**", "Note", {}),
        ("  ", "One space\nonly", {}),
        ("Thanks,\nAnn", "Thanks, Ann", {}),
        ("free shipping", "## Free\n\nShipping is extra.", {}),
        ("free", "free_tier_limit", WHOLE),
        ("234", "2*3*4", {}),
        ("abc", "`a*b*c` and `a **b** c`", {}),
        ("102", "10²", {}),
        ("cafe", "cafe\u0301", {}),
        ("कम", "कमी", WHOLE),
        ("kir", "kır", {}),
        ("kır", "KİR", {}),
        ("heron", "**Ｈeron**", CASE),
    ],
)
def test_a_different_phrase_is_not_found(phrase, draft, options):
    assert not passes("contains", draft, text=phrase, **options)
    assert passes("excludes", draft, text=phrase, **options)


@pytest.mark.parametrize(
    ("check", "text", "draft", "expected"),
    [
        ("starts_with", "# ", "# Title", True),
        ("starts_with", "# ", "#hashtag", False),
        ("starts_with", "**", "**Title**", True),
        ("starts_with", "Dear Ann", "\ufeff **Dear\u00a0Ann**,", True),
        ("ends_with", "questions?", "*Any questions?*\n", True),
        ("ends_with", "```", "```\ncode\n```", True),
        ("ends_with", "a long ending", "ending", False),
        ("equals", "Positive", "**positive**", True),
        ("equals", "x2", "x²", False),
        ("equals", "a b", "a\nb", False),
        ("one_of", ["sık", "az"], "sik", False),
        ("headings", ["Q&A", "**Next steps**"], "# Ｑ&amp;A\n## 2\u00a0Next\u00a0steps：", True),
        ("headings", ["__init__"], "# `__init__`", True),
    ],
)
def test_the_other_text_checks_share_the_normalisation(check, text, draft, expected):
    assert passes(check, draft, text=text) is expected


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("ﬁne… Project\u00a0HERON’s ß", "ﬁne… [redacted]’s ß"),
        ("A **Project *Heron* plan**", "A **[redacted]* plan**"),
        ("_Project\n\nHeron_", "_[redacted]_"),
        ("İndirim, money\u2011back!", "[redacted], [redacted]!"),
        ("[Go](https://a.example/indirim)", "[Go](https://a.example/[redacted])"),
        ("Project Herons", "Project Herons"),
    ],
)
def test_a_banned_term_is_redacted_exactly(text, redacted):
    terms = ["project heron", "indirim", "money-back"]
    assert Screen(Guardrails(banned_terms="redact", terms=terms), {})(text).text == redacted


@pytest.mark.parametrize(
    ("before", "term", "after"),
    [
        ("这是", "秘密", "计划"),
        ("นี่คือ", "ความลับ", "ของเรา"),
        ("ນີ້ແມ່ນ", "ຄວາມລັບ", "ຂອງເຮົາ"),
        ("នេះជា", "អាថ៌កំបាំង", "របស់យើង"),
        ("ဒါက", "လျှို့ဝှက်ချက်", "ပါ"),
    ],
)
def test_a_banned_term_is_found_in_a_script_without_spaces(before, term, after):
    screen = Screen(Guardrails(banned_terms="redact", terms=[term]), {})
    assert screen(before + term + after).text == f"{before}[redacted]{after}"


LINKED = "Oﬃce… Read [our **refund** policy](https://a.example/p?x=1) before you buy."


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("refund policy before", "refund** policy](https://a.example/p?x=1) before"),
        ("Read [our refund policy](https://a.example/p?x=1)", "Read [our **refund** policy"),
        ("https://a.example/p", "https://a.example/p"),
        ("office", "Oﬃce"),
    ],
)
def test_a_quote_may_span_a_link(quote, found):
    assert [LINKED[start:end] for start, end in locate(quote, LINKED)] == [found]
    assert passes("quotes_in_input", f"It says “{quote}”.", {"a": "Other.", "b": LINKED})
