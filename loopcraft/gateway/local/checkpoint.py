"""Read and validate a safetensors checkpoint, using only its JSON files and tensor headers.

Nothing here reads a weight, so a model on the hub is checked before it is downloaded.
"""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf

from loopcraft.gateway.local.config import Config, Unconvertible, parse_config

NUMPY_TYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
# The limit that the safetensors format sets.
_MAX_HEADER_BYTES = 100_000_000
# llama.cpp's names for how a tokenizer splits text before it merges bytes.
_PRE_TOKENIZERS = {
    "ByteLevel": "gpt-2",
    "Digits ByteLevel": "smollm",
    "Split ByteLevel": "smaug-bpe",
}
_LAYER_TENSORS = (
    *("attn_norm", "attn_q", "attn_k", "attn_v", "attn_output"),
    *("ffn_norm", "ffn_gate", "ffn_up", "ffn_down"),
)

# Takes a file's name and a size, and returns that many bytes from the start of the file.
ReadStart = Callable[[str, int], bytes]


@dataclass(frozen=True)
class Tensor:
    gguf_name: str
    file_name: str
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def weights(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Vocabulary:
    pre_tokenizer: str
    tokens: list[str]
    kinds: list[gguf.TokenType]


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path
    config: Config
    vocabulary: Vocabulary
    tensors: list[Tensor]


def read_folder(folder: Path) -> Checkpoint:
    """Return the checkpoint in a local folder, or raise Unconvertible."""

    def read_start(file_name: str, size: int) -> bytes:
        with (folder / file_name).open("rb") as file:
            return file.read(size)

    weights = sorted(file.name for file in folder.glob("model*.safetensors"))
    return read_checkpoint(str(folder), folder, weights, read_start)


def read_config(name: str, folder: Path) -> Config:
    return parse_config(_read_json(name, folder / "config.json"), name)


def read_checkpoint(
    name: str, folder: Path, weights: Sequence[str], read_start: ReadStart
) -> Checkpoint:
    """Return the checkpoint, or raise Unconvertible. Only its JSON files must be in `folder`."""
    config = read_config(name, folder)
    vocabulary = _read_vocabulary(name, _read_json(name, folder / "tokenizer.json"), config)
    if not weights:
        raise Unconvertible.because(name, "it has no model*.safetensors file")
    tensors = [
        tensor for file in weights for tensor in _read_tensors(name, file, read_start, config)
    ]
    present = {tensor.gguf_name for tensor in tensors}
    if missing := next((t for t in _required_tensors(config) if t not in present), None):
        raise Unconvertible.because(name, f"its safetensors files lack the tensor {missing}")
    return Checkpoint(name, folder, config, vocabulary, tensors)


def _read_json(name: str, path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        raise Unconvertible.because(name, f"it has no {path.name}") from None
    except (TypeError, ValueError):
        raise Unconvertible.because(name, f"its {path.name} is not a JSON object") from None


def _read_vocabulary(name: str, tokenizer: dict[str, Any], config: Config) -> Vocabulary:
    tokens = [f"[PAD{number}]" for number in range(config.vocab_size)]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    try:
        splitter = tokenizer.get("pre_tokenizer") or {}
        steps = " ".join(step.get("type", "") for step in splitter.get("pretokenizers", [splitter]))
        model = tokenizer["model"]
        if steps not in _PRE_TOKENIZERS or not model.get("merges"):
            raise Unconvertible.because(name, "its tokenizer is not a supported byte-level BPE")
        for token, number in model["vocab"].items():
            tokens[number], kinds[number] = token, gguf.TokenType.NORMAL
        for added in tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    except IndexError:
        cause = f"its tokenizer has more tokens than its vocab_size, {config.vocab_size}"
        raise Unconvertible.because(name, cause) from None
    except (AttributeError, KeyError, TypeError) as error:
        raise Unconvertible.because(name, f"its tokenizer.json is malformed ({error!r})") from None
    return Vocabulary(_PRE_TOKENIZERS[steps], tokens, kinds)


def _read_tensors(
    name: str, file_name: str, read_start: ReadStart, config: Config
) -> Iterator[Tensor]:
    gguf_names = gguf.get_tensor_name_map(config.architecture, config.num_hidden_layers)
    length = int.from_bytes(read_start(file_name, 8), "little")
    try:
        if length > _MAX_HEADER_BYTES:
            raise ValueError("the header is too long")
        header = dict(json.loads(read_start(file_name, 8 + length)[8:]))
        header.pop("__metadata__", None)
        for source_name, entry in header.items():
            dtype, offset = entry["dtype"], 8 + length + entry["data_offsets"][0]
            if dtype not in NUMPY_TYPES:
                cause = f"{source_name} is {dtype}, and only {', '.join(NUMPY_TYPES)} are supported"
                raise Unconvertible.because(name, cause)
            gguf_name = gguf_names.get_name(source_name, try_suffixes=(".weight", ".bias"))
            if not gguf_name:
                raise Unconvertible.because(name, f"it has an unknown tensor, {source_name}")
            yield Tensor(gguf_name, file_name, offset, dtype, tuple(entry["shape"]))
    except (LookupError, TypeError, ValueError):
        raise Unconvertible.because(name, f"{file_name} is not a safetensors file") from None


def _required_tensors(config: Config) -> Iterator[str]:
    yield from ("token_embd.weight", "output_norm.weight")
    for layer in range(config.num_hidden_layers):
        yield from (f"blk.{layer}.{part}.weight" for part in _LAYER_TENSORS)
