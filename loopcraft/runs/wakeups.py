"""Telling this process's websockets that a run has changed. They read the change themselves."""

import asyncio

from channels.layers import get_channel_layer

_web_loop: asyncio.AbstractEventLoop | None = None


def group_of(run_id: str) -> str:
    return f"run.{run_id}"


def deliver_on(loop: asyncio.AbstractEventLoop) -> None:
    """The in-memory channel layer works only from the event loop that its listeners are on."""
    global _web_loop
    _web_loop = loop


def wake_watchers(run_id: str) -> None:
    if _web_loop is not None and _web_loop.is_running() and (layer := get_channel_layer()):
        message = layer.group_send(group_of(run_id), {"type": "run.changed"})
        asyncio.run_coroutine_threadsafe(message, _web_loop)
