import json
import re
import sys
import threading
from decimal import Decimal
from random import Random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from canvas.studio.boards import open_board
from judges.examples import Example
from loopcraft.calibration.examples import examples_of, save_examples
from loopcraft.gateway.prices import Rates
from loopcraft.runs.batches.inline import execute_batch
from loopcraft.runs.budget.monthly_limit import set_limit, spent_this_month
from loopcraft.runs.config.tool_registry import COMMANDS
from loopcraft.runs.config.workspace_models import set_price
from loopcraft.runs.launch.fork import Continuation, continue_run
from loopcraft.runs.models import Batch, Document, Run
from loopcraft.runs.queries.history import find_run
from loopcraft.sandbox.program import Program
from tests.support.every_route import Visitor
from tests.support.judges import CRITERIA, draft_of
from tests.support.loops import contains, loop, reviewed
from tests.support.model_server import opinion, prompt_of, refuse, verdicts
from tests.support.withheld_runs import Planter
from tests.support.workers import execute_now

SHORT = {"id": "short", "check": "words", "max": 4}
TEXTS = {"Ann ships on Monday": "good", "Soon": "bad", "It ships on Monday, we hope": ""}


def asked(request):
    words = {"date": "name a day", "owner": "say who"}
    return [name for name, word in words.items() if word in prompt_of(request)]


def judge(request):
    met = {"date": "Monday" in draft_of(request), "owner": "Ann" in draft_of(request)}
    return verdicts(**{name: "pass" if met[name] else "fail" for name in asked(request)})


class Page:
    def __init__(self, client, board):
        self.client, self.board, self.url = client, board, f"/loops/{board.pk}/rubric/"

    def get(self, **query):
        response = self.client.get(self.url, query)
        assert response.status_code == 200, response.text
        return response

    @property
    def columns(self):
        return self.get().context["bench"].columns

    def row(self, name):
        return [column.cells[name].state for column in self.columns]

    def key(self, name):
        return next(k for k, id_ in self.get().context["bench"].rows.items() if id_ == name)

    def post(self, action, **values):
        return self.client.post(f"{self.url}{action}/", values)

    def start(self):
        assert self.post("judge", plan=self.get().context["plan"].fingerprint).status_code == 204
        return Batch.objects.latest("pk").pk

    def judge(self):
        execute_batch(self.start(), threading.Event())


@pytest.fixture
def bench(client, board_of, models, monkeypatch):
    monkeypatch.setattr("canvas.workbench.judging.enqueue_batch", lambda batch: None)
    models.script(judge=[judge])

    def make(document=None, texts=TEXTS):
        board = board_of(document or loop(SHORT, *CRITERIA))
        examples = [Example("row", text, label=label) for text, label in texts.items()]
        save_examples(board.pk, "review", examples)
        return Page(client, board)

    return make


def test_only_changed_cells_are_paid_for(bench, edit, models):
    set_price("openai/judge", Rates(Decimal(1), Decimal(1), None))
    page = bench()
    assert (page.row("short"), page.row("date")) == (["pass", "pass", "fail"], ["unjudged"] * 3)
    assert [column.result for column in page.columns] == [None, None, "fail"]
    worst = page.get().context["plan"].worst
    assert not models.requests and "Judge 6 cells" in page.get().text
    page.judge()
    assert page.row("date") == ["pass", "fail", "pass"]
    assert [(c.result, c.score) for c in page.columns][:2] == [("pass", 1), ("fail", 1 / 3)]
    assert spent_this_month() == Decimal("0.0003") < worst.cost_usd and worst.calls == 3

    date = page.key("date")
    edit(page.board, "change", row=page.key("owner"), id="who", weight="3", required="on")
    edit(page.board, "change", row=page.board.nodes.last().key, threshold="0.5")
    assert page.get().context["plan"] is None and page.columns[0].result == "pass"

    edit(page.board, "change", row=date, ask="Does it name a day of the week?")
    assert page.row("date") == ["unjudged"] * 3 and "was pass" in page.get().text
    assert page.columns[0].score is None
    page.judge()
    assert [asked(request) for request in models.requests[3:]] == [["date"]] * 3

    edit(page.board, "change", row=date, ask=CRITERIA[0]["ask"])
    assert page.get().context["plan"] is None
    assert page.board.loop.versions.count() == 1
    for run in Run.objects.all():
        assert page.client.get(f"/runs/{run.id}/").status_code == 200


def test_another_judge_or_reference_outdates_every_question(bench, edit):
    Document.objects.create(name="policy.md", text="Name the day.")
    page = bench(reviewed(loop(SHORT, *CRITERIA), {"references": ["policy.md"]}))
    page.judge()
    node = page.board.nodes.last().key
    for change in (
        {"model": "openai/other"},
        {"temperature": "1"},
        {"judge_method": "probability"},
    ):
        edit(page.board, "change", row=node, **change)
        assert page.row("date") == ["unjudged"] * 3
        edit(page.board, "change", row=node, **dict.fromkeys(change, ""))
        assert page.row("date") == ["pass", "fail", "pass"]
    Document.objects.update(text="Name the month.")
    assert page.row("date") == ["unjudged"] * 3
    Document.objects.all().delete()
    assert "no document “policy.md”" in page.get().text


