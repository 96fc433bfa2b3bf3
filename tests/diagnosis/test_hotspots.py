import numpy as np
import pytest
from scipy.stats import fisher_exact

import ragcaliper
from tests.diagnosis.planted import ranked_only


def run_of(ranks, **tags):
    return ragcaliper.evaluate(ranked_only(ranks, **tags), "mrr", progress=False)


def hotspots(ranks, **tags):
    return ragcaliper.diagnose(run_of(ranks, **tags)).hotspots


def test_one_tenant_of_ten_stands_out_by_fishers_test():
    tenants = [f"t{at % 10}" for at in range(400)]
    ranks = [15 if at % 7 == 0 or (at % 10 == 3 and at < 250) else 1 for at in range(400)]
    (spot,) = hotspots(ranks, tenant=tenants)
    assert (spot.name, spot.cause, spot.samples) == ("wrongly_ranked/tenant=t3", "topk_truncation", 40)
    elsewhere = ranks.count(15) - spot.cases
    table = [[spot.cases, 40 - spot.cases], [elsewhere, 360 - elsewhere]]
    assert spot.p == pytest.approx(10 * fisher_exact(table, alternative="greater").pvalue)
    assert spot.gain == spot.cases / 400
    assert spot.replay == f"Top-k 20 recovers {spot.cases} of these {spot.cases}."


def test_a_type_within_a_segment_is_named_in_place_of_both():
    tenants, kinds = [f"t{at % 5}" for at in range(400)], ["how", "why"] * 200
    ranks = [None if at % 10 == 0 or at % 37 == 0 else 1 for at in range(400)]
    (spot,) = hotspots(ranks, tenant=tenants, question_type=kinds)
    assert spot.where == {"question_type": "how", "tenant": "t0"}


def test_times_are_grouped_into_periods():
    times = [f"2026-03-{1 + at // 30:02}T10:{at % 30:02}:00" for at in range(300)]
    (spot,) = hotspots([8 if 60 <= at < 80 else 1 for at in range(300)], time=times)
    assert spot.where == {"time": "2026-03-03"}


def test_faults_spread_evenly_seldom_make_a_hotspot():
    random = np.random.default_rng(0)
    ranks = random.choice([1, 8, 20], 300, p=[0.7, 0.15, 0.15]).tolist()
    run = run_of(ranks, **{f"tag{n}": random.integers(10, size=300).tolist() for n in range(40)})
    assert sum(bool(ragcaliper.diagnose(run, by=f"tag{n}").hotspots) for n in range(40)) <= 2


def test_one_users_repeated_failures_are_not_a_hotspot():
    ranks, tenants = [20] * 10 + [1] * 190, [f"t{at // 20}" for at in range(200)]
    assert hotspots(ranks, tenant=tenants)
    assert not hotspots(ranks, tenant=tenants, user=[f"u{at // 10}" for at in range(200)])


def test_the_causes_and_the_slices_each_add_up_to_a_drop():
    tenants = ["a"] * 10 + ["b"] * 10
    base = run_of([1] * 19 + [8], tenant=tenants)
    new = run_of([20] * 6 + [1] * 4 + [None] * 2 + [1] * 8, tenant=tenants)
    drop = ragcaliper.diagnose(new, baseline=base).drop
    assert drop.difference == pytest.approx(-7 / 20)
    assert {part.name: part.difference for part in drop.causes} == pytest.approx(
        {"topk_truncation": -0.3, "upstream_retrieval_miss": -0.1, "rerank_suboptimal": 0.05}
    )
    assert {part.name: part.share for part in drop.slices} == pytest.approx(
        {"tenant=a": 6 / 7, "tenant=b": 1 / 7}
    )
    in_mrr = ragcaliper.diagnose(new, baseline=base, metric="mrr").drop
    moved = new.summary.metrics["mrr"].mean - base.summary.metrics["mrr"].mean
    assert sum(part.difference for part in in_mrr.causes) == pytest.approx(moved)
