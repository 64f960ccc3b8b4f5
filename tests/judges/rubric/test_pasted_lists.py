import pytest

from judges.rubric.pasted_lists import as_criterion, list_items, suggest_id


@pytest.mark.parametrize(
    "text",
    [
        "- One thing\n- Two",
        "Checklist:\n\n1. One\n   thing\n2. Two\n",
        "# Rubric\n* [ ] One thing\n* [x] Two",
        "\ufeff•\tOne thing\r\n•\tTwo",
        "(a) One thing\n(b) Two",
        "1、One thing\n2、Two",
        "One  thing\n\nTwo",
        "- One thing\n-\n\nTwo",
        "\uf0d8\tOne thing\n\uf0fc\tTwo",
        "・One thing\n①Two",
        "1\ufe0f\u20e3 One thing\n2\ufe0f\u20e3 Two",
        "➤ One thing\n👉 Two",
        "\u200b-One thing\u200b\n2)Two",
        "<aside>\n- [ ]  One ~~old~~ thing\n</aside>\n- [ ]  \n- [x]  Two",
        "Ann  [10:42 AM]\nhere's what i check:\n• One thing (edited)\n:white_check_mark: Two",
    ],
)
def test_list_items_are_parsed_with_any_bullet_style(text):
    assert list_items(text) == ["One thing", "Two"]


def test_a_leading_number_is_not_mistaken_for_a_bullet():
    assert list_items("3.5 stars or more\n-5 is the least") == [
        "3.5 stars or more",
        "-5 is the least",
    ]


def test_an_unindented_line_without_a_bullet_is_its_own_item():
    text = "Must never promise a refund\n- Covers\n  each of these:\n  price\nIs it signed?"
    assert list_items(text) == [
        "Must never promise a refund",
        "Covers each of these: price",
        "Is it signed?",
    ]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("- Covers:\n  - price\n  - date\n- Signed", ["Covers: price", "Covers: date", "Signed"]),
        ("1. Subject line\n\t1. Short\n\t2. Calm", ["Subject line: Short", "Subject line: Calm"]),
        ("•\tTone\no\tWarm\n•\tSigned", ["Tone: Warm", "Signed"]),
        ("1. Tone\n1.1 Warm\n2. Signed", ["Tone: Warm", "Signed"]),
        ("- A:\n  - B:\n    - c\n  - d", ["A: B: c", "A: d"]),
        (
            "- Offers one of:\n  - a refund,\n  - a voucher",
            ["Offers one of: a refund; a voucher"],
        ),
        ("- Offers:\n  - a refund, or\n  - credit", ["Offers: a refund, or; credit"]),
        ("- Says what happens next\n  - with a date", ["Says what happens next: with a date"]),
        ("- Under 90 words\n  - No emoji", ["Under 90 words", "No emoji"]),
        ("Do:\n- Thank them\n\nDon't:\n- Blame them", ["Thank them", "Don't: Blame them"]),
        ("- No emoji\n  - in the title", ["No emoji: in the title"]),
        ("My checklist:\n## Avoid\n- slang\n\nIs it signed?", ["Avoid: slang", "Is it signed?"]),
        ("SMS rules (from Priya)\n- Signed", ["Signed"]),
        ("Stays polite (no sarcasm)\n\n- Signed", ["Stays polite (no sarcasm)", "Signed"]),
        ("❌ No slang\n✅ Signed", ["❌ No slang", "Signed"]),
        ("| Name | Rule |\n|---|---|\n| Tone | Calm |", ["Tone: Calm"]),
        (
            "1.\tTone\na.\tWarm\nb.\tOffers one of\ni.\tcash\nii.\tcredit\n2.\tSigned",
            ["Tone: Warm", "Tone: Offers one of: cash; credit", "Signed"],
        ),
        ("g. One\nh. Two\ni. Three", ["One", "Two", "Three"]),
        ("\uf0b7\tTitle\no\tShort\n\uf0a7\tif it can be", ["Title: Short: if it can be"]),
        ("1. Tone\n- Warm\n\n- Signed\n1. Dated", ["Tone: Warm", "Signed", "Dated"]),
        ("Tone\n\tWarm\n\tCalm\nSigned", ["Tone: Warm", "Tone: Calm", "Signed"]),
        ("- be polite\nno emoji", ["be polite", "no emoji"]),
        (f"- Says{' very' * 9} little\nof it", [f"Says{' very' * 9} little of it"]),
        ("- Has 2*3*4, __init__ and `a*b*c`", ["Has 2*3*4, __init__ and “a*b*c”"]),
        ("Avoid\n- jargon", ["Avoid: jargon"]),
        ("No emoji\n- Signed\n - Dated", ["No emoji", "Signed", "Dated"]),
        (
            "# Support replies\n## Style\n- Calm\n\n---\n## Title\n- Under 8 words",
            ["Calm", "Title: Under 8 words"],
        ),
        ("**Never**\n* promise a date", ["Never: promise a date"]),
        ("Here is my checklist:\n> - One\n> - Two", ["One", "Two"]),
        (
            "- **Tone:** _warm_\n- No `eval`\n- Links [the docs](https://a.example/b)",
            ["Tone: warm", "No “eval”", "Links the docs (https://a.example/b)"],
        ),
        ("- Keeps snake_case_names, 2 * 3 and <b>", ["Keeps snake_case_names, 2 * 3 and <b>"]),
    ],
)
def test_items_are_joined_to_what_they_are_under_and_lose_their_markdown(text, items):
    assert list_items(text) == items


@pytest.mark.parametrize("quoted", ["„wow“", "«\u00a0wow\u00a0»", "‘wow’"])
def test_a_word_processors_quotation_marks_make_a_check_in_any_locale(quoted):
    assert as_criterion(f"Never says {quoted}")["text"] == ["wow"]


def test_a_suggested_id_is_not_a_function_word():
    assert suggest_id({"ask": "Does it say how to care for the item?"}) == "care"
