"""Decide who may name a file or folder on this machine as a model.

The terminal, Python and an administrator may name any path, and the workspace remembers those that
they put in a loop. Everybody else may name only these, and no other path is ever looked up for
them, so that no response shows whether it exists.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from loopcraft.gateway.names import is_path, local_source, resolve_model
from loopcraft.runs.models import DefaultModel, ModelPath

_MAX_NAME_LENGTH = 600
_may_introduce: ContextVar[Callable[[], bool]] = ContextVar("may_introduce", default=lambda: True)


@contextmanager
def paths_introduced_only_if(is_allowed: Callable[[], bool]) -> Iterator[None]:
    """Within the block, call `is_allowed` to decide whether a new path may be named."""
    token = _may_introduce.set(is_allowed)
    try:
        yield
    finally:
        _may_introduce.reset(token)


def may_look_up(model: str) -> bool:
    """Return whether the current caller may have this local model looked up on disk."""
    if _may_introduce.get()():
        return True
    if _is_storable(model) and ModelPath.objects.filter(name=model).exists():
        return True
    defaults = ["local", None, *DefaultModel.objects.values_list("model", flat=True)]
    resolved = (resolve_model(name, judge=judge) for name in defaults for judge in (False, True))
    return model in defaults or model in resolved


def introduce_paths(models: Iterable[str]) -> None:
    """Remember the paths among these model names, if the current caller may introduce them."""
    names = [name for name in models if local_source(name) and _is_storable(name)]
    if not (names and _may_introduce.get()()):
        return
    for name in names:
        if is_path(resolved := resolve_model(name, judge=False)) and _is_storable(resolved):
            rows = [ModelPath(name=spelling) for spelling in {name, resolved}]
            ModelPath.objects.bulk_create(rows, ignore_conflicts=True)


def _is_storable(name: str) -> bool:
    """Return whether every database accepts the name as a key."""
    return name.isprintable() and len(name) <= _MAX_NAME_LENGTH
