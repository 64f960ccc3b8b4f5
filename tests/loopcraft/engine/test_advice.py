"""What a person is told to do about a failed call."""

import pytest

from loopcraft.engine.advice import Advisor


@pytest.mark.parametrize(
    ("model", "variables"),
    [
        ("cohere_chat/command-r", "COHERE_API_KEY"),
        ("gemini/gemini-flash-latest", "GOOGLE_API_KEY or GEMINI_API_KEY"),
        ("bedrock/claude", "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
    ],
)
def test_a_refused_key_names_the_variables_that_are_read(model, variables):
    ending = Advisor(model).explain_failed_call("It refused the key.", "key")
    assert f"Set a valid {variables} and restart" in ending.reason
