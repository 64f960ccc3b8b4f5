import pytest

from judges.checks import CHECKS, CheckError, structure


def examine(name, draft, **options):
    return CHECKS[name].model_validate({"id": "c", "check": name, **options}).examine(draft)


@pytest.mark.parametrize(
    ("name", "draft", "number"),
    [
        ("words", "It's a well-known café — really.", 5),
        ("words", "- one\n- two\n3. three", 3),
        ("words", "東京へ", 3),
        ("characters", " e\u0301👩‍👩‍👧! ", 3),
        ("sentences", "Dr. Li paid $3.50, e.g. for tea. Why? Nobody knows!", 3),
        ("sentences", "No full stop", 1),
        ("paragraphs", "One\nstill one\r\n\r\nTwo\n\n---\n\nThree\n\n", 3),
        ("bullets", "**Bold**\n- a\n  * b\n1. c\n* * *\n-not", 3),
    ],
)
def test_counts_have_inclusive_bounds(name, draft, number):
    assert examine(name, draft, min=number, max=number).passed
    assert not examine(name, draft, min=number + 1).passed
    assert not examine(name, draft, max=number - 1).passed


@pytest.mark.parametrize(
    ("name", "options", "passing", "failing"),
    [
        ("contains", {"text": ["a", "B"]}, "A b", "a"),
        ("contains", {"text": "B", "case_sensitive": True}, "B", "b"),
        ("contains", {"text": "C++", "whole_word": True}, "in C++.", "in ABC++"),
        ("excludes", {"text": ["cat", "dog"]}, "cow", "a Dog"),
        ("excludes", {"text": "cat", "whole_word": True}, "catalogue", "a cat."),
        ("starts_with", {"text": "dear"}, "\nDear you", "Oh dear"),
        ("ends_with", {"text": "Bye", "case_sensitive": True}, "Bye\n", "bye"),
        ("regex", {"pattern": r"\d+"}, "a 1", "a"),
        ("regex", {"pattern": r"\d+", "min": 2, "max": 2}, "1 22", "1 2 3"),
        ("regex", {"pattern": r"\d", "max": 0}, "a", "1"),
        ("json", {}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
        ("json", {}, "[1]", "[NaN]"),
        ("json", {"schema": {"required": ["a"]}}, '{"a": 1}', "{}"),
        ("case", {"is": "lower"}, "été 1", "Été"),
        ("case", {"is": "upper"}, "ÉTÉ 1", "ÉTé"),
    ],
)
def test_a_check_tells_two_drafts_apart(name, options, passing, failing):
    assert examine(name, passing, **options).passed
    assert not examine(name, failing, **options).passed


def test_a_failed_count_gives_the_numbers():
    assert examine("words", "word " * 143, max=120).reason == "143 words; at most 120"


def test_a_slow_pattern_is_an_error_not_a_verdict(monkeypatch):
    monkeypatch.setattr(structure, "REGEX_SECONDS", 0.05)
    with pytest.raises(CheckError, match="simplify"):
        examine("regex", "a" * 60 + "!", pattern="(a|aa)+$")
