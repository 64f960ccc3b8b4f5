loopcraft: 1
name: Python function
description: Code that must pass ruff and its unit tests. An administrator registers both commands first.
inputs:
  task:
    description: What the function must do
    default: |-
      parse_duration(text) returns the seconds in a duration such as "1h30m", "45s" or "2m5s".
      It raises ValueError for an empty text, and for any text that is not such a duration.
  tests:
    description: Tests for pytest. They import from `solution`.
    default: |
      import pytest

      from solution import parse_duration


      def test_one_unit():
          assert parse_duration("45s") == 45


      def test_several_units():
          assert parse_duration("1h30m") == 5400
          assert parse_duration("2m5s") == 125


      @pytest.mark.parametrize("text", ["", "soon", "5x"])
      def test_anything_else_is_refused(text):
          with pytest.raises(ValueError):
              parse_duration(text)
settings:
  max_rounds: 4
  max_tokens: 60000
nodes:
  write:
    kind: generator
    artifact: solution.py
    max_output_tokens: 700
    prompt: |-
      Write this Python function. Reply with one code block that holds the function and its imports,
      with no tests and no examples.

      {{ task }}

      It must pass these tests:
      {{ tests }}
  gate:
    kind: evaluator
    rubric:
      criteria:
        - {id: lint, check: command, command: ruff, file: solution.py, required: true}
        - id: tests
          check: command
          command: pytest
          file: solution.py
          tests: "{{ tests }}"
          tests_file: test_solution.py
          weight: 3
          required: true
