loopcraft: 1
name: Cited summary
description: Summarises a text with quotations, and checks that each one occurs in the source.
inputs:
  source:
    description: The text to summarise
    default: |-
      The library opened on Sundays for a trial of 12 weeks. Visits rose by 18% over the trial, and
      most Sunday visitors were families with young children. Staff costs rose by 9%. Saturday
      visits fell slightly, so some of the gain was only moved from one day to another. The board
      will decide in March whether Sunday opening continues.
settings:
  max_rounds: 4
  max_tokens: 150000
nodes:
  write:
    kind: generator
    max_output_tokens: 400
    prompt: |-
      Summarise this text in three bullets, drawbacks included. End each bullet with a few words
      copied exactly from the text, in double quotation marks.

      {{ source }}
  review:
    kind: evaluator
    rubric:
      criteria:
        - {id: three-points, check: bullets, min: 3, max: 4}
        - id: has-quotes
          check: regex
          pattern: '["“][^"“”\n]{8,}["”]'
          means: quotations
          min: 2
        - {id: real-quotes, check: quotes_in_input, required: true, weight: 2}
        - {id: real-numbers, check: numbers_in_input, required: true}
        - id: supported
          ask: Is every claim supported by the source?
          weight: 2
        - id: main-point
          ask: Does it give the main finding of the source?
