"""The web app and its worker in one process."""

import asyncio
import signal
import socket

import uvicorn

from loopcraft.experiments.tasks import MOST_LANES, LaneKeeper
from loopcraft.lab.adopting import add_starter
from loopcraft.lab.tasks import JobReaper
from loopcraft.runs.forgetting import forget_what_is_due
from loopcraft.runs.inbox import reject_overdue
from loopcraft.runs.tasks import stopping
from loopcraft.runs.wakeups import deliver_on
from loopcraft.runs.worker import embedded_worker


class _Server(uvicorn.Server):
    address: str

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        deliver_on(asyncio.get_running_loop())
        await super().startup(sockets)
        print(f"LoopCraft is running at {self.address}\nPress Ctrl-C to stop it.", flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Before the connections drain, so that no call starts after Ctrl-C.
        stopping.set()
        await super().shutdown(sockets)


def serve(listener: socket.socket, address: str) -> None:
    add_starter()
    config = uvicorn.Config(
        "loopcraft.asgi:application",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    config.load()
    server = _Server(config)
    server.address = address
    # uvicorn raises the signal again once it has stopped, which would cut the worker short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    chores = (JobReaper(), LaneKeeper(), reject_overdue, forget_what_is_due)
    with embedded_worker(*chores, more_threads=MOST_LANES):
        server.run([listener])
