"""Keeping other sites out. On loopback nobody signs in, so a page elsewhere must not reach us."""

from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host


class Guard:
    """Checks Host against DNS rebinding, and a websocket's Origin, since CSRF tokens do not."""

    def __init__(self, application: Callable[..., Awaitable[None]]) -> None:
        self.application = application

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        host = headers.get("host", "")
        is_ours = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
        if scope["type"] == "websocket":
            # The port counts too: another app on localhost is another site.
            origin = headers.get("origin", "")
            is_from_us = origin.partition("://")[2] == host or origin == (
                settings.LOOPCRAFT_URL or None
            )
            if not (is_ours and is_from_us):
                await send({"type": "websocket.close"})
                return
        elif not is_ours:
            plain = [(b"content-type", b"text/plain")]
            await send({"type": "http.response.start", "status": 400, "headers": plain})
            body = b"LoopCraft does not answer at this name. Behind a proxy, set LOOPCRAFT_URL.\n"
            await send({"type": "http.response.body", "body": body})
            return
        await self.application(scope, receive, send)
