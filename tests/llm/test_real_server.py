"""The protocol, against `transformers serve`. Its model is far too weak to judge, and is not asked to."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

import ragcaliper
from tests.llm.rows import scores

pytestmark = pytest.mark.integration

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url():
    program = shutil.which("transformers", path=Path(sys.executable).parent)
    snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "merges.txt"])
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    command = [program, *f"serve --host 127.0.0.1 --port {port} --device cpu --dtype float32".split()]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    with (
        Path("server.log").open("wb") as log,
        subprocess.Popen(command, env=offline, stdout=log, stderr=log) as server,
    ):
        try:
            while not listening(port):
                assert server.poll() is None, Path("server.log").read_text()
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_real_server_answers_and_its_nonsense_is_a_counted_failure(url):
    rows = [{"answer": "It is free.", "contexts": ["It costs 9 euros."]}]
    llm = {"base_url": url, "model": MODEL, "max_tokens": 8, "timeout": 600, "concurrency": 1}
    result = ragcaliper.evaluate(rows, "faithfulness", judge="llm", llm=llm)
    (score,) = scores(result)
    usage = result.info.usage
    assert score.status == "failed"
    assert "The model's reply could not be used" in score.reason
    assert (usage["calls"], "estimated_calls" in usage) == (3, False)
    assert usage["prompt_tokens"] > 3 * 300
    assert 0 < usage["completion_tokens"] <= 8 + 16 + 32
