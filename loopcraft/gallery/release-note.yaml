loopcraft: 1
name: Release note
description: Turns a list of merged changes into a short note that says what users gain.
inputs:
  changes:
    description: Commit subjects or changelog lines
    default: |-
      feat(export): add CSV export to the reports page (#412)
      fix(auth): stop signing users out after 10 idle minutes (#418)
      perf(search): results load in 1 second, down from 4 (#421)
settings:
  max_rounds: 4
  max_tokens: 150000
nodes:
  write:
    kind: generator
    max_output_tokens: 400
    prompt: |-
      Write a release note for our users from these changes. Give one bullet for each change, in
      plain words, with no ticket numbers.

      {{ changes }}
  review:
    kind: evaluator
    rubric:
      criteria:
        - {id: short, check: words, max: 120, required: true}
        - {id: listed, check: bullets, min: 1}
        - id: no-commit-talk
          check: regex
          pattern: '#\d+|\b(feat|fix|perf|chore)\('
          means: ticket numbers or commit prefixes
          max: 0
          min: 0
        - {id: real-numbers, check: numbers_in_input}
        - id: complete
          ask: Does it mention every change in the input?
          weight: 2
        - id: benefit
          ask: Does it say what a user gains from the changes?
