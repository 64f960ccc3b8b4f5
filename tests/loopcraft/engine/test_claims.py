"""Test `supported_by`, and the passages that a draft is divided into."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judges.llm.claims import MAX_CLAIMS
from judges.llm.prompt import Material, reply_schema
from judges.rubric.criteria import Question
from judges.text.passages import split_passages
from loopcraft.runs.governance.purged_fields import purge_request
from loopcraft.spec.problems import InvalidLoopError
from tests.support.judges import last_turn
from tests.support.loops import loop, reviewed
from tests.support.model_server import prompt_of, verdicts, yes

NOTES = "Checkout failed at 09:10.\nNobody was charged twice."
DRAFT = "## Update\n\n- Checkout failed at 09:10.\n- You get a <b>voucher</b>.\n\nSorry!"
SOURCE = "Checkout failed at 09:10."
FACTS = {"id": "facts", "supported_by": ["notes"]}


def checked(criterion=FACTS, rubric=None, **keys):
    return reviewed(loop(criterion, inputs=["notes", "other"], max_rounds=2), rubric, **keys)


def judge(request):
    """Support every claim except one about a voucher, by either method."""
    if request.get("logprobs"):
        return yes(0.1 if "voucher" in last_turn(request) else 0.9)
    claims = re.findall(r"<(claim-\d+)>\n(.*?)\n</", last_turn(request), re.DOTALL)
    return verdicts(
        **{
            name: {
                "verdict": "fail" if "voucher" in text else "pass",
                "evidence": text.split("- ")[-1],
            }
            for name, text in claims
        }
    )


@pytest.mark.parametrize("method", ["reasoning", "probability"])
def test_an_unsupported_claim_fails_is_underlined_and_is_named_in_the_feedback(
    run, models, client, method
):
    models.script(writer=[DRAFT, "Checkout failed at 09:10."], judge=[judge])
    result = run(checked(method=method), notes=NOTES, other="A voucher is due.")
    first, second = (one.verdicts[0] for one in result.rounds)
    assert (first.verdict, second.verdict, result.status) == ("fail", "pass", "passed")
    assert [(claim.text, claim.supported, claim.source) for claim in first.claims] == [
        ("Update\n\n- Checkout failed at 09:10.", True, SOURCE),
        ("You get a <b>voucher</b>.", False, None),
        ("Sorry!", True, None),
    ]
    assert "Not supported: “You get a <b>voucher</b>.”" in last_turn(models.asked("writer")[1])
    assert not any("is due" in prompt_of(request) for request in models.asked("judge"))
    marks = re.findall(
        r"<mark [^>]*is-fail[^>]*>(.*?)</mark>", client.get(f"/runs/{result.run}/").text
    )
    assert marks == ["You get a &lt;b&gt;voucher&lt;/b&gt;."]


def test_a_claim_that_the_judge_skips_or_doubts_never_passes(run, models):
    models.script(writer=["One. Two."], judge=[verdicts(**{"claim-1": "pass"})])
    assert run(checked(), notes=NOTES, other="").status == "error"
    models.script(judge=[verdicts(**{"claim-1": "pass", "claim-2": "unsure"})])
    [verdict] = run(checked(), notes=NOTES, other="").rounds[0].verdicts
    assert (verdict.verdict, [claim.supported for claim in verdict.claims]) == (
        "unsure",
        [True, False],
    )


def test_a_long_draft_is_checked_whole_in_a_bounded_number_of_calls(run, models):
    long = " ".join(f"Order {n} failed." for n in range(150)) + " Have a voucher."
    models.script(writer=[long], judge=[judge])
    [verdict] = run(checked(method="probability"), notes=NOTES, other="").rounds[0].verdicts
    assert verdict.verdict == "fail" and len(models.asked("judge")) <= MAX_CLAIMS
    assert " ".join(claim.text for claim in verdict.claims) == long


def test_a_private_reference_is_a_source_that_the_writer_never_hears(run, models, tmp_path):
    (tmp_path / "policy.md").write_text(NOTES)
    models.script(writer=[DRAFT], judge=[judge])
    rubric = {"references": [{"path": "policy.md", "private": True}]}
    result = run(checked({"id": "facts", "supported_by": "policy.md"}, rubric), notes="", other="")
    assert result.rounds[0].verdicts[0].claims[0].source == SOURCE
    assert not any("charged twice" in prompt_of(request) for request in models.asked("writer"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"supported_by": ["note"]}, "Did you mean “notes”"),
        ({"supported_by": []}, "names no source"),
        ({"ask": "True?"}, "never both"),
    ],
)
def test_a_wrong_source_is_refused(run, keys, message):
    with pytest.raises(InvalidLoopError, match=message):
        run(checked(FACTS | keys), notes="", other="")


_PIECES = [
    "One",
    "two",
    ". ",
    "! ",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "2) ",
    "## ",
    "**",
    "> ",
    "。",
    "字",
    "①",
    " ",
    "\r\n",
    "#",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=30).map("".join), st.sampled_from([None, 1, 3]))
def test_passages_are_in_the_text_in_order_and_leave_out_no_word(text, limit):
    passages = split_passages(text, limit)
    assert re.search(".*".join(map(re.escape, passages)), text, re.DOTALL)
    assert all("".join(passages).count(word) == text.count(word) for word in ("One", "two", "字"))
    assert len(passages) <= (limit or len(passages))


def test_a_local_judge_can_quote_only_the_draft_and_those_quotes_are_purged():
    material = Material("Checkout failed. Sorry!", {"notes": NOTES})
    schema = reply_schema([Question(id="a", ask="?")], material, exact=True)
    [entry] = schema["properties"]["verdicts"]["prefixItems"]
    assert entry["properties"]["evidence"]["enum"] == ["", "Checkout failed.", "Sorry!"]
    assert "Checkout" not in json.dumps(purge_request({"schema": schema}))
