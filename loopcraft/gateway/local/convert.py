"""Converting a Llama-family model from safetensors to quantised GGUF, without torch."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from loopcraft.gateway.local.progress import LocalModelError, Report, progress_bar

Kind = gguf.GGMLQuantizationType

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "granite": gguf.MODEL_ARCH.GRANITE,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
}
# Below this many weights, four bits ruin a model and eight are fast enough.
FOUR_BITS_FROM = 1_000_000_000
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class _Tensor:
    name: str
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def weights(self) -> int:
        return math.prod(self.shape)

    def read(self) -> NDArray[np.float32]:
        raw = np.fromfile(self.file, _STORED_AS[self.dtype], self.weights, offset=self.offset)
        if self.dtype == "BF16":
            raw = (raw.astype(np.uint32) << 16).view(np.float32)
        return raw.astype(np.float32, copy=False).reshape(self.shape)


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """The model's configuration, if it is of a kind that can be converted."""
    config = _read_json(folder / "config.json")
    kind = config.get("model_type")
    if kind not in ARCHITECTURES or config.get("rope_scaling"):
        raise LocalModelError(
            f"{name} is a {kind} model. LoopCraft converts only {', '.join(ARCHITECTURES)} "
            "models without RoPE scaling; name a GGUF file of it instead."
        )
    return config


def convert(folder: Path, target: Path, name: str, report: Report) -> None:
    config = read_config(folder, name)
    unfinished = target.with_suffix(".converting")
    architecture = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(unfinished, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _describe_model(writer, config)
        _describe_tokenizer(writer, folder, config)
        _write_tensors(writer, _tensors(folder), config, f"Converting {name} for this CPU", report)
        writer.close()
        unfinished.rename(target)
    except (KeyError, ValueError) as error:
        raise LocalModelError(
            f"{name} could not be converted ({error!r}). Name a GGUF file of it instead."
        ) from None
    finally:
        writer.close()
        unfinished.unlink(missing_ok=True)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        raise LocalModelError(f"{path} is missing or is not JSON, and a model needs it.") from None


def _tensors(folder: Path) -> list[_Tensor]:
    tensors = []
    for file in sorted(folder.glob("model*.safetensors")):
        with file.open("rb") as content:
            length = int.from_bytes(content.read(8), "little")
            header = json.loads(content.read(min(length, file.stat().st_size)))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            offset = 8 + length + entry["data_offsets"][0]
            tensors.append(_Tensor(name, file, offset, entry["dtype"], tuple(entry["shape"])))
    if not tensors:
        raise LocalModelError(f"{folder} holds no model*.safetensors file.")
    return tensors


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads", heads))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(folder / "tokenizer.json")
    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for token, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = token, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitting_rule(tokenizer["pre_tokenizer"]))
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=len(tokens))
    special.add_to_gguf(writer, quiet=True)


def _splitting_rule(pre_tokenizer: dict[str, Any] | None) -> str:
    """llama.cpp's name for how the tokenizer splits text before it merges bytes."""
    steps = (pre_tokenizer or {}).get("pretokenizers", [pre_tokenizer or {}])
    rules = {"ByteLevel": "gpt-2", "Digits ByteLevel": "smollm", "Split ByteLevel": "smaug-bpe"}
    return rules[" ".join(step.get("type", "no byte-level tokenizer") for step in steps)]


def _write_tensors(
    writer: gguf.GGUFWriter,
    tensors: list[_Tensor],
    config: dict[str, Any],
    label: str,
    report: Report,
) -> None:
    names = gguf.get_tensor_name_map(
        ARCHITECTURES[config["model_type"]], config["num_hidden_layers"]
    )
    four_bits = sum(tensor.weights for tensor in tensors) >= FOUR_BITS_FROM
    plan = []
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise KeyError(tensor.name)
        kind = _precision(name, tensor.shape, four_bits)
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, raw_dtype=kind)
        plan.append((tensor, name, kind, size))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    with progress_bar(label, sum(size for *_, size in plan), report) as advance:
        for tensor, name, kind, size in plan:
            writer.write_tensor_data(gguf.quantize(_rotated(name, tensor.read(), config), kind))
            advance(size)


def _precision(name: str, shape: tuple[int, ...], four_bits: bool) -> Kind:
    if len(shape) == 1 or shape[-1] % 32:
        return Kind.F32
    return Kind.Q4_0 if four_bits and name.startswith("blk.") else Kind.Q8_0


def _rotated(name: str, data: NDArray[np.float32], config: dict[str, Any]) -> NDArray[np.float32]:
    """transformers stores each head's rotary pairs as two halves; llama.cpp interleaves them."""
    if ".attn_q." not in name and ".attn_k." not in name:
        return data
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    return data.reshape(-1, 2, half, *data.shape[1:]).swapaxes(1, 2).reshape(data.shape)
