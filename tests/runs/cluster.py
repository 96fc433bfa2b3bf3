"""Dask's own scheduler and workers, bound to loopback."""

import json
import subprocess
import sys
import time
from pathlib import Path


class Dask:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.processes = []

    def __enter__(self):
        file = self.folder / "scheduler.json"
        options = "--host 127.0.0.1 --port 0 --no-dashboard --dashboard-address 127.0.0.1:0"
        self.scheduler = self._start("scheduler", *options.split(), "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None, self.log()
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]
        return self

    def add_worker(self):
        options = "--host 127.0.0.1 --nthreads 1 --memory-limit 0 --no-nanny --no-dashboard"
        worker = self._start("worker", self.address, *options.split(), "--dashboard-address", "127.0.0.1:0")
        while self.log().count("Registered to") < len(self.processes) - 1:
            assert worker.poll() is None, self.log()
            time.sleep(0.1)
        return worker

    def log(self):
        return (self.folder / "dask.log").read_text()

    def _start(self, *arguments):
        with (self.folder / "dask.log").open("a") as log:
            command = [sys.executable, "-m", "dask", *map(str, arguments)]
            self.processes.append(subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log))
        return self.processes[-1]

    def __exit__(self, *_error):
        for process in self.processes:
            process.kill()
            process.wait()
