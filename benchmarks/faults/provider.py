"""A model that fails one call in ten and keeps its own bill, and a tool that counts its calls."""

import json
import random
import re
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.model_server import completion_for

FAILING = 0.1


class Provider(ThreadingHTTPServer):
    """All its counts are by the run's topic."""

    request_queue_size = 512

    def __init__(self, seed: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.seed, self.counting = seed, threading.Lock()
        self.calls: Counter[str] = Counter()
        self.billed: Counter[str] = Counter()
        self.actions: Counter[str] = Counter()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A worker that is killed leaves half a request."""


class _Handler(BaseHTTPRequestHandler):
    server: Provider

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request, topic, provider = json.loads(body), re.findall(r"topic-\d+", body)[0], self.server
        if self.path == "/act":
            with provider.counting:
                provider.actions[topic] += 1
            time.sleep(0.3)
            self._answer(200, "done")
            return
        # As much as any tokenizer could count, so that a budget has no slack to hide in.
        used = sum(len(m["content"].encode()) for m in request["messages"]), request["max_tokens"]
        with provider.counting:
            provider.calls[topic] += 1
            chance = random.Random(f"{provider.seed} {topic} {provider.calls[topic]}")
            luck = chance.random()
            # Half of the failures are refusals, which are free. The others hang up, and are billed.
            provider.billed[topic] += 0 if luck < FAILING / 2 else sum(used)
        time.sleep(chance.uniform(0.2, 1))
        if luck < FAILING / 2:
            self._answer(500, {"error": {"message": "planned"}})
        elif luck >= FAILING:
            self._answer(200, completion_for(request, *used))

    def _answer(self, status: int, value: object) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

    def log_message(self, *arguments: Any) -> None:
        pass
