import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from ragcaliper import load_traffic
from ragcaliper.stats.intervals import interval_from_sums, mean_interval
from ragcaliper.store.rollups import Rollups
from ragcaliper.store.traffic import Filter
from tests.monitor.traffic import FERRY, OPENS, sample
from tests.scripted import scripted_run

ROWS = [
    sample("a", segment="web", session="s", variant="A", feedback="up"),
    sample("b", f"{OPENS} {FERRY}", segment="web", session="s", variant="B"),
    sample("c", FERRY, question="100% 退款？", segment="app", feedback="down"),
    sample("d", "No idea.", segment="app"),
]


@pytest.fixture
def live(database, bench):
    live = bench()
    live.take(*(row | {"time": time.time() - 3_600 * (4 - at)} for at, row in enumerate(ROWS)))
    bench(project="other").take(sample("z"))
    return live


def test_filters_sorting_and_paging(live):
    def ids(sort="time", descending=True, **where):
        return "".join(
            line.id for line in live.traffic.page(Filter(**where), sort=sort, descending=descending).lines
        )

    assert (ids(), ids("faithfulness"), ids("faithfulness", False, segment="web")) == ("dcba", "abc", "ba")
    assert (ids(session="s"), ids(below={"faithfulness": 1}), ids(at_least={"refusal_rate": 1})) == (
        "ba",
        "cb",
        "d",
    )
    assert (ids(liked=True), ids(liked=False), ids(tags={"variant": "B"})) == ("a", "c", "b")
    assert ids(tags={"variant": "b"}) == ""
    assert (ids(text="FERRY"), ids(text="% 退"), ids(text="_"), ids(text="\0")) == ("cb", "c", "", "")
    assert ids(since=datetime.now(UTC) - timedelta(minutes=150)) == "dc"
    page = live.traffic.page(offset=1, limit=2)
    assert ([line.id for line in page.lines], page.total) == (["c", "b"], 4)
    assert (live.traffic.find("z"), live.traffic.find("\0")) == (None, None)


@pytest.mark.parametrize("sort", ["time", "faithfulness"])
def test_pages_repeat_and_miss_no_trace_where_times_are_equal(database, bench, sort):
    live, then = bench(), int(time.time()) - 60
    live.take(*(sample(f"t{at:03}", time=then, segment="ab"[at % 2]) for at in range(120)))
    if database.startswith("postgresql"):
        live.store.database.change(sa.text("ANALYZE traces"))  # as it soon does by itself
    pages = (live.traffic.page(sort=sort, offset=offset, limit=10) for offset in range(0, 120, 10))
    assert sorted(line.id for page in pages for line in page.lines) == [f"t{at:03}" for at in range(120)]


def test_traces_get_the_scores_and_the_summary_that_a_run_gets(live):
    run = scripted_run([{key: row[key] for key in ("question", "answer", "contexts")} for row in ROWS])
    traffic, rollup = load_traffic(), live.summary()
    for name, summed in rollup.metrics.items():
        if name != "satisfaction":
            assert traffic[name] == run[name]
            expected = run.summary.metrics[name]
            assert (summed.mean, summed.skipped) == (pytest.approx(expected.mean), expected.skipped)
    assert live.traffic.find("b").case.findings["answer"] == next(run.cases([1])).findings["answer"]

    rollups, since = Rollups(live.store), datetime.now(UTC) - timedelta(hours=9)
    means = {name: each.metrics["faithfulness"].mean for name, each in rollups.segments(since).items()}
    assert means == {"web": 0.75, "app": 0}
    assert [each.metrics["faithfulness"].mean for each in rollups.series(since, segment="web").values()] == [
        1,
        0.5,
    ]


def test_scores_of_different_rulers_are_never_pooled(bench):
    bench().take(sample("a", FERRY))
    newer = bench(ruler="newer")
    newer.take(sample("b"))
    assert (newer.summary().metrics["faithfulness"].mean, newer.summary().counts["scored"]) == (1, 2)
    assert load_traffic()["faithfulness"] == [None, 1]


def test_segments_are_bounded(bench):
    live = bench(max_segments=2, segment_by=["language", "channel"])
    for name in "abcda":
        live.take(sample(language="zh", channel=name))
    assert [line.segment for line in live.traffic.lines()] == ["zh/a", "zh/b", "other", "other", "zh/a"]


@pytest.mark.parametrize("count", [1, 5, 40, 2_000])
def test_an_interval_from_sums_is_that_of_the_values_or_a_little_wider(count):
    values = np.random.default_rng(count).binomial(3, 0.85, count) / 3
    whole, summed = mean_interval(values), interval_from_sums(count, values.sum(), values @ values)
    assert (summed.low, summed.high) == pytest.approx((whole.low, whole.high), abs=0.005)


def test_the_command_exports_traffic(bench, cli):
    bench().take(*ROWS)
    shown = cli("traffic", "--segment", "web", "--by", "variant", "--json", "--out", "live.csv").json
    assert (shown["samples"], shown["metrics"]["faithfulness"]["mean"]) == (2, 0.75)
