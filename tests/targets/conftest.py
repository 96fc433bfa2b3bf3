import asyncio
import json
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ragcaliper.samples.sample import Sample
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets import open_target


@pytest.fixture(autouse=True)
def _isolated(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def ask_all():
    def run(spec, samples, **settings):
        async def main():
            target = open_target(spec, TargetSettings(**{"retries": 0} | settings))
            try:
                asked = [Sample(question=each) if isinstance(each, str) else each for each in samples]
                return await asyncio.gather(*map(target.ask, asked))
            finally:
                await target.close()

        return asyncio.run(main())

    return run


@pytest.fixture
def ask(ask_all):
    return lambda spec, sample="When does it open?", **settings: ask_all(spec, [sample], **settings)[0]


@dataclass
class Request:
    path: str
    headers: dict
    body: object


class Server(ThreadingHTTPServer):
    """Gives the queued replies in turn, and the last one ever after."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.replies = []

    def send(self, content, status=200, kind="application/json", **headers):
        if not isinstance(content, str | bytes) and not callable(content):
            content = json.dumps(content, ensure_ascii=False)
        self.replies.append((status, {"content-type": kind} | headers, content))

    def stream(self, *events):
        """An event is its data, or a (name, data) pair."""
        text = ""
        for event in events:
            name, data = event if isinstance(event, tuple) else (None, event)
            text += f"event: {name}\n" if name else ""
            data = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
            text += f"data: {data}\n\n" if data else "\n"
        self.send(text, kind="text/event-stream")

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(Request(self.path, headers, json.loads(raw) if raw else None))
        replies = self.server.replies
        status, headers, content = replies.pop(0) if len(replies) > 1 else replies[0]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for piece in content() if callable(content) else [content]:
            self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
