# Every key and every check of the second release.
loopcraft: 1
id: every.key
name: Every key
description: It is valid, and is not meant to pass.
imported_from: euleragent
unsupported: [memory]
inputs:
  topic: {description: What to write about, default: "1.10"}
  voice: {default: plain, trusted: true}
  photo: {type: image}
settings:
  max_rounds: 3
  budget_usd: 0.25
  max_tokens: 80000
  patience: 2
  on_limit: block
  retries: 1
  timeout_seconds: 30
  max_tool_calls: 4
  output_artifact: note.md
  separate_approver: true
  keep_texts_days: 30
  require_calibration: true
guardrails:
  personal_data: redact
  secrets: block
  leaks: warn
  banned_terms: block
  terms: [Project Falcon]
  allow: [help@shop.example]
nodes:
  triage:
    kind: router
    model: openai/gpt-4o-mini
    max_output_tokens: 50
    temperature: 0
    ask: "Does {{ topic }} need a note?"
    routes: [yes, no]
    reasoning: none
    max_thinking_tokens: 0
    options: {seed: 1}
  search: {kind: retriever, documents: ["polic*.md"], query: "{{ topic }}", passages: 3}
  outline: {kind: generator, agent: support, prompt: "Outline {{ nodes.search.output }}"}
  write:
    kind: generator
    model: openai/gpt-4o-mini
    max_output_tokens: 300
    temperature: 0.5
    system: "Your voice is {{ voice }}."
    prompt: 'Write on {{ topic }} and {{ photo }} from {{ nodes.outline.output }} as {"note": "..."}. So far: {{ run.artifacts }} {{ "{{" }}'
    reasoning: low
    max_thinking_tokens: 800
    options:
      seed: 7
      top_p: 0.9
      top_k: 40
      min_p: 0.05
      frequency_penalty: 0.1
      presence_penalty: 0.2
      repetition_penalty: 1.1
      stop: [END]
    artifact: note.md
    plan: true
    drafts: 2
    output_schema: {type: object, required: [note], properties: {note: {type: string}}}
    tools:
      allow: ["*"]
      exclude: [notify]
      first: look
      max_steps: 2
      approve_all: true
      deadline_seconds: 60
  review:
    kind: evaluator
    max_rounds: 2
    max_output_tokens: 500
    temperature: 0.2
    one_call_each: true
    panel: {models: [openai/gpt-4o, openai/gpt-4.1], samples: 2, vote: unanimity}
    rubric:
      threshold: 0.8
      min_confidence: 0.7
      min_agreement: 0.9
      require_evidence: true
      references: [policy.md, {path: answers.md, private: true}]
      sources: [search, outline]
      rules:
        - {pattern: "jargon|technical", severity: high, fix: Say what the reader saw.}
      criteria:
        - id: day
          ask: Does it name a day?
          weight: 2.5
          required: true
          require_evidence: false
          examples:
            - {output: It ships soon., verdict: fail, reason: Soon is no day., inputs: {topic: Shipping}}
        - {id: clear, ask: "Who could follow it?", scale: [no, partly, yes], pass_level: 1}
        - {id: cites, check: citations, min: 1}
        - {id: topic, check: contains, text: "{{ topic }}"}
        - {id: words, check: words, min: 1, max: 120}
        - {id: characters, check: characters, min: 1, max: 900}
        - {id: sentences, check: sentences, min: 1, max: 9}
        - {id: paragraphs, check: paragraphs, min: 1, max: 3}
        - {id: bullets, check: bullets, min: 0, max: 5}
        - {id: contains, check: contains, text: 1.10, case_sensitive: true, whole_word: true}
        - {id: excludes, check: excludes, text: [soon, later], case_sensitive: true, whole_word: true}
        - {id: starts, check: starts_with, text: "{", case_sensitive: true}
        - {id: ends, check: ends_with, text: "}", case_sensitive: true}
        - {id: case, check: case, is: lower}
        - {id: regex, check: regex, pattern: '\d+', min: 2, max: 4, means: number}
        - {id: equals, check: equals, text: "{}", case_sensitive: true}
        - {id: one-of, check: one_of, text: ["{}", "[]"], case_sensitive: true}
        - {id: number, check: number, label: pressure, min: 0.5, max: 100}
        - {id: json, check: json, schema: {type: object}}
        - {id: json-path, check: json_path, path: $.count, equals: 3, min: 1, max: 5}
        - {id: yaml, check: yaml}
        - {id: python, check: python}
        - {id: headings, check: headings, text: [Cause, Fix], in_order: true}
        - {id: language, check: language, is: no}
        - {id: reading, check: reading_level, min: 2, max: 9}
        - {id: quotes, check: quotes_in_input, input: topic}
        - {id: numbers, check: numbers_in_input, input: topic}
        - {id: personal, check: no_personal_data, allow: [help@shop.example]}
        - {id: secrets, check: no_secrets, allow: [example]}
        - {id: appeal, check: no_appeal}
        - {id: tests, check: command, command: lint, file: a.py, tests: "# {{ topic }}", tests_file: test_a.py}
  facts:
    kind: evaluator
    model: openai/gpt-4o-mini
    reasoning: none
    max_thinking_tokens: 0
    options: {seed: 3}
    method: probability
    escalate: {model: openai/gpt-4o, between: [0.2, 0.8]}
    rubric:
      sources: [search]
      criteria:
        - {id: polite, ask: "Is it polite?", cutoff: 0.35}
        - {id: true-to-sources, supported_by: [topic, search], cutoff: 0.6}
  edit:
    kind: evaluator
    model: openai/gpt-4o
    holistic:
      instructions: Could it be published?
      routes: [accept, revise, refuse]
      references: [policy.md]
      examples:
        - {output: It ships on Monday., verdict: pass}
  sign_off: {kind: approval, message: "Record {{ topic }}?", deadline_seconds: 86400, max_rounds: 2}
  apply:
    kind: action
    tool: sample.record_fix
    arguments: {device: "{{ topic }}", fix: "{{ nodes.write.output.note }}"}
edges:
  - {from: triage, to: search, when: route == yes or inputs.voice != "plain"}
  - {from: triage, to: block, when: route == no}
  - {from: search, to: outline}
  - {from: outline, to: write}
  - {from: write, to: review, when: true}
  - {from: review, to: facts, when: passed}
  - {from: review, to: block, when: unsure and not judge.confidence >= 0.5}
  - {from: review, to: block, when: failed and (round > 1 and judge.score < 0.2)}
  - {from: review, to: write, when: failed}
  - {from: facts, to: edit, when: passed and nodes.write.output.note != ""}
  - {from: facts, to: write}
  - {from: edit, to: sign_off, when: judge.route == accept}
  - {from: edit, to: write, when: judge.route == revise}
  - {from: edit, to: block, when: judge.route == refuse}
  - {from: sign_off, to: apply, when: approved}
  - {from: sign_off, to: write, when: rejected}
  - {from: apply, to: finish}
layout:
  triage: {x: 0, y: 0}
  write: {x: 0, y: 180}
