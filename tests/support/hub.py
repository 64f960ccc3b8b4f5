"""A model hub on loopback, with one file, that can drop or hold a download."""

import hashlib
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self, content):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.content = content
        self.etag = hashlib.sha256(content).hexdigest()
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.starts = []
        # A download waits half way until this is set.
        self.flowing = threading.Event()
        self.most_per_request = len(content)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.flowing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self, start=0):
        found = self.path == "/acme/tiny/resolve/main/tiny.gguf"
        self.send_response(404 if not found else 206 if start else 200)
        self.send_header("ETag", f'"{self.server.etag}"')
        self.send_header("Content-Length", (len(self.server.content) - start) * found)
        self.end_headers()
        return found

    def do_GET(self):
        hub, start = self.server, int(self.headers.get("Range", "bytes=0-")[6:-1])
        if self.do_HEAD(start):
            hub.starts.append(start)
            part = hub.content[start : start + hub.most_per_request]
            with suppress(ConnectionError):
                self.wfile.write(part[: len(part) // 2])
                hub.flowing.wait()
                self.wfile.write(part[len(part) // 2 :])

    def log_message(self, *arguments):
        pass
