"""`experiment analyze` and `kpi` on files."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from ragcaliper import InputError, analyze_experiment, kpi
from ragcaliper.experiments import reading


@pytest.fixture
def events():
    """1,200 users with three events each. B clicks more, is handed off more, and rates the same."""
    random, user = np.random.default_rng(0), np.repeat(np.arange(1200), 3)
    treated = user % 2
    return pl.DataFrame(
        {
            "user_id": user,
            "variant": np.array(["A", "B"])[treated],
            "clicked": (random.random(3600) < 0.3 + 0.12 * treated).astype(int),
            "handoff": (random.random(3600) < 0.1 + 0.1 * treated).astype(int),
            "rating": random.integers(1, 6, 3600),
        }
    )


def test_the_command_keeps_its_contract_and_calls_out_a_trade_off(cli, events):
    events.write_csv("events.csv")
    done = cli("experiment", "analyze", "events.csv", "--json")
    metrics = done.json["metrics"]
    assert [each["verdict"] for each in metrics.values()] == ["better", "better", "inconclusive"]
    assert metrics["clicked"]["low"] < 0.12 < metrics["clicked"]["high"]
    assert metrics["clicked"]["p"] < 0.05 < metrics["rating"]["p"]
    assert "--lower handoff" in done.err
    shown = cli("experiment", "analyze", "events.csv", "--lower", "handoff", "--split", "A=9,B=1").out
    assert "wins on clicked, and loses on handoff" in shown
    assert "mixed, but see the checks" in shown


def test_one_look_matches_welch_on_the_means_of_users(events):
    means = events.group_by("user_id", "variant").agg(pl.mean("rating"))
    expected = stats.ttest_ind(*(means.filter(variant=arm)["rating"] for arm in "BA"), equal_var=False)
    found = analyze_experiment(events, metrics="rating", final=True).metrics["rating"]
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), abs=5e-4)
    assert found.p == pytest.approx(expected.pvalue, abs=2e-3)


def test_one_busy_user_counts_once(events):
    busy = pl.DataFrame({"user_id": 1, "variant": "B", "clicked": 1, "handoff": 0, "rating": [5] * 20_000})
    found = analyze_experiment(pl.concat([events, busy], how="vertical_relaxed"))
    assert found.metrics["rating"].verdict == "inconclusive"
    assert found.arms == {"A": 600, "B": 600}


def test_teams_are_the_unit_where_teams_were_assigned(events):
    by_team = events.with_columns(team_id=pl.col("user_id") % 40)
    assert (analyze_experiment(by_team).unit, analyze_experiment(by_team).arms) == (
        "team",
        {"A": 20, "B": 20},
    )
    by_user = analyze_experiment(events.with_columns(team_id=pl.col("user_id") // 30))
    assert by_user.unit == "user"
    assert by_user.doubts[0].startswith("40 of 40 teams are in more than one arm")


def test_users_in_both_arms_are_left_out_unless_conversations_were_assigned(events):
    crossed = pl.concat([events, events.head(1).with_columns(variant=pl.lit("B"))]).with_row_index(
        "session_id"
    )
    found = analyze_experiment(crossed)
    assert (found.arms["A"], found.to_dict()["qualified"]) == (599, True)
    assert not analyze_experiment(crossed, unit="conversation").doubts


def test_each_arm_may_have_its_own_knowledge_base_but_not_its_own_judge(events):
    assert not analyze_experiment(events.with_columns(kb_version="variant")).doubts
    assert "judge" in analyze_experiment(events.with_columns(judge_version="variant")).doubts[0]


def test_further_variants_and_another_control(events):
    three = events.with_columns(
        variant=pl.when(pl.col("user_id") % 4 == 0).then(pl.lit("C")).otherwise("variant")
    )
    found = analyze_experiment(three, control="b", split={"A": 1, "B": 2, "C": 1}).to_dict()
    assert (found["variant"], found["verdict"], found["qualified"]) == ("A", "worse", False)
    assert [(each["variant"], each["verdict"]) for each in found["others"]] == [("C", "worse")]


def test_a_mistyped_arm_is_noticed_and_does_not_lead(events):
    stray = events.head(1).with_columns(user_id=pl.lit(-1, pl.Int64), variant=pl.lit("A."))
    found = analyze_experiment(pl.concat([stray, events]))
    assert (list(found.arms), found.checks["unequal_arms"].status) == (["A", "B", "A."], "failed")


def test_totals_activity_and_retention():
    rows = [("a", "A", 0, 2), ("a", "A", 3, 4), ("b", "A", 0, 1), ("c", "B", 1, 5), ("d", "B", 3, None)]
    frame = pl.DataFrame(rows, ["user_id", "variant", "day", "minutes"], orient="row")
    found = analyze_experiment(frame, metrics="minutes,activity,retention", totals="minutes").metrics
    assert [(each.base, each.new) for each in found.values()] == [(3.5, 2.5), (1.5, 1), (0.5, 0)]
    assert found["retention"].units == (2, 1)  # d has had no time to come back


def test_what_is_undefined_is_null(events):
    odd = events.with_columns(same=0.1, only_b=pl.when(variant="B").then(1))
    found = analyze_experiment(odd).metrics
    assert (found["same"].low, found["same"].p, found["same"].verdict) == (None, None, "inconclusive")
    assert (found["only_b"].difference, found["only_b"].units) == (None, (0, 600))
    assert analyze_experiment(events.head(6)).metrics["rating"].p is None


@pytest.mark.parametrize("name", ["events.csv", "events.jsonl", "events.parquet"])
def test_a_file_in_pieces_gives_the_same_result(events, name, monkeypatch):
    time = pl.lit(datetime(2026, 3, 1, tzinfo=UTC)) + pl.duration(minutes=pl.int_range(pl.len()))
    large = pl.concat([events] * 15).with_columns(pl.col("rating").cast(pl.Int8), timestamp=time)
    {"csv": large.write_csv, "jsonl": large.write_ndjson, "parquet": large.write_parquet}[name[7:]](name)
    monkeypatch.setattr(reading, "_PIECE_BYTES", 1)
    monkeypatch.setattr("ragcaliper.files.BLOCK_BYTES", 1 << 19)
    found = analyze_experiment(name)
    assert found.checks["novelty"].status == "passed"
    for metric, expected in analyze_experiment(events).metrics.items():
        assert found.metrics[metric].low == pytest.approx(expected.low)


def test_a_spreadsheet_as_people_write_it():
    lines = [
        "实验数据",
        "",
        "用户ID;分组;点赞;Time;备注;Event ID",
        "1;对照组;是;1,5;好;1",
        " 2;对照组 ;否;2,5;;2",
    ]
    Path("e.csv").write_text(
        "\n".join([*lines, "3;新版;赞;n/a;差;3", "4;新版;TRUE;4;;4", "5;;1;1;;5"]), "gbk"
    )
    found = analyze_experiment("e.csv")
    assert {name: each.difference for name, each in found.metrics.items()} == {"点赞": 0.5, "Time": 2}
    assert "备注" in found.warnings[0]
    assert "line 8: left out, as it has no variant" in found.warnings[1]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT%H:%M:%S.%f+00:00",
        "%Y/%m/%d %H:%M",
        "%Y年%m月%d日",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%Y%m%d",
        "%d %b %Y",
        1,
        1000,
    ],
)
def test_spellings_of_a_time(form):
    times = [datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days) for days in (0, 20)]
    cells = [time.strftime(form) if isinstance(form, str) else time.timestamp() * form for time in times]
    assert reading.read_events({"date": cells}).time.tolist() == [time.timestamp() for time in times]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("user_id,variant,x\n1,A,1\n2,B,2\n3,B,many", {}, "line 4, column 'x'"),
        ("user_id,variant,x\n1,A,1\n2,B,2\n3,B,inf", {}, "line 4, column 'x'"),
        ("user_id,variant,x,date\n1,A,1,01/02/2026\n2,B,2,02/02/2026", {}, "line 2.*day and month"),
        ("who,variant,x\n1,A,1\n2,B,2", {}, "no user_id.*--column user="),
        ("user_id,x\n1,1", {}, "no variant"),
        ("user_id,variant,x\n1,old,1\n2,new,2", {}, "old, new with --control"),
        ("user_id,variant,x\n1,A,1", {}, "only one arm"),
        ("user_id,variant,x\n1,A,p\n2,B,q", {}, "no column of numbers"),
        ("user_id,variant,x\n1,A,1\n2,B,2", {"lower": "y"}, "no metric 'y'"),
        ("user_id,variant,x\n1,A,1\n2,B,2", {"split": {"A": 1}}, "share above 0"),
        ("user_id,variant,x\n1,A,1\n2,B,2", {"columns": {"colour": "x"}}, "no field 'colour'"),
        ("user_id,variant\n" + "".join(f"1,v{n}\n" for n in range(30)), {}, "line 22.*more than 20"),
    ],
)
def test_bad_input_names_its_cause(text, options, message):
    Path("e.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        analyze_experiment("e.csv", **options)


def releases(felt):
    """Both engineering metrics rise over six releases. Users feel faithfulness, by `felt`, and never mrr."""
    random, release = np.random.default_rng(2), np.repeat(np.arange(6), 500)
    faithfulness, mrr = random.normal(0.6 + 0.04 * release, 0.2, (2, 3000))
    columns = {"faithfulness": faithfulness, "mrr": mrr, "rating": random.normal(3 + felt * faithfulness)}
    return pl.DataFrame(columns | {"release": [f"v{n + 8}" for n in release], "day": release}).reverse()


def test_kpi_flags_the_metric_that_users_do_not_feel(cli):
    (frame := releases(felt=3)).write_csv("kpi.csv")
    found = cli("kpi", "kpi.csv", "--json").json
    assert (found["unnoticed"], found["releases"][:3]) == (["mrr"], ["v8", "v9", "v10"])
    means = frame.group_by("release").mean()
    expected = stats.pearsonr(means["faithfulness"], means["rating"])
    link = found["links"]["faithfulness"]["rating"]
    assert (link["releases"]["low"], link["releases"]["high"]) == pytest.approx(
        expected.confidence_interval(), 1e-3
    )
    assert link["traces"]["low"] > 0.4
    assert kpi(releases(felt=0)).unnoticed == ["faithfulness", "mrr"]
    assert kpi(releases(felt=0), lower="mrr").unnoticed == ["faithfulness"]


def test_kpi_counts_a_users_repeated_traces_once():
    once = releases(felt=1).head(300).with_row_index("user_id")
    single, repeated = (kpi(pl.concat([once] * n)).links["faithfulness"]["rating"]["traces"] for n in (1, 20))
    assert repeated.high - repeated.low == pytest.approx(single.high - single.low, rel=0.2)


@pytest.mark.parametrize("word", ["Total", "合计"])
def test_a_row_of_totals_is_no_event(word):
    rows = "".join(f"u{n},{n},{n % 3}\n" for n in range(9))
    Path("e.csv").write_text(f"user_id,latency,rating\n{rows}{word},36,9\n", "utf-8")
    found = kpi("e.csv")
    assert found.links["latency"]["rating"]["traces"].correlation == pytest.approx(0.1**0.5)
    assert "line 11: left out, as it is a total" in found.warnings[0]
