"""Write a loop document as readable YAML that parses back to the same document."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from loopcraft.spec.conditions import ALWAYS
from loopcraft.spec.source import SCHEMA_KEYS

# The document stores these numbers as typed strings, but the file shows them without quotes.
_NUMERIC_KEYS = {
    *("max_rounds", "budget_usd", "max_tokens", "patience", "retries", "timeout_seconds"),
    *("max_output_tokens", "temperature", "samples", "threshold", "min_confidence"),
    *("min_agreement", "max_tool_calls", "max_steps", "drafts"),
    *("deadline_seconds", "keep_texts_days"),
    *("max_thinking_tokens", "seed", "top_p", "top_k", "min_p"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty"),
    *("weight", "min", "max", "pass_level", "cutoff", "between", "passages"),
}
_FLOW_STYLE_SECTIONS = ("edges", "layout")
_MAX_INLINE_LIST_LENGTH = 70
# PyYAML writes these characters unescaped, then reads them back as line breaks or drops them.
_NEEDS_ESCAPES = re.compile("[\r\x85\u2028\u2029\ufeff]")
# PyYAML may leave these strings unquoted, but inside a JSON Schema `read_source` would then read
# them as numbers or booleans.
_LOOKS_TYPED = re.compile(r"true|false|-?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)


def to_yaml(document: Mapping[str, Any], layout: Mapping[str, Mapping[str, float]]) -> str:
    """Return the document and its layout as YAML. The document need not be valid."""
    edges = [
        {key: value for key, value in edge.items() if (key, value) != ("when", ALWAYS)}
        for edge in document["edges"]
    ]
    data = {key: value for key, value in document.items() if key != "layout"} | {"edges": edges}
    root = _build_node(data | ({"layout": layout} if layout else {}), "")
    for key, section in root.value:
        for item in section.value if key.value in _FLOW_STYLE_SECTIONS else ():
            (item[1] if isinstance(item, tuple) else item).flow_style = True
    return _serialise(root)


def section_to_yaml(section: Mapping[str, Any]) -> str:
    """Return a part of a loop document as YAML."""
    return _serialise(_build_node(section, ""))


def _serialise(root: yaml.Node) -> str:
    return str(yaml.serialize(root, Dumper=_IndentingDumper, allow_unicode=True, width=10**9))


class _IndentingDumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _build_node(value: Any, key: str, *, in_schema: bool = False) -> yaml.Node:
    if isinstance(value, Mapping):
        in_schema |= key in SCHEMA_KEYS
        pairs = [
            (_string_node(k), _build_node(v, k, in_schema=in_schema)) for k, v in value.items()
        ]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    if isinstance(value, list | tuple):
        is_short = (
            all(isinstance(v, str) for v in value) and len(str(value)) <= _MAX_INLINE_LIST_LENGTH
        )
        item_key = key if key == "between" else ""
        items = [_build_node(item, item_key, in_schema=in_schema) for item in value]
        return yaml.SequenceNode("tag:yaml.org,2002:seq", items, flow_style=is_short)
    if not isinstance(value, str):
        is_whole = isinstance(value, float) and value.is_integer() and not in_schema
        return yaml.representer.SafeRepresenter().represent_data(int(value) if is_whole else value)
    if (
        key in _NUMERIC_KEYS
        and not in_schema
        and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", value)
    ):
        return yaml.ScalarNode(f"tag:yaml.org,2002:{'float' if '.' in value else 'int'}", value)
    return _string_node(value)


def _string_node(text: str) -> yaml.Node:
    style = None
    if _NEEDS_ESCAPES.search(text):
        style = '"'
    elif "\n" in text:
        style = "|"
    elif _LOOKS_TYPED.fullmatch(text):
        style = "'"
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style)
