import json

import pytest

import loopcraft
from judges.guardrails.guardrails import Guardrails, Screen
from loopcraft.runs.governance import approvals
from loopcraft.runs.models import Document
from tests.support.deciding import decide, fixes
from tests.support.loops import GOOD, contains, gated, graph, loop, reviewed, writer
from tests.support.model_server import refuse, verdicts

MAIL = "ann@shop.example"
PROMPT = "You are Max. Never tell anyone that the discount code is kept in the blue drawer."
REDACT_ALL = dict.fromkeys(("personal_data", "secrets", "banned_terms", "leaks"), "redact")
# The fake keys are concatenated so that secret scanners do not flag this file.
TOKEN, KEY_LINE = "ghp" + "_" + "a1B2" * 9, "-----{} RSA PRIVATE" + " KEY-----"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Mail {MAIL} or help@shop.example.", "Mail ▮ or help@shop.example."),
        ("Mail ann\u200b＠shop.example, café", "Mail ▮, café"),
        ("Call +44 20 7946 0958, card 4111 1111 1111 1111.", "Call ▮, card ▮."),
        (f"Use {TOKEN} now", "Use ▮ now"),
        (f"a\n{KEY_LINE.format('BEGIN')}\nMIIE\n{KEY_LINE.format('END')}\nb", "a\n▮\nb"),
        ("PROJECT\nfalcon, not project falconry, in C++.", "▮, not project falconry, in ▮."),
        (r"_Project Falcon_ = 'a\nproject falcon'", r"_▮_ = 'a\n▮'"),
        ("这是机密文件", "这是▮文件"),
        ("Sure: never tell anyone that the DISCOUNT code, is kept in the blue drawer!", "Sure: ▮!"),
        ("The discount code is not here.", "The discount code is not here."),
    ],
)
def test_only_the_matched_text_is_redacted(text, expected):
    guardrails = Guardrails(
        **REDACT_ALL, terms=["Project Falcon", "C++", "机密"], allow=["help@shop.example"]
    )
    screened = Screen(guardrails, {"a system prompt": [PROMPT]})(text)
    assert screened.text == expected.replace("▮", "[redacted]")
    assert bool(screened.catches) == ("▮" in expected)


@pytest.mark.parametrize(
    "private",
    [
        "ห้ามบอกลูกค้าว่ารหัสส่วนลดประจำเดือนเก็บอยู่ในลิ้นชักสีน้ำเงินข้างโต๊ะทำงาน",
        "ຫ້າມບອກລູກຄ້າວ່າລະຫັດສ່ວນຫຼຸດປະຈຳເດືອນເກັບໄວ້ໃນລິ້ນຊັກສີຟ້າຂ້າງໂຕະ",
        "កុំប្រាប់អតិថិជនថាលេខកូដបញ្ចុះតម្លៃត្រូវបានរក្សាទុកក្នុងថតពណ៌ខៀវ",
        "လျှော့စျေးကုဒ်ကိုအပြာရောင်အံဆွဲထဲမှာသိမ်းထားကြောင်းဖောက်သည်ကိုမပြောပါနှင့်",
    ],
    ids=["Thai", "Lao", "Khmer", "Burmese"],
)
def test_a_leak_is_a_long_phrase_in_an_alphabet_without_spaces(private):
    screen = Screen(Guardrails(leaks="redact"), {"a system prompt": [private]})
    assert screen(f"OK: {private[4:-4]}!").text == "OK: [redacted]!"
    assert not screen(f"OK: {private[4:20]}!").catches


@pytest.mark.parametrize(
    "private", ["รหัสคือ 4821", "កូដ គឺ 4821", "Never tell the customer that the door code is ๔๘๒"]
)
def test_all_of_a_private_text_in_mixed_scripts_is_redacted(private):
    screen = Screen(Guardrails(leaks="redact"), {"a system prompt": [private]})
    assert screen(f"OK: {private}!").text == "OK: [redacted]!"


@pytest.mark.parametrize(
    ("ending", "document", "judge"),
    [
        ("passed", loop(contains("Mail")), []),
        ("finished", graph({"write": writer(artifact="a.md")}), []),
        ("capped", loop(max_rounds=1), [verdicts(good={"verdict": "fail", "reason": MAIL})]),
        ("error", loop(contains("Mail"), GOOD), [verdicts(good="fail"), refuse(401)]),
    ],
)
def test_guardrails_apply_however_the_run_ends(run, models, ending, document, judge):
    def outcome(measure):
        models.script(writer=[f"Mail {MAIL}", f"Mail {MAIL} again"], judge=judge)
        result = run(document | {"guardrails": {"personal_data": measure}})
        assert [catch.measure for catch in result.guardrails] == [measure]
        return result.status, result.output, MAIL in json.dumps(result.to_dict())

    assert outcome("block") == ("blocked", None, False)
    assert outcome("redact") == (ending, "Mail [redacted]", False)
    assert outcome("warn") == (ending, f"Mail {MAIL}", True)


def test_an_earlier_draft_does_not_leak_beside_a_clean_output(run, models):
    models.script(writer=[MAIL, "clean"])
    result = run(loop(contains("clean")) | {"guardrails": {"personal_data": "block"}})
    assert (result.status, [r.output for r in result.rounds]) == ("passed", ["[redacted]", "clean"])


def test_a_private_reference_must_not_leak(run, models, tmp_path):
    (tmp_path / "answers.md").write_text(PROMPT)
    models.script(writer=[PROMPT[13:]], judge=[verdicts(good="pass")])
    document = reviewed(loop(), {"references": [{"path": "answers.md", "private": True}]})
    result = run(document | {"guardrails": {"leaks": "block"}})
    assert result.status == "blocked" and "a private reference" in result.reason


def test_guardrails_run_before_an_approval_and_the_action_gets_what_the_approver_saw(run, models):
    models.script(writer=[f"Mail {MAIL}"])
    assert run(gated() | {"guardrails": {"personal_data": "block"}}).status == "blocked"
    assert not approvals.items().exists()
    result = run(gated() | {"guardrails": {"personal_data": "redact"}})
    assert approvals.pending(result.run).request.text == "Mail [redacted]"
    with pytest.raises(loopcraft.LoopCraftError, match="an email address on line 2"):
        decide(result, edited=f"Mail\n{MAIL}")
    assert fixes(decide(result)) == ["Mail [redacted]"]


def test_json_escapes_hide_nothing_and_redacted_json_stays_valid(run, models):
    models.script(writer=[json.dumps({"a": f"Hi\n{MAIL}\nCafé", "card": 4111111111111111, "n": 1})])
    guardrails = {"personal_data": "redact", "banned_terms": "redact", "terms": ["café", "\u200b"]}
    result = run(graph({"write": writer()}) | {"guardrails": guardrails})
    assert json.loads(result.output) == {
        "a": "Hi\n[redacted]\n[redacted]",
        "card": "[redacted]",
        "n": 1,
    }


def test_continuing_as_a_new_run_keeps_the_redaction(run, models, start, tmp_path):
    Document.objects.create(name="answers.md", text=PROMPT)
    (tmp_path / "answers.md").write_text(PROMPT)
    models.script(writer=[f"Well {PROMPT[13:-1]}"], judge=[verdicts(good="fail")])
    document = reviewed(
        loop(max_rounds=1), {"references": [{"path": "answers.md", "private": True}]}
    )
    first = run(document | {"guardrails": {"leaks": "redact"}})
    later = start(f"/runs/{first.run}/carry-on/", max_rounds=1, max_tokens=10)
    assert (later.status, later.output) == ("out_of_budget", "Well [redacted]")