def test_a_recent_draft_keeps_its_verdicts_and_its_place_when_labelled(client, run, models):
    models.script(writer=["Soon", "Ann ships on Monday"], judge=[judge])
    result = run(loop(*CRITERIA, prompt="{{ topic }}", inputs=["topic"]), topic="cats")
    page = Page(client, open_board(find_run(result.run).version.loop_id))
    assert page.row("date") == ["pass", "fail"] and page.get().context["plan"] is None

    passed, failed = (column.text.digest for column in page.columns)
    page.post("label", text=failed, label="good")
    page.post("label", text=passed, row=page.key("owner"), label="bad")
    assert [(c.disagrees, c.disagrees_on("owner")) for c in page.columns] == [
        (False, True),
        (True, False),
    ]
    assert "2 disagreements" in page.get().text
    stored = [(row.label, row.example.criteria) for row in examples_of(page.board.pk, "review")]
    assert stored == [("good", {}), ("", {"owner": False})]
    page.post("label", text=failed, label="")
    assert "1 disagreement<" in page.get().text
    for wrong in ({"label": "great"}, {"text": "gone"}, {"row": "criterion-0"}):
        assert page.post("label", **{"text": failed, "label": "good"} | wrong).status_code == 400


def test_an_examples_last_calibration_is_reused_until_its_question_changes(
    bench, client, edit, models, monkeypatch
):
    monkeypatch.setattr("canvas.calibration.start_dialog.enqueue_batch", lambda batch: None)
    page = bench(loop(*CRITERIA), {"Ann ships on Monday": "good", "Soon": "bad"})
    start = f"/loops/{page.board.pk}/calibration/review/calibrate/start/"
    assert client.post(start, {"revision": page.board.revision}).status_code == 200
    execute_batch(Batch.objects.get().pk, threading.Event())
    assert page.row("date") == page.row("owner") == ["pass", "fail"]
    assert page.get().context["plan"] is None
    edit(page.board, "change", row=page.key("date"), ask="Does it name a day of the week?")
    assert (page.row("date"), page.row("owner")) == (["unjudged"] * 2, ["pass", "fail"])


def test_a_draft_that_a_person_edited_keeps_its_verdicts(client, run, models):
    models.script(writer=["Soon"], judge=[judge])
    first = find_run(run(loop(*CRITERIA, max_rounds=1)).run)
    execute_now(None, continue_run(first, Continuation(edited="Ann ships on Monday")).id)
    page = Page(client, open_board(first.version.loop_id))
    assert page.row("date") == ["pass", "fail"] and page.get().context["plan"] is None


def test_a_page_that_needs_a_finished_loop_says_what_is_missing_in_words(bench, edit):
    page = bench()
    edit(page.board, "change", row=page.board.nodes.first().key, prompt="")
    for path in ("experiments/new/", "calibration/review/calibrate/"):
        response = page.client.get(f"/loops/{page.board.pk}/{path}")
        assert response.status_code == 400 and "In “write”: " in response.text
        assert "MISSING_VALUE" not in response.text and "nodes.write" not in response.text


def test_an_unfinished_or_broken_criterion_spoils_only_its_own_row(bench, edit, monkeypatch):
    monkeypatch.setattr("judges.text.regexes.TIMEOUT_SECONDS", 0.01)
    slow = {"id": "slow", "check": "regex", "pattern": "(a|aa)+$"}
    page = bench(loop(SHORT, slow, *CRITERIA), {"a" * 60 + "!": "", "Ann on Monday": ""})
    edit(page.board, "add-criterion", row=page.board.nodes.last().key, kind="ask")
    page.judge()
    assert (page.row("slow"), page.row("owner")) == (["error"] * 2, ["fail", "pass"])
    assert [column.result for column in page.columns] == [None, None]

    edit(page.board, "change", row=page.board.nodes.first().key, prompt="")
    assert page.row("short") == ["pass", "pass"] and "the loop is fixed" in page.get().text
    assert page.post("judge").status_code == 400


def test_a_failed_required_check_is_not_followed_by_a_call(bench, models):
    page = bench(loop(SHORT | {"required": True}, *CRITERIA))
    page.judge()
    assert page.row("date") == ["pass", "fail", "skipped"] and len(models.requests) == 2


def test_a_failed_call_gives_no_verdict_and_only_it_is_tried_again(bench, models):
    models.script(judge=[lambda r: refuse(400, "No.") if draft_of(r) == "Soon" else judge(r)])
    page = bench()
    page.judge()
    assert page.row("date") == ["pass", "error", "pass"] and page.columns[1].result is None
    models.script(judge=[judge])
    before = len(models.requests)
    page.judge()
    assert page.row("date") == ["pass", "fail", "pass"] and len(models.requests) == before + 1


