loopcraft: 1
name: Support reply
description: Answers a customer's ticket, and checks the answer against your refund policy.
inputs:
  ticket:
    description: What the customer wrote
    default: |-
      My kettle arrived 12 days ago and the lid is cracked. I want my money back. This is the
      second time that an order has gone wrong. - Priya
settings:
  max_rounds: 4
  max_tokens: 150000
nodes:
  policy:
    kind: retriever
    documents: [support-policy.md]
    # Every section matches "policy", so a short policy is given whole, and a long one in part.
    query: "policy {{ ticket }}"
  write:
    kind: generator
    max_output_tokens: 400
    system: You answer tickets for a kitchen shop. Offer only what its policy allows.
    prompt: |-
      Write a reply of under 100 words to this ticket. Sign it "Customer care".

      {{ ticket }}

      Follow this policy, without citing it:
      {{ nodes.policy.output }}
  review:
    kind: evaluator
    rubric:
      # The judge reads the policy again every round, so editing it changes what passes.
      references: [support-policy.md]
      criteria:
        - {id: short, check: words, max: 130}
        - id: no-blanks
          check: regex
          pattern: '\[[^\]]+\]'
          means: blanks in square brackets
          max: 0
          min: 0
        - {id: no-secrets, check: no_secrets, required: true}
        - id: remedy
          ask: Is the remedy that it offers the one that the policy gives for this case?
          required: true
          weight: 3
        - id: next-step
          ask: Does it tell the customer what to do next?
        - id: apology
          ask: Does it apologise?
