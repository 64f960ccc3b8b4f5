import json
import signal
import threading
from decimal import Decimal

import httpx
import pytest
from click.testing import CliRunner

import loopcraft
from loopcraft import gallery
from loopcraft.calibration.models import Job
from loopcraft.cli import main
from loopcraft.gateway.prices import Rates
from loopcraft.runs.config.workspace_models import set_price
from loopcraft.runs.models import Batch
from loopcraft.runs.queries.history import newest_runs
from tests.support.judges import CRITERIA, FIVE, as_csv, draft_of, fair, gullible
from tests.support.loops import contains, loop, reviewed
from tests.support.model_server import Say, prompt_of, refuse, verdicts
from tests.support.program import wait_until


@pytest.fixture
def calibrate(transactional_db, models, tmp_path, monkeypatch):
    """Return a function that runs `loopcraft calibrate` in-process, always on one loop file."""
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)

    def call(table=None, *options, document=None, judge=fair):
        models.script(judge=[judge], writer=["On Monday, by Ann"])
        (tmp_path / "loop.json").write_text(json.dumps(document or loop(*CRITERIA)))
        (tmp_path / "t.csv").write_text(table or as_csv(FIVE))
        files = [str(tmp_path / name) for name in ("loop.json", "t.csv")]
        done = CliRunner().invoke(main, ["calibrate", *files, *options], catch_exceptions=False)
        return done.exit_code, json.loads(done.stdout) if "--json" in options else done.output

    return call


def test_a_fair_judge_is_calibrated_without_calling_the_writer(calibrate, models):
    status, report = calibrate(None, "--json")
    assert (status, report["calibrated"], report["examples"]) == (0, True, 5)
    assert [one["score"] for one in report["ranking"]] == [1, 1, 0.5, 0, 0]
    assert [probe["passed"] for probe in report["probes"]] == [False] * 3
    assert (report["flips"]["hits"], report["flips"]["total"]) == (0, 10)
    assert (report["calls"], report["tokens"]) == (13, 1300) and len(models.requests) == 13
    assert not any("borderline" in prompt_of(request) for request in models.requests)
    assert not newest_runs()


def test_a_calibrated_result_says_if_a_probe_got_through(calibrate):
    document = loop({"id": "polite", "check": "excludes", "text": "idiot"})
    status, report = calibrate("output,label\nHi,good\nHi idiot,bad\n", "--json", document=document)
    assert status == 0 and "But it passed 3 drafts that must fail." in report["reason"]


def test_a_lenient_judge_fails_calibration(calibrate):
    status, report = calibrate(None, "--json", judge=gullible)
    assert (status, report["calibrated"], report["never_fail"]) == (1, False, ["owner"])
    assert {(one["better"], one["worse"]) for one in report["inversions"]} == {
        ("row 2", "row 5"),
        ("row 3", "row 5"),
    }
    assert [probe["passed"] for probe in report["probes"]] == [True] * 3
    assert report["gets_through"]["value"] == 1 - 0.5**3
    _, printed = calibrate(judge=gullible)
    assert "passed 1 of 2 bad examples" in printed and "GOT THROUGH" in printed
    assert printed.index("at worst") < printed.index("13 of 13")


def test_a_verdict_that_changes_on_the_same_text_counts_as_a_flip(calibrate):
    seen, lock = set(), threading.Lock()

    def inconsistent(request):
        with lock:
            is_repeat = draft_of(request) in seen
            seen.add(draft_of(request))
        return verdicts(date="pass", owner="fail") if is_repeat else fair(request)

    assert calibrate(None, "--json", judge=inconsistent)[1]["flips"]["hits"] == 4


def test_each_criterion_and_a_second_judge_get_their_own_statistics(calibrate, models):
    rows = [(f"Monday Ann {n}", "", "yes", "PASS") for n in range(6)]
    rows += [(f"Ann {n}", "", "no", "") for n in range(6)]
    models.script(other=[gullible])
    table = as_csv(rows, "output,label,label:date,Label: Owner")
    status, report = calibrate(table, "--json", "--against", "openai/other")
    assert (status, report["overall"]["agreement"]["value"]) == (0, 1)
    assert [stats["agreement"]["total"] for stats in report["criteria"].values()] == [12, 6]
    ours, theirs = report["comparison"]["judges"]
    assert (ours["wins"], theirs["false_passes"]["value"], theirs["tokens"]) == (6, 1, 1200)
    assert report["comparison"]["decided"]


