import asyncio
import subprocess
import sys
import threading

import pytest

from ragcaliper.judges.cache import Cache
from ragcaliper.judges.local import LocalJudge
from ragcaliper.judges.local.models import shared_models
from ragcaliper.judges.local.workers import on_worker
from ragcaliper.settings.local import LocalSettings

QUESTION, ANSWER = "When does the depot open?", "The depot opens at seven. It has a red roof."
CONTEXT = "The depot opens at 7 on weekdays."


async def everything(judge, question, answer, context):
    return await asyncio.gather(
        judge.ground(answer, [context], question),
        judge.match(answer, [context], question),
        judge.match(answer, ["seven"], question),
        judge.relevance(question, answer),
        judge.embedder.similarities(answer, [context]),
    )


def test_findings_do_not_depend_on_their_neighbours(judge):
    neighbours = [("保修多久？", "保修三年。" * n, "整机保修两年。") for n in (1, 3)]

    async def among_others():
        rows = [neighbours[0], (QUESTION, ANSWER, CONTEXT), neighbours[1]]
        return (await asyncio.gather(*(everything(judge, *row) for row in rows)))[1]

    # Other settings mean models of their own, which remember nothing from the first judge.
    alone = LocalJudge(LocalSettings(mirror="http://127.0.0.1:9", workers=1), Cache())
    assert asyncio.run(among_others()) == asyncio.run(everything(alone, QUESTION, ANSWER, CONTEXT))


def test_the_cache_answers_without_models_and_under_any_threshold():
    shelf = {}

    def findings(**settings):
        return asyncio.run(
            everything(LocalJudge(LocalSettings(**settings), Cache(shelf)), QUESTION, ANSWER, CONTEXT)
        )

    first = findings()
    assert findings(folder="absent") == first
    strict = findings(folder="absent", threshold=0.9999999)
    assert first[0].claims[0].supported
    assert not strict[0].claims[0].supported


def test_creating_a_judge_imports_nothing_heavy():
    script = (
        "import sys; from ragcaliper.judges.local import LocalJudge\n"
        "from ragcaliper.judges.cache import Cache\n"
        "from ragcaliper.settings.local import LocalSettings; LocalJudge(LocalSettings(), Cache()).ruler\n"
        "print({'numpy', 'onnx', 'onnxruntime', 'tokenizers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_ruler_follows_the_weights_and_names_no_path(tiny, workspace):
    def ruler(**settings):
        return LocalJudge(LocalSettings(**settings), Cache()).ruler

    def retrain(tensors):
        for tensor in tensors.values():
            tensor += 0.01

    first, second = (ruler(nli_model=str(each)) for each in (tiny("a/nli"), tiny("b/nli", change=retrain)))
    assert first != second
    assert str(workspace) not in str(first)
    assert ruler(folder="carried", workers=1) == ruler() != ruler(threshold=0.6)


def test_a_cancelled_judgment_frees_its_worker():
    nli, started = shared_models(LocalSettings()).nli, threading.Event()

    def endless():
        for _ in range(2000):
            nli.run([5], [6])
            started.set()
        finished.append(True)

    async def cancel():
        task = asyncio.create_task(on_worker(1, endless))
        await asyncio.to_thread(started.wait, 120)
        task.cancel()
        return await on_worker(1, lambda: "free")

    finished = []
    assert asyncio.run(cancel()) == "free"
    assert not finished


@pytest.mark.parametrize("text", ["", " ", "…", "\ud800", "\x00", "😀", "[SEP]", "a" * 3000])
def test_odd_texts_are_judged_like_any_other(judge, text):
    for row in ((text, ANSWER, CONTEXT), (QUESTION, text, CONTEXT), (QUESTION, ANSWER, text)):
        grounding, _, _, relevance, [similarity] = asyncio.run(everything(judge, *row))
        assert all(0 <= value <= 1 for value in (grounding.probability, relevance.score, similarity))
