"""`{{ name }}` in a prompt. A value goes in once, as text, and is never looked at again."""

import re
from collections.abc import Mapping

# All the artifacts so far.
ARTIFACTS = "run.artifacts"

_BRACES = '{{ "{{" }}'
# Wider than a name, so that `{{ topic | upper }}` is reported and not sent as it stands.
_VARIABLE = re.compile(r"""\{\{\s*(?:"\{\{"\s*|(\w[^{}"':\n]{0,200}))\}\}""")


def output_variable(node_id: str) -> str:
    return f"nodes.{node_id}.output"


def variables(template: str) -> list[str]:
    return [name.strip() for name in _VARIABLE.findall(template) if name]


def render(template: str, values: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda match: values[match[1].strip()] if match[1] else "{{", template)


def with_known(code: str, values: Mapping[str, str]) -> str:
    """For code, whose other double braces are its own."""
    return _VARIABLE.sub(lambda match: values.get((match[1] or "").strip(), match[0]), code)


def literal(text: str) -> str:
    """The template that gives exactly this text."""
    return text.replace("{{", _BRACES) if _VARIABLE.search(text) else text


def only_variable(template: str) -> str | None:
    """Its name, if the template is one variable and no more."""
    match = _VARIABLE.fullmatch(template.strip())
    return match[1].strip() if match and match[1] else None


def renamed(template: str, names: Mapping[str, str]) -> str:
    def anew(match: re.Match[str]) -> str:
        name = (match[1] or "").strip()
        return match[0].replace(name, names.get(name, name))

    return _VARIABLE.sub(anew, template)


def fixed_parts(template: str, known: Mapping[str, str]) -> list[str]:
    """The stretches between its variables, where those that are `known` count as its own words."""
    values = {name: known.get(name, "\0") for name in variables(template)}
    return render(template, values).split("\0")
