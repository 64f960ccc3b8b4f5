"""A model that takes the given seconds, and whose judge passes only the last round's draft."""

import asyncio
import json
import re
import socket
import sys
from typing import Any

import uvicorn

from benchmarks.workload import ROUNDS

calls = 0


def _reply(request: dict[str, Any]) -> str:
    number = max(map(int, re.findall(r"draft (\d+)", json.dumps(request["messages"]))), default=0)
    if request["model"] not in ("judge", "gpt-4o"):
        return f"draft {number + 1}"
    verdict = "pass" if number == ROUNDS else "fail"
    return json.dumps({"verdicts": [{"id": "final", "reason": "It reads so.", "verdict": verdict}]})


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    """A GET gives the number of calls so far."""
    global calls
    answer: object = calls
    if scope["method"] == "POST":
        body, more = b"", True
        while more:
            part = await receive()
            body, more = body + part["body"], part.get("more_body", False)
        calls += 1
        await asyncio.sleep(float(sys.argv[1]))
        message = {"role": "assistant", "content": _reply(json.loads(body))}
        answer = {
            "id": "c",
            "object": "chat.completion",
            "created": 1,
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 60, "completion_tokens": 40, "total_tokens": 100},
        }
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(answer).encode()})


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(application, lifespan="off", log_level="error", timeout_keep_alive=120)
    uvicorn.Server(config).run([listener])
