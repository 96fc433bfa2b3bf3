import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="they send a signal")


@contextmanager
def serving(*arguments):
    """A client for the real command, which must then stop cleanly at Ctrl-C."""
    command = [sys.executable, "-m", "ragcaliper", *arguments, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = next(filter(None, (re.search(r"http://127.0.0.1:\d+", line) for line in process.stderr)))
            with httpx2.Client(base_url=url[0], timeout=120, trust_env=False) as client:
                yield client
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0


def test_tokens_open_the_server(cli):
    token = cli("token", "create", "安", "--role", "read,label").out.strip()
    assert cli("token", "--json").json["tokens"][0]["roles"] == ["label", "read"]
    with serving("serve") as server:
        assert "安" in server.get("/runs", headers={"Authorization": f"Bearer {token}"}).text
        assert "--port" in cli("serve", "--port", server.base_url.port, code=2).err
    cli("token", "revoke", "nobody", code=2)


def test_the_demo_fills_a_store_of_its_own():
    with serving("demo", "--serve") as server:
        assert len(server.get("/v1/runs").json()["runs"]) == 3
        assert "quote the help pages" in server.get("/actions").text
        assert "Open alerts" in server.get("/live").text
    assert not Path(".ragcaliper").exists()
