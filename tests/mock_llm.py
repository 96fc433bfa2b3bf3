"""An OpenAI-compatible server on loopback, for tests and benchmarks.

    with MockLlm(respond) as server:
        ...  # server.url, server.calls, server.chats

`respond(call)` returns the assistant's text, a JSON value to send as that text, an `Http` reply, or None for
`fair_reply`: a judge that supports a sentence exactly when it stands word for word on the other side.
"""

import json
import re
import sys
import threading
import time
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Call:
    path: str
    headers: dict[str, str]
    body: Any
    at: float = field(default_factory=time.monotonic)

    @cached_property
    def prompt(self):
        contents = (message["content"] for message in self.body["messages"])
        return "\n".join(each if isinstance(each, str) else each[0]["text"] for each in contents)

    @cached_property
    def data(self):
        """The JSON that the request was about."""
        text = self.body["messages"][-1]["content"]
        start = 0 if len(self.body["messages"]) > 1 else text.rindex("\n\n{") + 2
        return json.JSONDecoder().raw_decode(text, start)[0]


@dataclass
class Http:
    status: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)


def error(status, message="no", *, code=None, param=None, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Http(status, {"error": {"message": message, "code": code, "param": param}}, headers)


def completion(content, finish="stop", *, usage=None, model=None, **message):
    """`usage` is (prompt tokens, completion tokens)."""
    text = content if isinstance(content, str | None) else json.dumps(content, ensure_ascii=False)
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": text, **message},
    }
    body = {"id": "mock", "object": "chat.completion", "created": 0, "model": model, "choices": [choice]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Http(200, body)


def fair_reply(call):
    data = call.data
    if "passages" in data:
        return {"claims": _entries(data["sentences"], data["passages"])}
    if "references" in data:
        said = " ".join(data["answer"].values())
        best = max(data["references"], key=lambda one: sum(text in said for text in one.values()))
        references = {1: " ".join(text for one in data["references"] for text in one.values())}
        return {"claims": _entries(data["answer"], references) + _entries(best, {1: said})}
    if "evasive" in call.prompt:
        return {"questions": [data["answer"][:length] + "?" for length in (20, 30, 40)], "evasive": False}
    return {"reason": "It meets most of the rubric.", "score": 3}


def _entries(sentences, passages):
    entries = []
    for number, text in sentences.items():
        evidence = [int(name) for name, passage in passages.items() if text in passage]
        verdict = "supported" if evidence else "unsupported"
        entry = {"sentence": int(number), "claim": text, "quote": text, "reason": f"It is {verdict}."}
        entries.append(entry | {"evidence": evidence, "verdict": verdict})
    return entries


def vector(text, size=64):
    """Texts that share character pairs get similar vectors."""
    counts = [0.01] * size
    for at in range(len(text)):
        counts[zlib.crc32(text[at : at + 2].encode()) % size] += 1
    return counts


class MockLlm:
    """`slots` chat calls are served at once, each in `latency` seconds. Embeddings are instant."""

    def __init__(self, respond=None, *, latency=0, slots=1000):
        self.respond = respond or (lambda call: None)
        self.embed = lambda call: None
        self.calls: list[Call] = []
        self.jobs: list[dict] = []
        self.closing = threading.Event()
        """A `respond` that hangs should wait on this."""
        self._latency, self._slots, self._files = latency, threading.Semaphore(slots), []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.route = self._route
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def chats(self):
        return [call for call in self.calls if call.path == "/v1/chat/completions"]

    def answer_batch(self, requests):
        """The results file for a requests file, both as text."""
        results = []
        for line in map(json.loads, filter(None, requests.split("\n"))):
            reply = self._chat(Call(line["url"], {}, line["body"]))
            response = {"status_code": reply.status, "body": reply.body}
            results.append(json.dumps({"custom_id": line["custom_id"], "response": response, "error": None}))
        return "\n".join(reversed(results)) + "\n"

    def _route(self, call):
        self.calls.append(call)
        match call.path.split("/")[1:]:
            case ["v1", "chat", "completions"]:
                with self._slots:
                    done = time.monotonic() + self._latency
                    reply = self._chat(call)
                    self.closing.wait(done - time.monotonic())
                return reply
            case ["v1", "embeddings"]:
                return self.embed(call) or self._embeddings(call.body["input"])
            case ["v1", "files" | "batches", *_] as path:
                return Http(200, self._batch_api(path[1:], call))
        return Http(404, {"detail": "Not Found"})

    def _chat(self, call):
        reply = self.respond(call)
        reply = fair_reply(call) if reply is None else reply
        if isinstance(reply, Http):
            return reply
        return completion(reply, usage=(len(call.prompt.encode()) // 3, 50), model=call.body["model"])

    def _embeddings(self, texts):
        texts = [texts] if isinstance(texts, str) else texts
        rows = [
            {"object": "embedding", "index": i, "embedding": vector(text)} for i, text in enumerate(texts)
        ]
        return Http(200, {"object": "list", "data": rows, "usage": {"prompt_tokens": 5, "total_tokens": 5}})

    def _batch_api(self, path, call):
        """A job is in progress when first polled, and complete after that."""
        match path:
            case ["files"]:
                self._files.append("\n".join(re.findall(r'\{"custom_id".*', call.body)))
                return {"id": str(len(self._files) - 1)}
            case ["files", number, "content"]:
                return self._files[int(number)]
            case ["batches"]:
                self._files.append(self.answer_batch(self._files[int(call.body["input_file_id"])]))
                job = {"id": str(len(self.jobs)), "status": "in_progress"}
                self.jobs.append(job | {"output_file_id": str(len(self._files) - 1)})
                return job
            case ["batches", number]:
                job = self.jobs[int(number)]
                self.jobs[int(number)] = job | {"status": "completed"}
                return job


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, address):
        """A client that hangs up is part of many tests; a fault in `respond` is still printed."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        text = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        is_json = text and "json" in headers.get("content-type", "")
        reply = self.server.route(Call(self.path, headers, json.loads(text) if is_json else text))
        is_text = isinstance(reply.body, str)
        content = (reply.body if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        kind = "text/plain" if is_text else "application/json"
        for name, value in {"content-type": kind, "content-length": len(content), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass
