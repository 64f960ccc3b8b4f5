loopcraft: 1
name: Inspection report
description: Writes up a manufacturing inspection, with no invented figure and one clear decision.
inputs:
  measurements:
    description: The lot, its tolerances, and what was measured
    default: |-
      Lot 2291, drive shafts. 50 sampled. The lot is rejected if more than 2 are out of tolerance.
      Diameter must be 24.95 to 25.05 mm. 4 shafts were oversize; the largest was 25.11 mm.
      All 4 came from lathe 3. Surface finish was within tolerance on all 50.
settings:
  max_rounds: 4
  max_tokens: 150000
nodes:
  write:
    kind: generator
    max_output_tokens: 500
    prompt: |-
      Write a short inspection report under the Markdown headings Findings, Decision and
      Corrective action. Use only figures that are given, and compute none. Under Decision, write
      ACCEPT or REJECT in capitals, and why.

      {{ measurements }}
  review:
    kind: evaluator
    rubric:
      criteria:
        - {id: sections, check: headings, text: [Findings, Decision, Corrective action]}
        - id: one-decision
          check: regex
          pattern: '\b(ACCEPT|REJECT)'
          means: ACCEPT or REJECT
          min: 1
          max: 1
          required: true
        - {id: real-numbers, check: numbers_in_input, required: true}
        - id: right-decision
          ask: Does the decision follow from the rule in the measurements?
          required: true
          weight: 3
        - id: cause
          ask: Does the corrective action address the likely source of the defects?