@pytest.mark.parametrize(("budget", "limit"), [("0.000001", ""), (None, "0.000001")])
def test_no_call_starts_that_a_budget_cannot_pay_for(bench, models, budget, limit):
    set_price("openai/judge", Rates(Decimal(1), Decimal(1), None))
    set_limit(limit)
    page = bench(loop(*CRITERIA, budget_usd=budget))
    page.judge()
    assert not models.requests and page.row("date") == ["unjudged"] * 3
    assert re.search("It stopped early. .* is left", page.get().text)


def test_only_the_plan_that_was_shown_starts_and_only_once(bench, edit, models):
    page = bench()
    shown = page.get().context["plan"].fingerprint
    edit(page.board, "change", row=page.key("date"), ask="Does it name a day, or a month?")
    assert page.post("judge", plan=shown).status_code == 400
    shown = page.get().context["plan"].fingerprint
    assert [page.post("judge", plan=shown).status_code for _ in range(2)] == [204, 400]
    assert page.row("date") == ["judging"] * 3
    page.post("stop")
    assert page.row("date") == ["unjudged"] * 3 and not models.requests


def test_nothing_is_judged_by_a_model_that_nobody_chose(bench, monkeypatch):
    page = bench()
    for name in ("LOOPCRAFT_MODEL", "LOOPCRAFT_JUDGE_MODEL"):
        monkeypatch.delenv(name)
    assert "This needs a model" in page.client.get(f"{page.url}judge/").text
    assert "No model has been chosen" in page.post("judge").text and not Batch.objects.exists()


def test_a_command_waits_for_judge_and_calls_no_model(bench, models):
    COMMANDS.save(Program("python", (sys.executable, "-S", "{file}"), isolated=False))
    runs = {"id": "runs", "check": "command", "command": "python"}
    page = bench(loop(runs), {"print(1)": "", "raise SystemExit(1)": ""})
    assert page.row("runs") == ["unjudged"] * 2 and "so it is free" in page.get().text
    page.judge()
    assert page.row("runs") == ["pass", "fail"] and not models.requests


def test_a_holistic_evaluator_has_one_row(bench, models):
    models.script(judge=[lambda r: opinion("accept" if draft_of(r) == "Soon" else "revise")])
    page = bench(reviewed(loop(), holistic={"instructions": "Is it ready?"}))
    page.judge()
    assert [(c.result, c.disagrees) for c in page.columns][:2] == [("fail", True), ("pass", True)]


def test_texts_are_pasted_with_their_inputs_paged_and_removed(bench):
    document = loop(contains("{{ name }}", id="named"), prompt="{{ name }}", inputs=["name"])
    page = bench(document, {f"text {n}": "" for n in range(25)})
    assert page.post("paste", output=" ").status_code == 400
    added = page.post("paste", output="Hi\r\nBo", **{"input-name": "Bo"})
    key = json.loads(added["HX-Trigger"])["done"]["text"]
    assert page.columns[0].example.output == "Hi\nBo"
    assert page.row("named") == ["pass", *["error"] * 19]
    assert len(page.get(page=2).context["bench"].columns) == 6
    assert len(page.get(only="pasted").context["bench"].columns) == 1
    page.post("remove", text=key)
    assert "No texts" in page.get(only="pasted").text


def test_an_uploaded_table_becomes_examples_and_leads_back_to_the_rubric(bench, client):
    page = bench(texts={})
    [url] = re.findall(r'id="upload-texts".* data-dialog="(.+?)"', page.get().text)
    table = SimpleUploadedFile("t.csv", b"output,label\nSoon,bad\nOn Monday,")
    back = client.post(url, {"file": table, "add": ""})["HX-Redirect"]
    columns = client.get(back).context["bench"].columns
    assert [(c.example.output, c.example.label) for c in columns] == [
        ("Soon", "bad"),
        ("On Monday", ""),
    ]


@pytest.mark.parametrize("name", ["", "a/b"])
def test_the_page_opens_while_the_evaluators_name_is_invalid(bench, edit, name):
    page = bench()
    edit(page.board, "change", row=page.board.nodes.last().key, name=name)
    assert len(page.columns) == len(TEXTS)


def test_a_viewer_finds_no_withheld_draft(transactional_db, models, loop_file, monkeypatch):
    monkeypatch.setattr("canvas.workbench.judging.enqueue_batch", lambda batch: None)
    editor, viewer = Visitor("administrator"), Visitor("viewer")
    one = Planter(models, loop_file, Random(1)).plant("approval", "reject_then_approve")
    page = Page(editor.client, board := open_board(find_run(one.run).version.loop_id))
    assert page.columns == []
    editor.client.post(f"/runs/{one.run}/rounds/1/keep/", {"label": "bad"})
    board.nodes.get(kind="evaluator").criteria.update(values={"id": "good", "ask": "Is it kind?"})
    models.script(judge=[verdicts(good={"verdict": "fail", "reason": one.marker})])
    page.judge()

    [column] = page.columns
    details = f"{page.url}details/?text={column.text.digest}&row={page.key('good')}"
    for path in (page.url, f"{page.url}grid/", details, f"/runs/{column.cells['good'].run}/"):
        assert one.marker in editor.read(path) and one.marker not in viewer.read(path)
    assert viewer.client.post(f"{page.url}judge/").status_code == 403