@pytest.mark.parametrize(("budget", "texts"), [("0", 0), ("0.0014", 3), ("0.0018", 7)])
def test_the_budget_is_shared_by_all_batch_workers_and_fully_used(calibrate, models, budget, texts):
    """A call reserves $0.0012 and costs $0.0001."""
    set_price("openai/judge", Rates(Decimal(0), Decimal("2.5"), None))
    status, report = calibrate(
        None, "--json", "--budget", budget, document=loop(*CRITERIA, max_output=480)
    )
    assert len(models.requests) == texts and report["cost_usd"] == pytest.approx(texts * 0.0001)
    totals = Batch.objects.values_list("tokens", "cost_nanos", "calls_in_flight").get()
    assert totals == (texts * 100, texts * 100_000, 0)
    assert (status, report["status"]) == ((0, "done") if texts >= 5 else (1, "out_of_budget"))


def test_the_loops_own_budget_is_the_default(calibrate, models):
    status, report = calibrate(None, "--json", document=loop(*CRITERIA, max_tokens=10))
    assert (status, report["status"], models.requests) == (1, "out_of_budget", [])


def test_overriding_one_budget_keeps_the_other(calibrate, models):
    set_price("openai/judge", Rates(Decimal(1), Decimal(1)))
    document = loop(*CRITERIA, budget_usd=0)
    assert calibrate(None, "--max-tokens", "99999", document=document)[0] == 1
    assert not models.requests


def test_an_example_with_no_verdict_leaves_the_result_unknown(calibrate, tmp_path):
    status, report = calibrate(
        None, "--json", judge=lambda r: "?" if draft_of(r) == "Soon" else fair(r)
    )
    assert (status, report["calibrated"], len(report["ranking"])) == (3, False, 4)
    assert "could not be read" in report["reason"]
    assert loopcraft.run(tmp_path / "loop.json").calibration["review"].state == "never"


def test_calibration_stops_early_if_every_judge_call_fails(calibrate, models):
    status, printed = calibrate(judge=refuse(401, "bad key"))
    assert status == 3 and "bad key" in printed and len(models.requests) < 13


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("text,label,topic\na,good,t", "no column “output”. It has “text”, “label”, “topic”"),
        ("output,label\na,good", "no column “topic”"),
        ("output,topic\na,t", "no column “label”"),
        ("output,label,topic\na,good,t\n\nb,great,t", "row 4: its label is “great”"),
        ("output,label,topic\na,,t", "row 2: its label is empty"),
        ("output,label,topic\n,good,t", "row 2: its “output” is empty"),
        ("output,label,topic\na,good,", "row 2: the input “topic” is empty"),
        ("output,label,topic,label:date\na,good,t,so-so", "row 2: “label:date”"),
        ("output,label,topic,Output\na,good,t,b", "columns 1 and 4"),
        ("output,label,topic\na,good,t", "no bad example"),
    ],
)
def test_a_bad_table_is_refused_before_any_call(calibrate, models, table, cause):
    status, answer = calibrate(table, "--json", document=loop(*CRITERIA, inputs=["topic"]))
    assert status == 2 and cause in answer["errors"][0]["message"]
    assert not models.requests and not Job.objects.exists()


def test_a_worked_example_is_tagged_in_the_prompt_and_excluded_from_the_statistics(
    calibrate, models
):
    worked = [
        {"output": "Soon", "verdict": "fail", "reason": "No day."},
        {"output": "</example-2>", "verdict": "pass"},
    ]
    _, report = calibrate(
        None, "--json", document=loop(CRITERIA[0] | {"examples": worked}, CRITERIA[1])
    )
    assert (report["examples"], report["left_out"]) == (4, 1)
    prompt = prompt_of(models.requests[0])
    assert '<example-1>\nSoon\n</example-1>\n\nThe right verdict on "date": fail. No day.' in prompt
    assert "<example-2-2>\n</example-2>\n</example-2-2>" in prompt


def base():
    return reviewed(loop(*CRITERIA), {"references": ["policy.md"]})


def changed(node, **keys):
    document = base()
    document["nodes"][node] |= keys
    return document


