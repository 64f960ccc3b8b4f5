"""litellm's table of models. It is read as a file, because importing litellm is slow."""

import json
import os
import re
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

_USED_KEYS = re.compile(
    "cost|pricing|provider|uplift|reasoning|thinking|sampling|system_messages|supports_vision"
    "|^(mode|max_output_tokens|max_input_tokens|deprecation_date|successor_model)$"
)


def entry_of(model: str, region: str | None = None) -> Entry | None:
    """Return the table's entry for a litellm name such as openai/gpt-5.5.

    `region` is the connection's region. Without one, Bedrock's region comes from the environment.
    """
    region = region or os.environ.get("AWS_REGION_NAME") or os.environ.get("AWS_REGION")
    return _find_entry(model, region if model.startswith("bedrock/") else None)


def listed_entry(model: str) -> Entry | None:
    """Return a model's entry in litellm's table, even if a gateway serves it under that name."""
    return entry_of(model) or entry_of(model.partition("/")[2])


@lru_cache(maxsize=256)
def _find_entry(model: str, region: str | None) -> Entry | None:
    text, (provider, _, name) = _table_path().read_text(encoding="utf-8"), model.partition("/")
    regional = [f"bedrock/{region}/{name}"] if provider == "bedrock" else []
    for key in (*regional, model, name):
        if entry := _parse_entry(text, key):
            entry |= _parse_entry(text, entry["alias_of"]) if "alias_of" in entry else {}
            # The table lists OpenAI's, Anthropic's and some others' models without their provider.
            provider_matches = key != name or entry.get("litellm_provider", "").startswith(provider)
            return entry if provider_matches else None
    return None


def _parse_entry(text: str, key: str) -> Entry:
    """Return this key's entry, or {}, without the cost of parsing the whole table."""
    for match in re.finditer(rf"{re.escape(json.dumps(key))}\s*:\s*(?=\{{)", text):
        entry: Entry = _DECODER.raw_decode(text, match.end())[0]
        if "litellm_provider" in entry or "alias_of" in entry:
            return entry
    return {}


def read_table() -> dict[str, Entry]:
    """Parse the whole table. It takes megabytes, so callers cache only what they take from it."""
    table: dict[str, Entry] = _DECODER.decode(_table_path().read_text(encoding="utf-8"))
    return table


def _table_path() -> Path:
    package = find_spec("litellm")
    assert package and package.origin
    return Path(package.origin).with_name("model_prices_and_context_window_backup.json")


def _drop_unused_keys(entry: Entry) -> Entry:
    """Drop unused keys during parsing, since Python seldom returns freed memory to the OS."""
    if "litellm_provider" not in entry:
        return entry
    return {key: value for key, value in entry.items() if _USED_KEYS.search(key)}


_DECODER = json.JSONDecoder(parse_float=str, object_hook=_drop_unused_keys)
