"""`{{ name }}` in a prompt. A value goes in once, as text, and is never looked at again."""

import re
from collections.abc import Mapping

# Wider than a name, so that `{{ topic | upper }}` is reported and not sent as it stands.
_VARIABLE = re.compile(r"""\{\{\s*(\w[^{}"':\n]{0,200})\}\}""")


def output_variable(node_id: str) -> str:
    return f"nodes.{node_id}.output"


def variables(template: str) -> list[str]:
    return [name.strip() for name in _VARIABLE.findall(template)]


def render(template: str, values: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda match: values[match[1].strip()], template)


def is_one_variable(template: str) -> bool:
    return bool(_VARIABLE.fullmatch(template.strip()))


def renamed(template: str, names: Mapping[str, str]) -> str:
    def anew(match: re.Match[str]) -> str:
        name = match[1].strip()
        return match[0].replace(name, names.get(name, name))

    return _VARIABLE.sub(anew, template)
