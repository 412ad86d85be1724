"""An HTTP server on this machine, whose answers a test decides."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    at: float
    body: bytes = b""


@dataclass
class Reply:
    body: bytes | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # the connection closes after this many bytes
    delay_s: float = 0


class Loopback(ThreadingHTTPServer):
    """Answers by `answer`, except where `script` has put replies first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer: Callable[[Request], Reply] = lambda request: Reply(status=404)
        self.requests = []
        self.scripted = []
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    request_queue_size = 32

    def script(self, part, *replies):
        """The next requests whose path holds `part` get these replies."""
        self.scripted += [(part, reply) for reply in replies]

    def asked(self, part):
        return [request for request in self.requests if part in request.path]

    def reply_to(self, request):
        self.requests.append(request)
        for index, (part, _) in enumerate(self.scripted):
            if part in request.path:
                return self.scripted.pop(index)[1]
        return self.answer(request)

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path)
        query = dict(parse_qsl(parts.query))
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(parts.path, query, dict(self.headers), time.monotonic(), sent)
        reply = self.server.reply_to(request)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        time.sleep(reply.delay_s)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(body)} | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body[: reply.cut_at])

    do_POST = do_GET

    def log_message(self, *_):
        pass
