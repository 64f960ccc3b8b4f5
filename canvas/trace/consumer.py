"""A run's websocket. The page says which event it saw last, and is sent what has changed since."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from pydantic import BaseModel, NonNegativeInt, ValidationError

from canvas.access.rules import right_to_trace
from canvas.access.visitors import visitor_of_socket
from canvas.trace.live import Feed
from loopcraft.errors import UsageError
from loopcraft.runs.history import find_run
from loopcraft.runs.wakeups import group_of

# A run in another process cannot wake us.
POLL_SECONDS = 0.25
THROTTLE_SECONDS = 0.05
RECHECK_SECONDS = 2


class _Hello(BaseModel):
    after: NonNegativeInt


class TraceConsumer(AsyncWebsocketConsumer):
    pump: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        try:
            run_id = self.scope["url_route"]["kwargs"]["run_id"]
            self.run = await database_sync_to_async(find_run)(run_id)
        except UsageError:
            await self.close()
            return
        if not await self._is_allowed():
            await self.close()
            return
        self.changed = asyncio.Event()
        # Channels leaves these groups on disconnect.
        self.groups = [group_of(self.run.id)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self.accept()

    @database_sync_to_async
    def _is_allowed(self) -> bool:
        self.checked_at = time.monotonic()
        return visitor_of_socket(self.scope).may(right_to_trace(self.run.id))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            hello = _Hello.model_validate_json(text_data or "")
        except ValidationError:
            await self.close()
        else:
            self.pump = self.pump or asyncio.create_task(self._pump(hello.after))

    async def run_changed(self, message: dict[str, Any]) -> None:
        self.changed.set()

    async def disconnect(self, code: int) -> None:
        if self.pump:
            self.pump.cancel()

    async def _pump(self, after: int) -> None:
        try:
            feed = await database_sync_to_async(Feed)(self.run, after)
            while time.monotonic() < self.checked_at + RECHECK_SECONDS or await self._is_allowed():
                self.changed.clear()
                if update := await database_sync_to_async(feed.next_update)():
                    await self.send(json.dumps(update))
                    if update["ended"]:
                        break
                await asyncio.sleep(THROTTLE_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.changed.wait(), POLL_SECONDS)
        except Exception:
            # Closed, the page falls back on polling. Left open, it would wait for ever.
            await self.close()
            raise
        await self.close()
