import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

import ragcaliper
from ragcaliper import InputError, calibrate, check_alignment, check_satisfaction, corrected_score, draw_queue
from ragcaliper.blocking import wait_for
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.local import LocalJudge
from ragcaliper.judges.panel import Panel
from ragcaliper.monitor.service import replay
from ragcaliper.settings import load_settings
from ragcaliper.stats.ppi import corrected_mean
from tests.scripted import LetterEmbedder, ScriptedJudge, scripted_run


def population(size, rate, skill, seed=0):
    """People's labels, and the scores of a lenient judge."""
    random = np.random.default_rng(seed)
    human = (random.random(size) < rate).astype(float)
    return human, 1 / (1 + np.exp(-skill * (random.normal(size=size) + skill * (human - 0.5)) - 1.5))


def test_the_estimate_is_the_regression_prediction_at_the_judges_mean():
    human, judge = population(100_000, 0.6, 2)
    found = corrected_mean(human[:2000], judge[:2000], judge.mean(), len(human))
    fitted = sm.OLS(human[:2000], sm.add_constant(judge[:2000])).fit(cov_type="HC1")
    expected = fitted.get_prediction([1, judge.mean()])
    assert found.interval.mean == pytest.approx(expected.predicted_mean[0])
    assert found.margin == pytest.approx(1.96 * expected.se_mean[0], rel=0.02)
    assert found.labels_for(found.margin) == 2000


@pytest.mark.parametrize(
    ("rate", "skill", "labels"), [(0.5, 0, 100), (0.5, 2, 30), (0.9, 2, 100), (0.97, 4, 100)]
)
def test_the_interval_covers(rate, skill, labels):
    human, judge = population(3000, rate, skill)
    random = np.random.default_rng(1)
    picks = (random.choice(3000, labels, replace=False) for _ in range(1000))
    found = [corrected_mean(human[at], judge[at], judge.mean(), 3000).interval for at in picks]
    assert np.mean([each.low <= human.mean() <= each.high for each in found]) >= 0.93


def test_it_covers_when_what_the_judge_flags_is_drawn_more_often():
    human, judge = population(3000, 0.8, 1.5)
    strata, random = [np.flatnonzero(judge < 0.5), np.flatnonzero(judge >= 0.5)], np.random.default_rng(1)
    weights = np.repeat([len(each) for each in strata], 50).astype(float)
    picks = (np.concatenate([random.choice(each, 50, replace=False) for each in strata]) for _ in range(1000))
    found = [corrected_mean(human[at], judge[at], judge.mean(), 3000, weights).interval for at in picks]
    assert np.mean([each.low <= human.mean() <= each.high for each in found]) >= 0.93


def test_stratified_labels_are_weighted_and_picked_ones_left_out(run, work, cli):
    def dislikes_rare(view):
        return "unfaithful" if len(view["question"]) == len("Question 9?") else "faithful"

    work(draw_queue(run, name="picked", method="flagged"), "ann", dislikes_rare)
    with pytest.raises(InputError, match="drawn at random"):
        corrected_score(run)
    work(draw_queue(run, name="fair", size=20, by="topic", seed=0), "ann", dislikes_rare)
    found = corrected_score(run)
    assert (found["labels_alone"].value, found["corrected"].samples) == (pytest.approx(0.75), 20)
    assert found["corrected"].low < 0.75 < found["corrected"].high
    assert "not drawn at random" in found.to_dict()["notes"][0]
    assert corrected_score("fair")["corrected"] == found["corrected"]
    assert "Corrected score" in cli("show", "base").out


def test_a_queue_from_traffic_corrects_the_traffics_score(run, work):
    def open_panel(_settings, cache):
        return Panel(ScriptedJudge(cache, []), LetterEmbedder(cache))

    wait_for(replay(run.samples.to_dicts(), load_settings(), open_panel=open_panel))
    work(draw_queue("traffic", name="week", size=20, seed=0), "ann")
    found = corrected_score("week")
    assert (found.value, found["judge_passes"].samples) == (pytest.approx(0.75), 40)


def test_labels_serve_another_judge_of_the_same_answers_only(run, work):
    work(draw_queue(run, name="q"), "ann")
    whole = corrected_score(scripted_run(run.samples, "faithfulness"))["corrected"]
    assert (whole.low, whole.value, whole.high) == pytest.approx((0.75, 0.75, 0.75))
    with pytest.raises(InputError, match="no labels"):
        corrected_score(
            scripted_run(run.samples.with_columns(answer=run.samples["question"]), "groundedness")
        )


def judged_rows(count, seed=0):
    random = np.random.default_rng(seed)
    passed, right = random.random(count) < 0.6, random.random(count) < 0.92
    rows = [
        {
            "id": at,
            "answer": "好的." if at % 3 else "Fine.",
            "contexts": ["好的. Fine." if passed[at] else "No."],
        }
        | {"human": bool(passed[at] == right[at]), "rating": int(random.integers(1, 4) + 2 * passed[at])}
        for at in range(count)
    ]
    return rows, passed, passed == right