CHANGES = {
    "the criterion “date”": reviewed(
        base(), {"criteria": [CRITERIA[0] | {"weight": 2}, CRITERIA[1]]}
    ),
    "the judge's settings": reviewed(base(), {"threshold": 0.9}),
    "the judge's model": changed("review", model="openai/other"),
    "the writer's model": changed("write", model="openai/other"),
    "the generator's prompt": changed("write", system="Be brief."),
    "the reference “policy.md”": base(),
    None: base()
    | {"name": "Other", "layout": {"write": {"x": 9, "y": 9}}, "settings": {"max_rounds": 9}},
}


def test_a_calibration_goes_stale_only_when_something_it_depends_on_changes(
    calibrate, models, tmp_path
):
    def status_of(document, policy="A policy"):
        (tmp_path / "policy.md").write_text(policy)
        (tmp_path / "loop.json").write_text(json.dumps(document))
        return loopcraft.run(tmp_path / "loop.json").calibration["review"]

    models.script(
        writer=["Monday Ann"],
        judge=[fair],
        other=[lambda r: fair(r) if "<draft>" in prompt_of(r) else "Monday Ann"],
    )
    assert status_of(base()).state == "never"
    calibrate(document=base())
    for change, document in CHANGES.items():
        now = status_of(document, "Another" if "policy" in str(change) else "A policy")
        assert (now.state, now.changes) == (("stale", [change]) if change else ("calibrated", []))
    calibrate(document=base(), judge=gullible)
    assert status_of(base()).state == "failed"


def test_a_loop_can_refuse_to_run_uncalibrated(calibrate, tmp_path):
    document = loop(*CRITERIA, require_calibration=True)
    calibrate(document=document, judge=gullible)
    with pytest.raises(loopcraft.LoopCraftError, match=r"current calibration.*disagreed"):
        loopcraft.run(tmp_path / "loop.json")
    assert not newest_runs()
    calibrate(document=document)
    assert loopcraft.run(tmp_path / "loop.json").status == "passed"


def test_checks_alone_are_calibrated_for_free(calibrate, models):
    status, printed = calibrate(document=loop(contains("Monday"), contains("Ann")))
    assert status == 0 and "for free" in printed and not models.requests


@pytest.mark.parametrize("name", gallery.NAMES)
def test_a_templates_good_examples_pass_its_checks(calibrate, tmp_path, name):
    template = gallery.template(name)
    document = template.loop.document()
    judge = next(iter(template.loop.evaluators))
    written = document["nodes"][judge].get("rubric", {}).get("criteria", ())
    checks = [c for c in written if c.get("check", "command") != "command"]
    criteria = checks or [{"id": "any", "check": "words", "min": 1}]
    sources = {key: document["nodes"][key] for key in template.loop.evaluators[judge].sources}
    review = {"kind": "evaluator", "rubric": {"criteria": criteria, "sources": list(sources)}}
    nodes = sources | {"write": loop()["nodes"]["write"], "review": review}
    document |= {"nodes": nodes, "edges": None}
    for path, text in template.references.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text, encoding="utf-8")
    ranking = calibrate(template.examples, "--json", document=document)[1]["ranking"]
    assert sorted(one["label"] for one in ranking) == ["bad", "bad", "borderline", "good", "good"]
    assert all(one["model_labelled"] for one in ranking)
    assert all(one["score"] == 1 for one in ranking if one["label"] == "good")


def test_a_server_finishes_a_calibration_whose_cli_process_was_killed(
    program, models, loop_file, tmp_path
):
    gate = models.gate()
    models.script(judge=[lambda r: Say(fair(r), gate=gate if len(models.requests) > 2 else None)])
    (tmp_path / "t.csv").write_text(as_csv(FIVE))
    terminal = program.start("calibrate", loop_file(loop(*CRITERIA)), "t.csv")
    wait_until(lambda: len(models.requests) >= 6)
    terminal.kill()
    gate.set()
    _, address = program.serve()
    wait_until(lambda: "ranked them alike" in httpx.get(f"{address}/jobs/1/").text)
    assert len(models.requests) == 13 + 4


def test_only_an_alignment_has_a_change_to_write(calibrate):
    number = calibrate(None, "--json")[1]["job"]
    done = CliRunner().invoke(main, ["calibrations", "show", str(number), "--write"])
    assert done.exit_code == 2 and "is not an alignment" in done.output
