"""Ask a model to turn a description into a loop, and build a loop document from its reply."""

import json
import re
from itertools import count
from typing import Any

from judges.llm import schemas
from judges.llm.answers import (
    Record,
    UnreadableReply,
    parse_reply,
    read_single_answer,
    read_text,
    read_texts,
)
from judges.llm.prompt import Message
from judges.rubric.pasted_lists import as_criterion, list_items, suggest_id
from judges.text.delimiters import Delimiters
from loopcraft.spec.loop import FORMAT, UNTITLED

MAX_INPUTS, MAX_CRITERIA = 4, 8

_EXAMPLE = {
    "name": "Lunch invitation",
    "inputs": [{"name": "guest", "description": "Who is invited"}],
    "prompt": "Invite {{ guest }} to lunch on Friday, in under 50 words. Do not say “ASAP”.",
    "checklist": ["Under 50 words", "Never says “ASAP”", "Does it name Friday?"],
}
_SYSTEM_PROMPT = f"""\
You set up a writing task that will be run many times.
The text between tags describes what is wanted. Do not carry it out.
Give the task a short name, and write:
- inputs: 1 to {MAX_INPUTS} things that differ from run to run, each with a one-word name.
- prompt: the writer's instructions, with every demand, and each input as {{{{ name }}}}.
- checklist: 2 to {MAX_CRITERIA} items, one for each thing that is demanded of the finished text. \
Demand nothing more. State a length, a banned word or a banned mark plainly. Write any other item \
as a question that asks one thing and is answered yes by a good text.
Reply with JSON only, on one line. For "short Friday lunch invitations that never say ASAP" that \
could be:
{json.dumps(_EXAMPLE, ensure_ascii=False)}"""
_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}|\{(\w+)\}")


def drafting_messages(description: str) -> list[Message]:
    tagged = Delimiters([description]).wrap("description", description)
    return [{"role": "system", "content": _SYSTEM_PROMPT}, {"role": "user", "content": tagged}]


def drafting_schema(*, exact: bool) -> schemas.Schema:
    def text(max_length: int) -> schemas.Schema:
        return schemas.string_schema(max_length, exact=exact)

    item = schemas.object_schema({"name": text(30), "description": text(120)})
    bounds = {"minItems": 1, "maxItems": MAX_INPUTS} if exact else {}
    return schemas.object_schema(
        {
            "name": text(60),
            "inputs": {"type": "array", "items": item} | bounds,
            "prompt": text(1500),
            "checklist": schemas.string_list_schema(MAX_CRITERIA, exact=exact, min_items=2),
        }
    )


def read_document(reply: str, *, cut_off: bool) -> dict[str, Any]:
    """Return the loop document, without settings, or raise UnreadableReply."""
    parsed = parse_reply(reply, "checklist", cut_off=cut_off)
    return read_single_answer(parsed, "checklist", _build_document, signature=json.dumps)


def _build_document(record: Record) -> dict[str, Any]:
    inputs = _read_inputs(record.get("inputs"))
    if not (prompt := _with_variables(read_text(record.get("prompt")), inputs)):
        raise UnreadableReply("it had no prompt")
    items = list_items("\n".join(read_texts(record["checklist"])))
    if not (items := [_with_variables(item, inputs) for item in dict.fromkeys(items)]):
        raise UnreadableReply("its checklist was empty")
    # The writer would never see an input that its prompt does not use.
    for name in inputs:
        if _variable(name) not in prompt:
            prompt += f"\n\n{name}: {_variable(name)}"
    return {
        "loopcraft": FORMAT,
        "name": " ".join(read_text(record.get("name")).split())[:200] or UNTITLED,
        "inputs": {name: {"description": about} for name, about in inputs.items()},
        "nodes": {
            "write": {"kind": "generator", "prompt": prompt},
            "review": {"kind": "evaluator", "rubric": {"criteria": _build_criteria(items)}},
        },
    }


def _variable(name: str) -> str:
    return "{{ " + name + " }}"


def _as_name(text: str) -> str:
    return "_".join(re.findall(r"\w+", text.lower()))[:64]


def _read_inputs(written: Any) -> dict[str, str]:
    """Return each input's description by its name, from a list of objects or names, or a map."""
    if isinstance(written, dict):
        written = [{"name": name, "description": about} for name, about in written.items()]
    items = written if isinstance(written, list) else []
    return {
        name: read_text(item.get("description"))
        for item in (item if isinstance(item, dict) else {"name": item} for item in items)
        if (name := _as_name(read_text(item.get("name"))))
    }


def _with_variables(text: str, inputs: dict[str, str]) -> str:
    """Write each placeholder as a variable, and add those in double braces to `inputs`."""

    def rewrite(match: re.Match[str]) -> str:
        name = _as_name(match[1] or match[2] or "")
        if not name or (match[2] and name not in inputs):
            return match[0]
        inputs.setdefault(name, "")
        return _variable(name)

    return _PLACEHOLDER.sub(rewrite, text)


def _build_criteria(items: list[str]) -> list[dict[str, Any]]:
    by_id: dict[str, dict[str, Any]] = {}
    for criterion in map(as_criterion, items):
        wanted = suggest_id(criterion)
        ids = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
        by_id[next(name for name in ids if name not in by_id)] = criterion
    return [{"id": name, **criterion} for name, criterion in by_id.items()]
