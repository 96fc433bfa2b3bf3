import hashlib
import json
import shutil
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROW = {"question": "a?", "answer": "a b c d e f g.", "contexts": ["a b c d e f g."], "reference": "b c"}

WATCHED = """
import sys
def watch(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("network:", event, details, file=sys.__stderr__)
        raise SystemExit(9)
sys.addaudithook(watch)
from ragcaliper.cli import main
main()
"""


class Mirror(BaseHTTPRequestHandler):
    """Serves the folders under `hub/` as Hugging Face serves models."""

    def do_HEAD(self):
        self.server.requests.append(self.headers)
        repository, _, rest = self.path.partition("/resolve/")
        path = Path("hub" + repository, rest.partition("/")[2])
        self.content = path.read_bytes() if path.is_file() else b""
        self.send_response(200 if self.content else 404)
        if not self.content:
            self.send_header(
                "X-Error-Code", "EntryNotFound" if Path("hub" + repository).is_dir() else "RepoNotFound"
            )
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha256(self.content).hexdigest())
        self.send_header("Content-Length", str(len(self.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.server.downloading.set()
        self.server.flowing.wait()
        self.wfile.write(self.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tiny, monkeypatch, workspace):
    tiny("hub/acme/nli")
    tiny("hub/acme/encoder", is_nli=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.downloading, server.flowing = [], threading.Event(), threading.Event()
        server.flowing.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_HOME", str(workspace / "home"))
        monkeypatch.setenv("HF_TOKEN", "hf_private")
        monkeypatch.setenv("RAGCALIPER_LOCAL__NLI_MODEL", "acme/nli")
        monkeypatch.setenv("RAGCALIPER_LOCAL__EMBEDDING_MODEL", "acme/encoder")
        monkeypatch.setenv("RAGCALIPER_LOCAL__MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.flowing.set()
        server.shutdown()


def test_models_are_downloaded_once_and_then_no_connection_is_opened(mirror, cli, jsonl):
    assert "Downloading acme/nli" in cli("eval", jsonl([ROW]), "--json").err
    assert not any(
        "Authorization" in headers or "agent/" in headers["User-Agent"] for headers in mirror.requests
    )
    shutil.rmtree(".ragcaliper")
    shutil.rmtree("home/assets")
    done = subprocess.run(
        [sys.executable, "-c", WATCHED, "eval", "rows.jsonl", "--json"], capture_output=True
    )
    assert b"network:" not in done.stderr
    assert json.loads(done.stdout)["metrics"]["answer_similarity"]["scored"] == 1


def test_a_pulled_folder_works_on_a_machine_that_has_nothing_else(mirror, cli, jsonl):
    cli("models", "pull", "carried")
    shutil.rmtree("home")
    mirror.requests.clear()
    found = cli("eval", jsonl([ROW]), "--json", env={"RAGCALIPER_LOCAL__FOLDER": "carried"}).json
    assert found["metrics"]["faithfulness"]["scored"] == 1
    assert mirror.requests == []


@pytest.mark.parametrize(("name", "value"), [("NLI_MODEL", "acme/absent"), ("FOLDER", "empty")])
def test_a_missing_model_fails_the_run_and_names_the_fix(mirror, cli, jsonl, name, value):
    outcome = cli("eval", jsonl([ROW]), "--json", code=3, env={f"RAGCALIPER_LOCAL__{name}": value})
    assert "ragcaliper models pull" in outcome.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_does_not_wait_for_a_download(mirror):
    mirror.flowing.clear()
    script = "from ragcaliper import evaluate; evaluate([{'question': 'a', 'answer': 'b c'}])"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as child:
        try:
            assert mirror.downloading.wait(120)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=120)[1]
        finally:
            child.kill()
