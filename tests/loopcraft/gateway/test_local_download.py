"""Test what a local model downloads: the publisher's GGUF, weights to convert, or nothing."""

import shutil
from types import SimpleNamespace

import gguf
import pytest

from loopcraft.gateway.local.paths import stored_bytes
from loopcraft.gateway.local.progress import LocalModelError
from loopcraft.gateway.local.store import gguf_file, is_stored
from loopcraft.gateway.names import DEFAULT_LOCAL_MODEL, GRANITE, resolve_model
from tests.support.checkpoints import checkpoint
from tests.support.hub import Hub

GGUF_REPOSITORY = "ggml-org/SmolLM3-3B-GGUF"
GGUF_NAME = "SmolLM3-Q4_K_M.gguf"
GGUF_PATH = f"/{GGUF_REPOSITORY}/resolve/main/{GGUF_NAME}"
READY_MADE = b"GGUF" + bytes(range(256)) * 200


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with Hub(b"") as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.address)
        monkeypatch.setenv("LOOPCRAFT_MODELS_DIR", str(tmp_path))
        hub.publish(DEFAULT_LOCAL_MODEL, checkpoint())
        hub.publish(GGUF_REPOSITORY, {GGUF_NAME: READY_MADE})
        hub.flowing.set()
        yield hub


def fetch(source=DEFAULT_LOCAL_MODEL):
    return gguf_file(source, lambda progress: None)


def interrupt_a_download(after_bytes):
    def report(progress):
        if progress.done >= after_bytes:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gguf_file(DEFAULT_LOCAL_MODEL, report)


def rope_base(path):
    return gguf.GGUFReader(path).fields["llama.rope.freq_base"].contents()


def test_the_publishers_gguf_is_downloaded_once_and_nothing_else(hub):
    assert fetch().read_bytes() == fetch().read_bytes() == READY_MADE
    assert hub.downloads == [(GGUF_NAME, 0)]


def test_an_interrupted_gguf_resumes(hub):
    hub.max_bytes_per_request = 10_000
    interrupt_a_download(after_bytes=10_000)
    assert not is_stored(DEFAULT_LOCAL_MODEL)
    hub.max_bytes_per_request = 10**9
    assert fetch().read_bytes() == READY_MADE
    assert hub.downloads == [(GGUF_NAME, 0), (GGUF_NAME, 10_000)]


@pytest.mark.parametrize("status", [401, 403, 404, None])
def test_the_weights_are_converted_when_the_gguf_is_not_served(hub, status, tmp_path):
    hub.files[GGUF_PATH] = b"<html>Blocked by your proxy</html>"
    hub.statuses[GGUF_PATH] = status
    assert rope_base(fetch()) == 50000
    assert hub.downloads == [("model.safetensors", 0)]
    assert not list(tmp_path.glob("*.download"))


def test_an_outage_does_not_start_the_larger_download(hub):
    hub.statuses[GGUF_PATH] = 503
    with pytest.raises(LocalModelError, match=r"HTTP 503.*Try again"):
        fetch()
    assert hub.downloads == []


@pytest.mark.parametrize(
    ("received", "then"), [(10_000, (GGUF_NAME, 0)), (150_000, ("model.safetensors", 150_000))]
)
def test_half_downloaded_weights_resume_if_less_is_left_than_the_gguf(hub, received, then):
    hub.statuses[GGUF_PATH], hub.max_bytes_per_request = 404, received
    interrupt_a_download(after_bytes=received)
    hub.statuses, hub.max_bytes_per_request = {}, 10**9
    fetch()
    assert hub.downloads[1:] == [then]


def test_a_workspace_that_has_granite_keeps_using_it(hub, tmp_path):
    assert resolve_model("local", judge=True) == f"local/{DEFAULT_LOCAL_MODEL}"
    (tmp_path / "granite-3.3-2b-instruct-8d2ea51c.gguf").write_bytes(b"converted")
    assert resolve_model("local", judge=True) == f"local/{GRANITE}"
    assert fetch(GRANITE).read_bytes() == b"converted" and hub.downloads == []


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_plain_rope_parameters_convert_to_the_same_file(hub, honours_ranges):
    rope = {"rope_type": "default", "rope_theta": 50000.0}
    newer = {"rope_theta": None, "rope_parameters": rope, "head_dim": 32}
    hub.publish("acme/older", checkpoint())
    hub.publish("acme/newer", checkpoint(newer))
    hub.honours_ranges = honours_ranges
    assert fetch("acme/newer").read_bytes() == fetch("acme/older").read_bytes()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"config": {"model_type": "qwen3"}}, "model_type is qwen3"),
        ({"config": {"rope_scaling": {"type": "linear", "factor": 2}}}, "rope_scaling: linear"),
        ({"config": {"rope_parameters": {"rope_type": "llama3"}}}, "rope_parameters: llama3"),
        ({"config": {"rope_parameters": {"full_attention": {}}}}, "one setting for all layers"),
        ({"config": {"rope_parameters": {"partial_rotary_factor": 0.5}}}, "rotary_factor is 0.5"),
        ({"config": {"rope_theta": None, "rope_parameters": {}}}, "no valid rope_theta"),
        ({"config": {"num_attention_heads": 0}}, "no valid num_attention_heads"),
        ({"config": {"model_type": "granite"}}, "no valid attention_multiplier"),
        ({"config": {"head_dim": 128}}, "head_dim is 128"),
        ({"config": {"hidden_act": "gelu"}}, "hidden_act is gelu"),
        ({"config": {"quantization_config": {"quant_method": "awq"}}}, "already quantised"),
        ({"config": {"vocab_size": 2}}, "more tokens than its vocab_size"),
        ({"tokenizer": {"pre_tokenizer": {"type": "Metaspace"}}}, "byte-level BPE"),
        ({"tokenizer": {"model": None}}, "tokenizer.json is malformed"),
        ({"dtype": "F8_E4M3"}, "is F8_E4M3"),
        ({"shapes": {"vision.patch.weight": (2,)}}, "unknown tensor, vision.patch.weight"),
        ({"shapes": {"model.norm.weight": None}}, "lack the tensor output_norm.weight"),
        ({"files": {"tokenizer.json": None}}, "no tokenizer.json"),
        ({"files": {"config.json": b"[1]"}}, "config.json is not a JSON object"),
        ({"files": {"model.safetensors": b"version https://git-lfs"}}, "not a safetensors file"),
    ],
)
def test_an_unconvertible_model_is_refused_before_its_weights_are_fetched(hub, changes, cause):
    hub.publish("acme/odd", checkpoint(**changes))
    with pytest.raises(LocalModelError, match=f"acme/odd cannot be converted: .*{cause}.*GGUF"):
        fetch("acme/odd")
    assert hub.downloads == [] and stored_bytes("acme/odd") == 0


def test_the_disk_must_hold_the_converted_file_too(hub, monkeypatch):
    hub.publish("acme/older", files := checkpoint())
    free = len(files["model.safetensors"]) + 1
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=free))
    with pytest.raises(LocalModelError, match="Free some space"):
        fetch("acme/older")
    assert hub.downloads == []


def test_a_folder_is_converted_unless_its_weights_are_cut_short(hub, tmp_path):
    (folder := tmp_path / "own").mkdir()
    for name, content in checkpoint().items():
        (folder / name).write_bytes(content[:-4] if name == "model.safetensors" else content)
    with pytest.raises(LocalModelError, match=r"model\.safetensors is incomplete"):
        fetch(str(folder))
    (folder / "model.safetensors").write_bytes(checkpoint()["model.safetensors"])
    assert rope_base(fetch(str(folder))) == 50000
