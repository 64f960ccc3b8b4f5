"""The hints for a loop file that cannot be parsed."""

import pytest

from loopcraft.spec.parsing import parse
from loopcraft.spec.problems import InvalidLoopError


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("```yaml\nloopcraft: 1\n```\n", "Line 1 is a Markdown code fence"),
        ('{\n  // The format.\n  "loopcraft": 1\n}', "Line 2 is a comment"),
        ("prompt: |\n  ```\n  // code\n  ```\nname: a: b\n", "Check the indentation"),
    ],
)
def test_a_syntax_error_names_what_was_pasted_with_the_file(text, hint):
    with pytest.raises(InvalidLoopError, match=hint):
        parse(text)
