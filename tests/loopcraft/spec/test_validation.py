import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from loopcraft import InvalidLoopError
from loopcraft.base.textfile import read_text
from loopcraft.spec.parsing import parse
from loopcraft.spec.validation import validate
from tests.support.loops import GOOD, graph, loop, writer
from tests.support.problems import warnings_in

WIRED = ["write review", "review finish passed", "review write failed"]


def read(document):
    return validate(parse(document if isinstance(document, str) else json.dumps(document)))


def problems(document):
    with pytest.raises(InvalidLoopError) as caught:
        read(document)
    return caught.value.problems


@pytest.mark.parametrize("written", [dict, json.dumps])
@pytest.mark.parametrize(
    "reference", ["#/$defs/missing", "#nowhere", "other.json", "#/required", "#/required/first"]
)
def test_a_broken_reference_in_a_schema_is_reported_with_its_place(reference, written):
    schema = written({"required": ["a"], "properties": {"a": {"anyOf": [{"$ref": reference}]}}})
    message = f"At $.properties.a.anyOf[0], the schema refers to {reference}, which is not in it."
    contract = graph({"write": writer(output_schema=schema)})
    for document in (contract, loop({"id": "json", "check": "json", "schema": schema})):
        read(document)
        [warning] = warnings_in(document)
        assert (warning.code, warning.message) == ("BROKEN_SCHEMA_REFERENCE", message)


@pytest.mark.parametrize(
    "reference", ["#", "#/$defs/item", "#item", "http://json-schema.org/draft-07/schema#"]
)
def test_a_reference_that_can_be_followed_is_accepted(reference):
    schema = {
        "$defs": {"item": {"$anchor": "item"}},
        "properties": {"a": {"$ref": reference}, "$ref": {"const": {"$ref": "only data"}}},
    }
    assert not warnings_in(graph({"write": writer(output_schema=schema)}))


def test_an_invalid_schema_with_a_reference_is_reported_once():
    schema = {"properties": 5, "$ref": "#/$defs/missing"}
    [problem] = problems(graph({"write": writer(output_schema=schema)}))
    assert problem.message.startswith("The schema is wrong at $.properties")


def test_every_error_is_reported_at_once_with_its_place_and_a_hint():
    found = problems("""\
loopcraft: 1
inputs: [topic]
settings: {max_round: 3}
nodes:
  write: {kind: generator, prompt: "About {{ topik }}"}
  review:
    kind: evaluator
    rubric:
      threshold: 2
      criteria:
        - {id: a, check: wrods}
        - {id: a, ask: "Good?", ask: "Bad?"}
  spare: {kind: generator, prompt: x}
edges:
  - {from: write, to: review}
  - {from: review, to: write, when: failed}
  - {from: spare, to: finnish}
""")
    assert {(p.code, p.where) for p in found} == {
        ("UNKNOWN_KEY", "settings.max_round (line 3)"),
        ("UNBOUNDED_CYCLE", "settings.max_rounds (line 3)"),
        ("UNKNOWN_VARIABLE", "nodes.write.prompt (line 5)"),
        ("JUDGE_ROUTE_COVERAGE_ERROR", "nodes.review (line 6)"),
        ("INVALID_VALUE", "nodes.review.rubric.threshold (line 9)"),
        ("UNKNOWN_CHECK", "nodes.review.rubric.criteria[0] (line 11)"),
        ("DUPLICATE_ID", "nodes.review.rubric.criteria[1].id (line 12)"),
        ("DUPLICATE_KEY", "nodes.review.rubric.criteria[1].ask (line 12)"),
        ("UNREACHABLE_NODE", "nodes.spare (line 13)"),
        ("UNKNOWN_NODE", "edges[2].to (line 17)"),
    }
    hints = " ".join(p.hint for p in found)
    assert all(f"“{word}”" in hints for word in ("max_rounds", "topic", "words", "finish"))
    assert all(p.hint for p in found)


@pytest.mark.parametrize(
    ("document", "code"),
    [
        ("", "SYNTAX_ERROR"),
        ("[]", "INVALID_VALUE"),
        ("a: [", "SYNTAX_ERROR"),
        ("a: " + "[" * 500 + "]" * 500, "TOO_LARGE"),
        ("a: &a [*a]", "TOO_LARGE"),
        (loop() | {"loopcraft": 2}, "UNKNOWN_FORMAT"),
        (loop() | {"nodes": {}}, "NO_ENTRY_NODE"),
        (loop() | {"api_key": "x"}, "UNKNOWN_KEY"),
        (loop(GOOD | {"scale": ["only"]}), "INVALID_VALUE"),
        (loop(GOOD | {"weight": 0}), "INVALID_VALUE"),
        (loop({"id": "a", "check": "words", "min": 3, "max": 2}), "INVALID_VALUE"),
        (loop({"id": "a", "check": "regex", "pattern": "("}), "INVALID_VALUE"),
        (loop(max_rounds=0), "INVALID_VALUE"),
        (loop(budget_usd=-1), "INVALID_VALUE"),
        (loop(budget_usd="NaN"), "INVALID_VALUE"),
        (loop(max_rounds=None), "UNBOUNDED_CYCLE"),
        (loop(edges=["write write", *WIRED]), "UNBOUNDED_CYCLE"),
        (loop(edges=["write review passed", *WIRED]), "IMPOSSIBLE_CONDITION"),
        (loop(edges=["write review", "review write"]), "DEAD_END"),
        (loop(edges=[WIRED[0], "review write passed", WIRED[2], "review finish"]), "DEAD_END"),
        (loop(edges=[*WIRED, "review finish pased"]), "UNKNOWN_CONDITION"),
    ],
)
def test_each_error_has_its_code(document, code):
    assert code in [problem.code for problem in problems(document)]


@pytest.mark.parametrize(
    ("text", "named"),
    [("a:\n\tb: 1", "Line 2 has a tab"), ("a:\xa01\nb: 2", "Line 1 has a no-break")],
)
def test_an_invisible_character_is_named_in_the_hint(text, named):
    assert named in problems(text)[0].hint


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = yaml.safe_dump(loop(prompt="Café\nnext"), sort_keys=False, allow_unicode=True)
    (tmp_path / "loop.yaml").write_text(text, encoding, newline="\r\n")
    assert read(read_text(tmp_path / "loop.yaml")) == read(text)


def test_implied_edges_equal_written_ones_and_layout_changes_nothing():
    placed = loop(edges=WIRED) | {"layout": {"write": {"x": 1, "y": 2}}}
    assert read(loop()).document() == read(placed).document()


def test_text_stays_as_typed():
    text = yaml.safe_dump(loop("CRITERIA"), sort_keys=False).replace(
        "- CRITERIA",
        "- {id: 1, ask: 007, scale: [no, partly, yes]}\n"
        "      - {id: v, check: contains, text: 1.10}",
    )
    question, check = read(text).nodes["review"].rubric.criteria
    assert (question.id, question.ask, question.scale) == ("1", "007", ("no", "partly", "yes"))
    assert check.text == ("1.10",)


def places(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*place, key))


RICH = json.dumps(loop(GOOD, {"id": "j", "check": "json", "schema": {}}, inputs=["a"], edges=WIRED))
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.sampled_from(list(places(json.loads(RICH)))[1:]), junk)
def test_junk_anywhere_gives_a_loop_or_our_own_error(place, value):
    holder = document = json.loads(RICH)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    try:
        valid = read(document)
    except InvalidLoopError as error:
        assert all(p.code and p.message and p.hint and p.line for p in error.problems)
    else:
        assert read(valid.document()).document() == valid.document()
