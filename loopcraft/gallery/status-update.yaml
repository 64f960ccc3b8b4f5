loopcraft: 1
name: Status update for customers
description: Turns an engineer's incident notes into a short update that customers can read.
inputs:
  notes:
    description: The incident notes, however rough
    default: |-
      09:10 UTC checkout returning 502s, about 30% of orders failing.
      Cause: Redis failover left the connection pool stale.
      09:55 UTC restarted the pods, all good now. Nobody was charged twice.
settings:
  max_rounds: 4
  budget_usd: 0.25
nodes:
  write:
    kind: generator
    max_output_tokens: 400
    prompt: |-
      Rewrite these incident notes for our customers, in plain words with no technical terms. Reply
      with only three short sentences: what went wrong for them, whether it is fixed, and that we
      are sorry. Use only facts from the notes.

      {{ notes }}
  review:
    kind: evaluator
    rubric:
      criteria:
        - id: short
          check: words
          max: 70
        - id: no-jargon
          check: excludes
          text: [Redis, pods, failover, "502"]
        - id: impact
          ask: Does it say which service or feature was affected?
        - id: apology
          ask: Does it apologise to customers?
          # A small judge that answers by probability is too ready to say yes to these two.
          cutoff: 0.9
        - id: facts
          supported_by: [notes]
          cutoff: 0.75
