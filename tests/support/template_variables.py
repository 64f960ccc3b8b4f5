"""Record each template variable that does not exist, so that the test which rendered it fails.

Django treats such a variable as empty, and `{% if %}` also swallows exceptions. So the faults are
written to a file instead of raised, which lets a test's server process report them too.

A lookup may fail only on None, on a query string, or if its template declares it, as in
`{# optional: error_message, form.values.name #}`.
"""

import os
import re
import sys
from functools import cache
from pathlib import Path

from django.http import QueryDict
from django.template.base import Node, Variable, VariableDoesNotExist

LOG_VARIABLE = "TESTS_MISSING_VARIABLES_LOG"
_DECLARATION = re.compile(r"\{# optional: (.+?) #\}")
_resolve_lookup = Variable._resolve_lookup


def install():
    Variable._resolve_lookup = _resolve_and_record


def take_missing():
    """Return the faults that were recorded since the last call."""
    log = Path(os.environ[LOG_VARIABLE])
    faults = sorted(set(log.read_text().splitlines()))
    log.write_text("")
    return faults


def _resolve_and_record(variable, context):
    try:
        return _resolve_lookup(variable, context)
    except VariableDoesNotExist as error:
        missing, owner = error.params
        if owner is not None and not isinstance(owner, QueryDict):
            _record(".".join(variable.lookups[: variable.lookups.index(missing) + 1]))
        raise


def _record(name):
    node = _node_being_rendered()
    path = Path(node.origin.name)
    if "site-packages" not in path.parts and name not in _optional_names(path):
        with open(os.environ[LOG_VARIABLE], "a") as log:
            log.write(f"{node.origin.template_name}:{node.token.lineno}: {name}\n")


def _node_being_rendered():
    frame = sys._getframe()
    while frame.f_code is not Node.render_annotated.__code__:
        frame = frame.f_back
    return frame.f_locals["self"]


@cache
def _optional_names(path):
    return {name for names in _DECLARATION.findall(path.read_text()) for name in names.split(", ")}
