"""A search engine on loopback that does as a test says."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from retrieval.collections import hosts


def hits(*ids):
    return 200, {}, {"hits": [one if isinstance(one, dict) else {"id": one} for one in ids]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        asked = SimpleNamespace(
            path=self.path,
            text=parse_qs(urlsplit(self.path).query).get("q", [""])[0],
            headers=self.headers,
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            time=time.time(),
        )
        self.server.asked.append(asked)
        status, headers, body = self.server.answer(asked)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def mock_engine(listed=True):
    """Set `answer` to a function from a request to (status, headers, body). `asked` holds the requests."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.ended = [], threading.Event()
        server.answer = lambda asked: hits("red/0.jpg", "blue/1.jpg")
        server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        if listed:
            hosts.list_host(server.url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
