import random

import pytest

from loopcraft.gateway.local.progress import LocalModelError
from loopcraft.gateway.local.store import gguf_file
from loopcraft.gateway.names import DEFAULT_LOCAL_MODEL, resolve_model
from tests.support.hub import Hub
from tests.support.loops import loop
from tests.support.program import wait_until

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = "acme/tiny/tiny.gguf"
CONTENT = random.Random(1).randbytes(4_000_000)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with Hub(CONTENT) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.address)
        monkeypatch.setenv("LOOPCRAFT_MODELS_DIR", str(tmp_path / "models"))
        yield hub


def test_with_no_provider_set_the_model_is_local():
    assert resolve_model(None, judge=True) == f"local/{DEFAULT_LOCAL_MODEL}"


def test_a_download_resumes_when_the_connection_drops(hub):
    hub.flowing.set()
    hub.max_bytes_per_request = 1_500_000
    reports = []
    assert gguf_file(TINY, reports.append).read_bytes() == CONTENT
    assert hub.starts == [0, 1_500_000, 3_000_000]
    assert (reports[-1].done, reports[-1].total) == (len(CONTENT), len(CONTENT))


def test_a_download_resumes_after_its_process_is_killed(hub, program, loop_file, tmp_path):
    program.environment["LOOPCRAFT_MODEL"] = f"local/{TINY}"
    process = program.start("run", loop_file(loop()))
    wait_until(lambda: any(p.stat().st_size > 1_000_000 for p in tmp_path.glob("models/*/*.part")))
    process.kill()
    assert "Downloading acme/tiny (4 MB)" in program.finish(process).stderr
    hub.flowing.set()
    assert gguf_file(TINY, lambda progress: None).read_bytes() == CONTENT
    assert hub.starts[1] > 1_000_000


def test_a_damaged_download_is_not_kept(hub):
    hub.flowing.set()
    hub.content = CONTENT[::-1]
    with pytest.raises(LocalModelError, match="damaged"):
        gguf_file(TINY, lambda progress: None)
    hub.content = CONTENT
    assert gguf_file(TINY, lambda progress: None).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("acme/other", "The hub has no acme/other"),
        ("./gone.gguf", "not a file"),
        (TINY, "could not start"),
    ],
)
def test_an_unavailable_model_ends_the_run_with_the_cause(hub, run, monkeypatch, source, named):
    hub.flowing.set()
    monkeypatch.setenv("LOOPCRAFT_MODEL", f"local/{source}")
    result = run(loop())
    assert (result.status, result.calls) == ("error", 0)
    assert named in result.reason


@pytest.mark.timeout(600)
def test_a_loop_runs_on_the_smallest_real_model(program, loop_file, unavailable):
    try:
        path = gguf_file(SMALLEST, lambda progress: None)
    except LocalModelError as error:
        if "hub" not in str(error):
            raise
        unavailable(str(error))
    # Name the writer by its file path and the judge by its hub name, to cover both forms.
    program.environment |= {
        "LOOPCRAFT_MODELS_DIR": str(path.parent),
        "LOOPCRAFT_MODEL": f"local/{path}",
        "LOOPCRAFT_JUDGE_MODEL": f"local/{SMALLEST}",
        "LOOPCRAFT_LOCAL_THREADS": "1",
    }
    criteria = [
        {"id": "city", "check": "contains", "text": "Paris"},
        {"id": "answers", "ask": "Does it name a city?", "require_evidence": True},
        {"id": "clear", "ask": "How clear is it?", "scale": ["unclear", "clear"]},
        {"id": "short", "ask": "Is it short?", "require_evidence": False},
    ]
    document = loop(*criteria, prompt="What is the capital of France?", max_rounds=1, budget_usd=0)
    document["nodes"]["write"]["temperature"] = 0
    document["nodes"]["review"]["method"] = "probability"
    result = program.json("run", loop_file(document))
    assert result["status"] in ("passed", "capped"), result["reason"]
    assert result["cost_usd"] == 0 and result["tokens"] > 100
    city, *asked = result["rounds"][0]["verdicts"]
    assert city["verdict"] == "pass"
    assert all(verdict["reason"] and verdict["verdict"] != "skipped" for verdict in asked)
    assert [verdict["probability"] is not None for verdict in asked] == [False, False, True]
    assert all(verdict["evidence_found"] is not False for verdict in asked)