def test_alignment_matches_scikit_learn_and_counts_failures():
    rows, passed, human = judged_rows(90)
    run = scripted_run(
        [*rows, {"id": "x", "answer": "BREAK.", "contexts": ["No."], "human": True}], "groundedness"
    )
    found = check_alignment(run, labels="human")
    assert [found[name].value for name in ("agreement", "kappa", "precision", "recall")] == pytest.approx(
        [
            (passed == human).mean(),
            cohen_kappa_score(human, passed),
            precision_score(~human, ~passed),
            recall_score(~human, ~passed),
        ]
    )
    assert [case["id"] for case in found.cases] == [str(at) for at in np.flatnonzero(passed != human)]
    assert {f.group: f.samples for f in found.figures if f.name == "kappa"} == {
        None: 90,
        "language=en": 30,
        "language=zh": 60,
    }
    assert (found.failed, found.status) == (1, "unknown")
    assert corrected_score(run, labels="human", random=True)["corrected"].samples == 91


def test_labels_are_read_as_people_write_them():
    run = scripted_run(
        [
            row | {"said": ("Y" if row["human"] else "n") if row["id"] else "n/a"}
            for row in judged_rows(30)[0]
        ],
        "groundedness",
    )
    found = check_alignment(run, labels="Said")
    assert (found["agreement"].samples, found.cases) == (29, check_alignment(run, labels="human").cases)


def test_poor_alignment_warns_and_fails_the_command(cli, jsonl):
    scripted_run(judged_rows(60)[0], "groundedness")
    labels = jsonl([{"id": at, "label": "Faithful" if at % 2 else "差"} for at in range(60)])
    assert "agrees with people on only" in cli("judge", "alignment", "--labels", labels, code=1).out
    assert cli("judge", "--json", code=1).json["checks"]["alignment"]["value"] < 0.7
    for row, message in (({"id": 99, "label": 1}, "no sample '99'"), ({"id": 1, "label": 4}, "from 0 to 1")):
        with pytest.raises(InputError, match=message):
            check_alignment(labels=jsonl([row]))


def test_satisfaction_matches_scipy_and_warns_when_weak():
    rows, passed, _ = judged_rows(90)
    run = scripted_run([row | {"thumbs": ("up", "down")[row["id"] % 2]} for row in rows], "groundedness")
    found = check_satisfaction(run)
    assert (found.value, found.status) == (
        pytest.approx(spearmanr(passed, [row["rating"] for row in rows])[0]),
        "ok",
    )
    assert check_satisfaction(run, column="thumbs").status == "warning"


@pytest.fixture
def scored_as(monkeypatch):
    """A run as if the local judge had given these probabilities."""

    def make(probabilities, human):
        claim = ScriptedJudge._claim

        def with_probability(found, passages):
            return replace(claim(found, passages), probability=float(probabilities[int(found[0][:-1])]))

        monkeypatch.setattr(ScriptedJudge, "_claim", staticmethod(with_probability))
        rows = [{"answer": f"{at}.", "contexts": ["x"], "human": each} for at, each in enumerate(human)]
        run = scripted_run(rows, "groundedness")
        run.info.metrics["groundedness"].ruler = {"judge": "local", "threshold": "0.5"}
        return run

    return make


def test_calibration_mends_a_lenient_threshold_and_makes_a_new_ruler(scored_as):
    human, judge = population(300, 0.5, 1.5)
    Path("ragcaliper.toml").write_text(
        '# ours\nproject = "default"\n[llm]\nmodel = "m"\n', "utf-16", newline="\r\n"
    )
    before = LocalJudge(load_settings().local, Cache()).ruler
    found = calibrate(scored_as(judge, human), labels="human", apply=True)
    assert found["gain"].low > 0
    assert found["threshold"].value == pytest.approx(0.82, abs=0.08)  # where this judge's odds are even
    text = Path("ragcaliper.toml").read_text()
    assert text.startswith("# ours")
    assert tomllib.loads(text)["llm"] == {
        "model": "m",
        "unsure": [found["unsure_low"].value, found["unsure_high"].value],
    }
    assert LocalJudge(load_settings().local, Cache()).ruler == before | {
        "threshold": str(found["threshold"].value)
    }
    assert ragcaliper.judge_health()["calibration"] == found


def test_cross_validation_finds_no_gain_in_noise(scored_as):
    random = np.random.default_rng(0)
    gains = [calibrate(scored_as(random.random(40), [0, 1] * 20), labels="human").value for _ in range(12)]
    assert np.mean(gains) < 0.04
    with pytest.raises(InputError, match="10 good and 10 bad"):
        calibrate(scored_as(random.random(12), [0, 1] * 6), labels="human")
