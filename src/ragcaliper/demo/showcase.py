"""A store with something for every page of the dashboard: runs, an action, and a day of simulated traffic."""

import json
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ragcaliper.blocking import wait_for
from ragcaliper.demo import GOLD, answer, answer_careful
from ragcaliper.diagnosis.actions import add_action, verify_action
from ragcaliper.diagnosis.diagnose import diagnose
from ragcaliper.diagnosis.library import collect_cases
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.panel import open_panel
from ragcaliper.language import tr
from ragcaliper.monitor.service import replay
from ragcaliper.runs.evaluate import evaluate
from ragcaliper.settings import Settings, load_settings
from ragcaliper.settings.monitor import AlertSettings, MonitorSettings
from ragcaliper.settings.server import ServerSettings
from ragcaliper.store import Store

_RUNS = {
    "first": ("answer", {"top_k": 3, "prompt": "v1"}),
    "one-page": ("answer_top1", {"top_k": 1, "prompt": "v1"}),
    "careful": ("answer_careful", {"top_k": 3, "prompt": "v2"}),
}
_TRACES = 1_200
_DAY = 24 * 3600
_FAULTY_FROM = 0.8


def fill(database: Path, gold: Path, port: int | None = None) -> Settings:
    """Fill a new SQLite file, and return the settings that serve it. No alert goes to the user's channels."""
    where: dict[str, Any] = {"db": f"sqlite:///{database}", "project": "demo"}
    first, _, careful = (
        evaluate(gold, target=f"ragcaliper.demo:{target}", name=name, labels=labels, **where)
        for name, (target, labels) in _RUNS.items()
    )
    title = tr("Have the prompt quote the help pages", "让提示词要求引用帮助文档原文")
    verify_action(add_action(title, diagnose(first, **where), cost=1, **where).number, careful, **where)
    for run in (first, careful):
        collect_cases(run, **where)
    loaded = load_settings(server={"port": port}, **where)
    settings = loaded.model_copy(
        update={
            "monitor": MonitorSettings(sample_rate=1, alerts=AlertSettings(silence_minutes=0)),
            "server": ServerSettings(host="127.0.0.1", port=loaded.server.port, gold_file=gold),
        }
    )
    with Store(settings) as store:
        judged = Cache(store.shelf("traffic"))  # the runs have judged these very answers
        wait_for(replay(list(_traffic()), settings, lambda given, _: open_panel(given, judged)))
    return settings


def _traffic() -> Iterator[dict[str, Any]]:
    """Late in the day the careless generator comes back, just as users turn to the questions that trip it."""
    chance, start = random.Random(0), time.time() - _DAY
    cases = [json.loads(line) for line in GOLD.read_text("utf-8").splitlines()]
    replies = {case["id"]: (answer_careful(case["question"]), answer(case["question"])) for case in cases}
    tripping = [case for case in cases if len({reply["answer"] for reply in replies[case["id"]]}) > 1]
    for share in sorted(chance.random() for _ in range(_TRACES)):
        faulty = share > _FAULTY_FROM
        case = chance.choice(cases + tripping * faulty)
        reply = replies[case["id"]][faulty]
        row = {"question": case["question"], "answer": reply["answer"], "contexts": reply["contexts"]}
        row |= {
            "id": f"{chance.getrandbits(128):032x}",
            "time": start + share * _DAY,
            "segment": case["language"],
        }
        if chance.random() < 0.3:
            pleased = chance.random() < (0.2 if faulty and case in tripping else 0.85)
            row["feedback"] = {"thumbs": "up" if pleased else "down"}
        yield row
