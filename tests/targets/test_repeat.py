import asyncio
import itertools

import numpy as np
import pytest

import ragcaliper
from ragcaliper.errors import InputError
from ragcaliper.judges.panel import open_panel
from ragcaliper.metrics.base import metric
from ragcaliper.runs.evaluate import plan
from ragcaliper.runs.repeat import repeat_job
from ragcaliper.samples.score import Score
from ragcaliper.settings import load_settings
from ragcaliper.stats.noise import variance_components

QUESTIONS = [{"question": str(level)} for level in np.linspace(0.3, 0.7, 300)]
QUESTIONS_SD = 0.4 / 12**0.5


def test_components_agree_with_an_analysis_of_variance():
    import pandas as pd
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.2, (30, 1)) + rng.normal(0, 0.1, (30, 4))
    rows = pd.DataFrame({"question": np.repeat(range(30), 4), "score": scores.ravel()})
    between, within = anova_lm(ols("score ~ C(question)", rows).fit())["mean_sq"]
    found = variance_components(scores, scores[:, 0], np.zeros(30, bool))
    assert found.questions.mean**2 == pytest.approx((between - within) / 4)
    assert found.judge.mean**2 == pytest.approx(within)
    assert found.application.mean == 0


def simulate(rng, missing):
    """Pass/fail answers that often repeat, and a judge that is noisier on the failing ones."""
    chance = rng.beta(2, 1, (100, 1))
    passes = rng.random((100, 3)) < chance
    noise = np.where(passes, 0.1, 0.3)
    scores = passes + rng.normal(0, noise)
    again = passes[:, 0] + rng.normal(0, noise[:, 0])
    scores[rng.random(scores.shape) < missing] = np.nan
    return variance_components(scores, again, passes.any(axis=1) & ~passes.all(axis=1))


@pytest.mark.parametrize("missing", [0, 0.1])
def test_components_are_unbiased_and_their_intervals_cover(missing):
    rng = np.random.default_rng(1)
    trials = [simulate(rng, missing) for _ in range(600)]
    for part, variance in {"questions": 1 / 18, "application": 1 / 6, "judge": 0.11 / 3}.items():
        found = [getattr(trial, part) for trial in trials]
        assert np.mean([each.mean**2 for each in found]) == pytest.approx(variance, rel=0.05)
        assert np.mean([each.low**2 <= variance <= each.high**2 for each in found]) > 0.93


def test_the_rerun_margin_holds_95_percent_of_the_time():
    rng = np.random.default_rng(2)
    held = []
    for _ in range(1000):
        scores = (rng.random((100, 5)) < rng.beta(2, 1, (100, 1))).astype(float)
        margin = variance_components(scores[:, :3], scores[:, 0], np.ones(100, bool)).rerun_margin
        held.append(abs(scores[:, 3].mean() - scores[:, 4].mean()) < margin)
    assert 0.93 < np.mean(held) < 0.97


def test_too_little_to_go_by_gives_no_number():
    scores = np.array([[1, 0], [0, 1], [1, np.nan]])
    assert variance_components(scores[1:], scores[1:, 0], np.ones(2, bool)) is None
    found = variance_components(scores, np.full(3, np.nan), np.ones(3, bool))
    assert (found.scored, found.application, found.judge) == (2, None, None)


@pytest.mark.parametrize(("application", "judge"), [(0, 0), (0.06, 0), (0, 0.04), (0.06, 0.04)])
def test_planted_noise_is_traced_to_its_source(application, judge):
    rng, caches = np.random.default_rng(3), []

    async def target(question):
        return str(float(question) + rng.normal(0, application))

    @metric("answer", instruments=())
    async def level(inquiry):
        async def judged():
            return float(inquiry.sample.answer) + rng.normal(0, judge)

        return Score(await caches[-1].remember(inquiry.sample.answer, judged))

    def watched(settings, cache):
        caches.append(cache)
        return open_panel(settings, cache)

    job = plan(QUESTIONS, load_settings(), [level], target=target, open_panel=watched)
    noise = asyncio.run(repeat_job(job, 3)).noise
    found = noise.metrics["level"].deviations
    assert found.questions.mean == pytest.approx(QUESTIONS_SD, rel=0.1)
    assert found.application.mean == pytest.approx(application, rel=0.15)
    assert found.judge.mean == pytest.approx(judge, rel=0.15)
    assert (noise.changed, noise.rejudged is None) == ((300, False) if application else (0, True))


def test_every_repeat_is_a_stored_run_that_asks_afresh(server):
    server.send({"answer": "At 7."})
    result = ragcaliper.repeat(QUESTIONS[:4], 3, "latency", target=server.url, name="steady")
    assert len(server.requests) == 12
    assert [ragcaliper.load_run(run).info.samples for run in result.noise.runs] == [4, 4, 4]
    assert ragcaliper.load_run("steady").id == result.id == result.noise.runs[-1]
    latency = result.noise.metrics["latency"].deviations
    assert latency.application.mean > latency.judge.mean == 0


def test_a_failure_in_an_earlier_run_is_not_forgotten():
    calls = itertools.count()
    result = ragcaliper.repeat(
        QUESTIONS[:4], 2, "latency", target=lambda question: "At 7." if next(calls) else None
    )
    assert (result.summary.failed, result.failed) == (0, 1)


def test_a_dead_application_is_not_asked_again():
    result = ragcaliper.repeat(QUESTIONS[:4], 5, "latency", target=lambda question: None)
    assert (len(result.noise.runs), result.failed) == (1, 4)
    assert result.noise.metrics["latency"].deviations is None


@pytest.mark.parametrize("times", [-1, 0, 101])
def test_a_senseless_count_is_refused(times):
    with pytest.raises(InputError, match="from 2 to 100"):
        ragcaliper.repeat(QUESTIONS, times, target=lambda question: "At 7.")


def test_the_command_keeps_json_clean_of_the_applications_prints(cli, jsonl, workspace):
    (workspace / "loud.py").write_text(
        "import atexit, os\n"
        "print('loading')\n"
        "atexit.register(print, 'leaving')\n"
        "def answer(question):\n"
        "    os.write(1, b'thinking')\n"
        "    return 'At 7.'\n"
    )
    command = ("eval", jsonl(QUESTIONS[:4]), "--target", "loud:answer", "--metrics", "latency", "--repeat", 2)
    done = cli(*command, "--json")
    assert (done.json["samples"], len(done.json["repeat"]["metrics"]["latency"]["means"])) == (4, 2)
    assert all(word in done.err for word in ("loading", "thinking", "leaving"))
    assert "Noise over 2 runs" in cli(*command).out
    assert "--resume" in cli(*command, "--resume", "latest", code=2).err
