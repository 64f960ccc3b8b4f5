"""What a loop's author writes: its file, conditions, templates and criteria."""

import json
from decimal import Decimal
from random import Random

from benchmarks.fuzz.mutations import mutate, mutate_json, mutate_one_of
from judges.checks.json_paths import find_path_error, select_values
from judges.rubric.pasted_lists import as_criterion, list_items, suggest_id
from judges.rubric.rubric import read_criterion
from loopcraft.agents.body_template import VARIABLES, check_template, fill_template, inputs_used_by
from loopcraft.errors import UsageError
from loopcraft.retrieval.patterns import matching_names
from loopcraft.spec import variables
from loopcraft.spec.conditions import Outcome, parse_condition
from loopcraft.spec.conditions.coverage import Exit, exit_coverage
from loopcraft.spec.parsing import parse
from loopcraft.spec.validation import validate

CONDITIONS = (
    "failed and (judge.score < 0.5 or not round >= 4)",
    "inputs.a == 'it''s' or route != \"audit\" or 1e3 > inputs.b",
    "not not (unsure or judge.confidence <= inputs.a) and judge.route == revise",
)
TEMPLATES = ('Write {{ topic }} as {"a": {"b": 1}}, {{ "{{" }} after {{nodes.write.output}}.',)
LOOP = {
    "loopcraft": 1,
    "inputs": {"q": {"default": "a"}},
    "settings": {"max_rounds": 2, "budget_usd": 0.5},
    "nodes": {
        "search": {"kind": "retriever", "documents": ["a/*"], "query": "{{ q }}", "passages": 5},
        "write": {
            "kind": "generator",
            "prompt": "{{ nodes.search.output }} {% if q %}{{ q }}",
            "options": {"seed": 7},
            "output_schema": {"type": "object", "properties": {"a": {"type": "string"}}},
        },
        "review": {
            "kind": "evaluator",
            "method": "probability",
            "escalate": {"model": "openai/gpt-4o", "between": [0.1, 0.9]},
            "rubric": {
                "sources": ["search"],
                "criteria": [
                    {"id": "a", "supported_by": ["search"], "cutoff": 0.35},
                    {"id": "b", "check": "regex", "pattern": "^{{ q }}|b+", "max": 2},
                ],
            },
        },
    },
}
LISTS = (
    "# Checklist\n1. Under 100 words\n2. Tone:\n   - [x] **Warm**, not ~~cold~~\n   - No emoji\n",
    '• Mentions "Café" or `tea`\no\tBetween two and 5 sentences\n> Does not contain “a”, “b”\n',
    "| Rule | Why |\n|---|---|\n| Ends with a question mark | [see](http://a.example) |\nIn French",
    'Avoid:\n- Starts with "Dear"\n- At most 1,200 characters\n- Valid JSON\n- Exactly 3 bullets',
)
PATTERNS = ("policies/**/*.md", "./a/../é [1]?/*", "**/**/a*b*c", "/a/.b/~$c")
PATHS = ("$.a[0].b", "a[?@.b > 1 && match(@.c, 'x.*')]['c']", "$..a[-1:0:-1]", "[?count(@.*) == 1]")
BODY = {"question": "{{ prompt }}", "context": [{"text": "{{ round }}: {{ inputs.a }}"}], "n": 1.5}


def loop_file(random: Random, size: int) -> None:
    loop = validate(parse(mutate_json(LOOP, random, size)))
    assert validate(parse(json.dumps(loop.document()))).document() == loop.document()


def condition(random: Random, size: int) -> None:
    when = mutate(random.choice(CONDITIONS), random, random.choice((200, 900, size)))
    given = mutate("0.5", random, size)
    parse_condition(when).truth({"inputs.a": given, "inputs.b": given, "round": Decimal(1)})
    exit_coverage((when,), (Exit(Outcome.FAILED),))


def template(random: Random, size: int) -> None:
    template = mutate(random.choice(TEMPLATES), random, size)
    variables.only_variable(template)
    variables.fixed_parts(template, {"topic": "{{ a }}"})
    assert variables.renamed(template, {}) == variables.render_known(template, {}) == template
    assert variables.render(variables.literal(template), {}) == template


def pasted_list(random: Random, size: int) -> None:
    for item in list_items(mutate_one_of(LISTS, random, size)):
        criterion = as_criterion(item)
        assert suggest_id(criterion)
        if "check" in criterion:
            read_criterion({"id": "a", **criterion})


def document_pattern(random: Random, size: int) -> None:
    pattern, name = mutate_one_of(PATTERNS, random, size), mutate_one_of(PATTERNS, random, 500)
    list(matching_names([pattern], [name, "policies/a/b.md"]))


def json_path(random: Random, size: int) -> None:
    path = mutate_one_of(PATHS, random, size)
    if error := find_path_error(path):
        raise UsageError(error)
    select_values(path, {"a": [{"b": 2, "c": "xy"}, [None, "a"]]})


def body_template(random: Random, size: int) -> None:
    check_template(text := mutate_json(BODY, random, size))
    inputs = dict.fromkeys(inputs_used_by(text), '"')
    body = fill_template(text, {**dict.fromkeys(VARIABLES), "inputs": inputs})
    json.dumps(body, allow_nan=False)
