import pytest

from judges.rubric.exact_checks import exact_check
from judges.rubric.rubric import read_criterion


def check_of(line):
    return read_criterion({"id": "a", **exact_check(line)})


LINES = {
    "Has at most 99 words": """Under 100 words | Keep it under 100 words. | <100 words
        | Is it under 100 words? | The reply must be fewer than 100 words long
        | Length: under 100 words | Does the response stay below 100 words?
        | Must: be under 100 words""",
    "Has at most 100 words": """100 words max | Max. 100 words | No more than 100 words
        | ≤ 100 words | Must not exceed 100 words | Don't go over 100 words | Word limit: 100
        | 100 words or less | Not more than 100 words | Limit the response to 100 words
        | Keep to 100 words or fewer | It shouldn’t be longer than 100 words
        | A maximum of 100 words""",
    "Has at least 300 words": "300+ words | At least 300 words | Never fewer than 300 words",
    "Has from 100 to 150 words": "100-150 words | Word count: 100–150 | Between 100 and 150 words",
    "Has at most 280 characters": "Max 280 chars | Tweet: at most 280 characters",
    "Has exactly 1 paragraph": "One paragraph | A single paragraph | One paragraph only",
    "Has from 3 to 5 bullets": "Use 3 to 5 bullet points | Has three to five bullets",
    "Has exactly 0 bullets": "No bullet points | Do not use bullets",
    "Does not contain “revolutionary”": """Never says "revolutionary" | Avoid “revolutionary”
        | Don't use the word 'revolutionary'. | Does it avoid the word "revolutionary"?
        | Must not contain "revolutionary." | Never use the word revolutionary | No "revolutionary"
        | Don't: say "revolutionary" | Is it free of the term "revolutionary"?""",
    "Does not contain “synergy”, “leverage”": """Banned words: synergy, leverage
        | Never says "synergy" or "leverage" | Never says any of: "synergy"; "leverage"
        | Avoid the words "synergy," "leverage" | Avoid using "synergy"/"leverage" """,
    "Does not contain “delve”": "Banned words: delve | Don'ts: say 'delve'",
    "Does not contain “we're sorry”": "Never says 'we're sorry'",
    "Contains “Acme”": 'Mentions "Acme" | Must include the word "Acme" | Does it say “Acme”?',
    "Contains “{{ product }}”, “free”": 'Includes "{{ product }}" and "free"',
    "Starts with “Hi” or “Hello”": 'Starts with "Hi" or "Hello"',
    "Ends with “?”": "Ends with a question mark",
    "Has no exclamation marks": """No exclamation marks | Never use exclamation points!
        | Avoid: exclamation marks | There should be no exclamation marks | Has no exclamation marks
        | Is it free of exclamation marks? | Doesn't contain any exclamation marks""",
    "Has no emoji or hashtags": "No emojis or hashtags | No emoji, no hashtags",
    "Has at most 2 of these: hashtags": "At most two hashtags | No more than 2 hashtags",
    "Is valid JSON": "Valid JSON | Output must be valid JSON | Is the output valid JSON?",
    "Is written in the language whose ISO code is “de”": "Written in German | Reply in German",
    "Uses only numbers that are in the inputs or sources": """Only use numbers from the input
        | Does it use only figures that appear in the inputs? | Only numbers from the input
        | No invented numbers""",
    "Is all in lower case": "All lowercase | Written entirely in lower case",
    "Has a reading grade of at most 8": "Reading level: grade 8 or below",
}
QUESTIONS = """Is the title under 10 words? | Subject line: under 50 characters
    | About 100 words | 100 words | Each sentence is under 20 words | Sentences: under 20 words
    | 3 paragraphs of advice | Under 100 words unless asked for more
    | Under 100 words and polite | Has at least two characters | Not exactly 5 words
    | Not between 3 and 5 sentences | May use up to 2 emoji if they fit | No jargon
    | No "marketing speak" | No "salesy" language | Avoid words like "revolutionary"
    | Never says "cheap" or anything similar | Never says "sorry" more than once
    | No links to rivals | Never says "free" in the headline | Mentions "Acme" or "Zenith"
    | Starts with "Dear [name]" | Starts with "Hi X" | Does not start with "I"
    | Uses "British spelling" | May mention "Acme" | Includes a "call to action"
    | Are there any exclamation marks? | Does it use emoji? | No excessive exclamation marks
    | No emoji in the subject | No emoji or slang | No numbers | Ends with a question
    | In plain English | Written in British English | Not in English | Not valid JSON
    | No all caps | No personal data | Mentions the price | Avoid the word count
    | Banned words: synergy, leverage, etc. | Banned words: anything rude, slurs
    | Can be 3 sentences | Isn't it under 100 words? | Doesn't it mention "Acme"?
    | Avoid: under 100 words | Must not contain both "a" and "b" | No one sentence answers
    | Only use numbers from the first table | Does not use only numbers from the input
    | Starts with "a" and "b" | " " """


def split(lines):
    return [line.strip() for line in lines.split("|")]


@pytest.mark.parametrize(("meaning", "lines"), LINES.items())
def test_a_line_becomes_the_check_that_it_means(meaning, lines):
    found = {line: exact_check(line) and check_of(line).describe() for line in split(lines)}
    assert found == dict.fromkeys(found, meaning)


def test_a_line_that_code_cannot_decide_exactly_stays_a_question():
    assert {line: check for line in split(QUESTIONS) if (check := exact_check(line))} == {}


@pytest.mark.parametrize(
    ("line", "passes", "fails"),
    [
        ('Never says "AI"', "She said so.", "An ai tool."),
        ("No exclamation marks", "Calm.", "好！"),
        ("No emoji", "© 2026, item #1 ™", "Done ✔️"),
        ("At most one emoji", "Us: 👨‍👩‍👧", "🇫🇷🎉"),
        ("No hashtags", "# Title\nIssue #12 in C#, at a.io/#top", "Go #team"),
        ("No URLs or em dashes", "A well-made www page", "See WWW.example.com"),
        ("At most 2 hashtags", "None", "#a #b #c"),
    ],
)
def test_the_check_decides_what_the_line_says(line, passes, fails):
    assert [check_of(line).examine(text, {}).passed for text in (passes, fails)] == [True, False]
