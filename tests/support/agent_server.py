"""A scripted agent on loopback, which records the requests that it gets."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.loops import loop
from tests.support.model_server import HANG_UP, Raw


def with_agent(*criteria, keys=None, sources=None, **options):
    """Build `loop(...)`, with the agent `support` as its generator. `keys` go on that node."""
    document = loop(*criteria, **options)
    document["nodes"]["write"] |= {"agent": "support", **(keys or {})}
    document["nodes"]["review"]["rubric"]["sources"] = sources
    return document


class AgentServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/agent"
        self.replies, self.bodies, self.headers, self.paths = [], [], [], []
        self.released = threading.Event()

    def script(self, *replies):
        """Set the replies: JSON, a `Raw`, or a function of the body. The last one repeats."""
        self.replies = list(replies)

    def hang(self, body):
        """A reply that never comes."""
        self.released.wait()
        return HANG_UP

    @property
    def keys(self):
        return [headers["Idempotency-Key"] for headers in self.headers]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        server.headers.append(self.headers)
        server.paths.append(self.path)
        server.bodies.append(body)
        if (reply := reply(body) if callable(reply) else reply) is HANG_UP:
            return
        reply = reply if isinstance(reply, Raw) else Raw(200, json.dumps(reply))
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def agent_server():
    with AgentServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
