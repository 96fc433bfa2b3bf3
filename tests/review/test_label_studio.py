"""A real Label Studio takes our export, is given a label through its API, and we read its own export.

It is installed in an environment of its own, unless TEST_LABEL_STUDIO names the program.
"""

import json
import os
import socket
import subprocess
import sys
import time
import venv
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from ragcaliper import draw_queue, export_queue, import_labels, load_queue

pytestmark = pytest.mark.integration

USER, PASSWORD, TOKEN = "lin@example.com", "a-long-password", "0" * 40
QUIET = {"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}


@pytest.fixture
def program(request):
    if given := os.environ.get("TEST_LABEL_STUDIO"):
        return given
    folder = request.config.cache.mkdir("label-studio")
    scripts = folder / ("Scripts" if sys.platform == "win32" else "bin")
    venv.create(folder, with_pip=True)
    subprocess.run(
        [scripts / "python", "-m", "pip", "install", "--quiet", "label-studio==1.23.2"], check=True
    )
    return scripts / "label-studio"


@pytest.fixture
def studio(program, workspace):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    options = f"--internal-host 127.0.0.1 --port {port} --username {USER} --password {PASSWORD}"
    command = [
        program,
        *f"start --no-browser --enable-legacy-api-token --user-token {TOKEN} {options}".split(),
    ]
    env = os.environ | QUIET | {"LABEL_STUDIO_BASE_DATA_DIR": str(workspace / "studio")}
    headers, address = {"Authorization": f"Token {TOKEN}"}, f"http://127.0.0.1:{port}"
    with (
        Path("studio.log").open("wb") as log,
        subprocess.Popen(command, env=env, stdout=log, stderr=log) as server,
        httpx2.Client(base_url=address, headers=headers, trust_env=False, timeout=300) as client,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx2.ConnectError):
                    client.get("/health")
                    break
                time.sleep(1)
            assert server.poll() is None, Path("studio.log").read_text()
            yield client
        finally:
            server.terminate()


def project_for(studio, queue):
    export_queue(queue, queue.plan.name, "label-studio")
    folder = Path(queue.plan.name)
    body = {"title": queue.plan.name, "label_config": (folder / "config.xml").read_text("utf-8")}
    project = studio.post("/api/projects", json=body).raise_for_status().json()["id"]
    taken = studio.post(
        f"/api/projects/{project}/import", json=json.loads((folder / "tasks.json").read_bytes())
    )
    assert taken.raise_for_status().json()["task_count"] == len(queue.standings)
    return project


def test_a_queue_goes_to_label_studio_and_its_labels_come_back(studio):
    rows = [
        {
            "question": "退款要多久？",
            "answer": "😀 <b>三天</b>到账。",
            "contexts": ["七天到账。"],
            "reference": "七天",
        }
    ]
    for rubric in ("relevancy", "correctness", "vet", "author"):
        project_for(studio, draw_queue(rows, name=f"for-{rubric}", rubric=rubric))
    queue = draw_queue(rows, name="weekly")
    project = project_for(studio, queue)
    parsed = studio.get(f"/api/projects/{project}").json()["parsed_label_config"]
    assert parsed["label"]["labels"] == list(queue.plan.rubric.verdicts)

    span = {"start": 5, "end": 7, "text": "三天", "labels": parsed["spans"]["labels"]}
    result = [
        {"from_name": "label", "to_name": "answer", "type": "choices", "value": {"choices": ["unfaithful"]}},
        {"from_name": "spans", "to_name": "answer", "type": "labels", "value": span},
    ]
    task = studio.get("/api/tasks/", params={"project": project}).json()["tasks"][0]["id"]
    studio.post(f"/api/tasks/{task}/annotations/", json={"result": result, "lead_time": 8}).raise_for_status()

    exported = studio.get(f"/api/projects/{project}/export", params={"exportType": "JSON"}).raise_for_status()
    Path("export.json").write_bytes(exported.content)
    assert import_labels(queue, "export.json", names={"1": "lin"}) == 1
    label = load_queue("weekly").standings[0].outcome
    assert (label.rater, label.verdict, label.spans) == ("lin", "unfaithful", [(5, 7)])
    assert label.seconds == 8
