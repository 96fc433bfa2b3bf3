import json
from pathlib import Path

import pytest
from scipy import stats

import ragcaliper
from ragcaliper import InputError, compare, compare_all, save_baseline
from tests.compare.runs import FACT, LIE, METRICS, REFUSAL, answers, rows, run
from tests.scripted import scripted_run


def test_the_command_keeps_its_contract(cli):
    run(answers(lies=1), "old"), run([FACT, *answers(39, lies=9)], "new")
    found = cli("compare", "old", "new", "--json").json
    change = found["metrics"]["faithfulness"]
    assert change["difference"] == pytest.approx(-8 / 40)
    assert change["low"] < change["difference"] < change["high"] < 0
    assert change["p"] == pytest.approx(stats.binomtest(1, 10).pvalue)
    assert change["verdict"] == found["verdict"] == "worse"
    assert found["regressions"][0] | {"scores": None} == {
        "id": "q1",
        "question": "Question 1?",
        "base_answer": FACT,
        "new_answer": LIE,
        "scores": None,
    }
    assert compare("new", "old").verdict == "better"


def test_more_refusals_are_worse():
    assert compare(run(answers()), run(answers(refusals=8))).metrics["refusal_rate"].verdict == "worse"


def test_learning_to_refuse_rightly_is_better():
    marked = {"answerable": lambda at: at >= 8}
    found = compare(run(answers(), **marked), run(answers(refusals=8), **marked))
    assert found.metrics["missed_refusal"].verdict == found.verdict == "better"
    assert not found.regressions


def test_thin_evidence_says_what_it_could_detect(cli):
    run(answers(20), "old"), run(answers(20, lies=2), "new")
    change = compare("old", "new").metrics["faithfulness"]
    assert change.verdict == "inconclusive"
    assert 0.3 < change.detectable < 0.5
    assert 60 < change.samples_needed < 100
    assert f"about {change.samples_needed} samples" in " ".join(cli("compare", "old", "new").out.split())


@pytest.mark.parametrize("with_ids", [True, False])
def test_samples_pair_in_any_order(with_ids):
    data = [{k: v for k, v in row.items() if with_ids or k != "id"} for row in rows(answers(lies=15))]
    found = compare(scripted_run(data, METRICS), scripted_run(data[::-1], METRICS))
    assert (found.samples.paired, found.metrics["faithfulness"].difference, found.regressions) == (40, 0, [])


def test_unpaired_samples_are_counted_and_left_out():
    old = rows(answers(10), reference=lambda at: "7")
    new = [
        *old[1:8],
        old[8] | {"reference": "8", "answer": LIE},
        old[9] | {"question": "?!"},
        old[0] | {"id": "z"},
    ]
    found = compare(scripted_run(old, METRICS), scripted_run(new, METRICS))
    assert found.samples.only_in_base == ["q0"]
    assert found.samples.only_in_new == ["z"]
    assert found.samples.gold_changed == ["q8", "q9"]
    assert (found.metrics["faithfulness"].pairs, found.metrics["faithfulness"].difference) == (7, 0)


def test_the_same_gold_written_another_way_has_not_changed():
    def ranked(*relevant, **more):
        data = [
            {"id": at, "retrieved_ids": ["a"], "relevant_ids": ids} | more for at, ids in enumerate(relevant)
        ]
        return ragcaliper.evaluate(data, "mrr")

    base = ranked(["a", "b"], {"a": 2, "b": 1}, {"a": 2, "b": 1})
    new = ranked({"b": 1, "a": 1}, {"b": 1, "a": 2}, {"b": 2, "a": 1}, answerable=True)
    assert compare(base, new).samples.gold_changed == ["2"]
    assert compare(base, ranked(["b", "a"])).samples.paired == 1


def test_a_steady_mean_does_not_hide_a_collapsed_slice():
    topic = {"topic": lambda at: f"t{at // 10}", "note": lambda at: f"free text {at}"}
    base = run([FACT] * 10 + [LIE, FACT, FACT] * 10, **topic)
    found = compare(base, run([LIE] * 10 + [FACT] * 30, **topic))
    assert found.metrics["faithfulness"].difference == 0
    assert [(each.tag, each.value, each.verdict) for each in found.slices] == [("topic", "t0", "worse")]
    assert found.verdict == "worse"


def test_one_users_samples_are_one_piece_of_evidence():
    user = {"user": lambda at: f"u{at // 10}"}
    found = compare(run(answers(), **user), run(answers(lies=10), **user))
    assert (found.clusters, found.verdict) == (4, "inconclusive")
    assert compare(run(answers()), run(answers(lies=10))).verdict == "worse"


def test_failing_on_the_hard_questions_is_worse():
    found = compare(run(answers(lies=8)), run(answers(failures=8)))
    assert (found.metrics["faithfulness"].difference, found.metrics["faithfulness"].lost) == (0, 8)
    assert found.metrics["failure_rate"].verdict == found.verdict == "worse"


def test_what_is_undefined_is_null(cli):
    run(answers(1), "old"), run([REFUSAL], "new")
    change = cli("compare", "old", "new", "--json").json["metrics"]["faithfulness"]
    assert [change[key] for key in ("difference", "low", "high", "p")] == [None] * 4
    assert "inconclusive" in cli("compare", "old", "new", "--html", "page.html").out


def test_several_runs_share_the_error_rate(cli):
    base, worse = run(answers(), "base"), run(answers(lies=9), "worse")
    same = run(answers(), "same")
    first, second = compare_all(base, [worse, same])
    assert first.metrics["faithfulness"].p == 2 * compare(base, worse).metrics["faithfulness"].p
    assert (first.verdict, second.verdict) == ("worse", "inconclusive")
    assert "Against base" in cli("compare", "base", "worse", "same").out


def test_settings_that_differ():
    base, new = (
        scripted_run(rows(answers(3)), METRICS, settings={"labels": {"top_k": top_k, "prompt": "v1"}})
        for top_k in (5, 2)
    )
    assert compare(base, new).settings == {"top_k": (5, 2)}


def test_different_judges_are_refused_with_the_remedy():
    base, new = run(answers(), "old"), run(answers())
    new.info.metrics["faithfulness"].ruler["judge"] = "another"
    with pytest.raises(InputError, match=f"scripted → another(?s:.*)ragcaliper rejudge {base.id} --name old"):
        compare(base, new)
    with pytest.raises(InputError, match="judged faithfulness differently"):
        ragcaliper.gate(new, base)
    assert list(compare(base, new, metrics="refusal_rate").metrics) == ["refusal_rate"]


def test_nothing_to_compare_is_an_error():
    base = run(answers(3))
    with pytest.raises(InputError, match="share no sample id"):
        compare(base, run(answers(3), id=lambda at: f"other{at}"))
    with pytest.raises(InputError, match="another question or gold"):
        compare(base, run(answers(3), reference=lambda at: "new"))
    with pytest.raises(InputError, match="Try: faithfulness"):
        compare(base, base, metrics="faithfullness")
    with pytest.raises(InputError, match="share no metric"):
        compare(base, run(answers(3), metrics="latency", latency=lambda at: 1))


def test_a_baseline_file_holds_no_text_and_compares_alike():
    base = run(answers(lies=2, refusals=2, failures=1), topic=lambda at: "secret")
    new = run(answers(lies=12))
    save_baseline(base, "baseline.json")
    text = Path("baseline.json").read_text()
    assert not any(word in text for word in ("Question", "depot", "secret", "cut short"))
    assert compare("baseline.json", new).metrics == compare(base, new).metrics
    for encoding in ("utf-8-sig", "utf-16"):
        Path("saved.json").write_text(json.dumps(json.loads(text), indent=2), encoding, newline="\r\n")
        assert compare("saved.json", new).metrics == compare(base, new).metrics


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-30],
        lambda text: "",
        lambda text: "[" * 100_000,
        lambda text: "".join(line for line in text.splitlines(True) if '"q1"' not in line),
        lambda text: text.replace('"q1"', '"q0"'),
        lambda text: text.replace('"faithfulness": 1.0', '"faithfulness": NaN'),
        lambda text: text.replace('"faithfulness": {', '"other": {'),
    ],
)
def test_a_damaged_baseline_is_refused(damage):
    base, path = run(answers(3)), Path("baseline.json")
    save_baseline(base, path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=r"baseline\.json"):
        ragcaliper.gate(base, path)


def test_saving_a_baseline_overwrites_only_a_baseline():
    base = run(answers(3))
    Path("gold.json").write_text("[]")
    with pytest.raises(InputError, match="not a baseline"):
        save_baseline(base, "gold.json")
    save_baseline(base, "baseline.json")
    save_baseline(run(answers(4)), "baseline.json")
    assert compare("baseline.json", base).samples.only_in_base == ["q3"]


def test_the_page_shows_both_answers_as_text(cli, page):
    hostile = "<script>document.title='x'</script> [red]\x1b[2J."
    tag = {"topic": lambda at: f"<b>{at // 20}"}
    run(answers(), "<i>old", **tag), run([hostile] * 10 + [FACT] * 30, "new", **tag)
    shown = cli("compare", "<i>old", "new", "--html", "page.html", "--lang", "zh").out
    assert "[red]" in shown
    assert "\x1b" not in shown
    page.goto(Path("page.html").resolve().as_uri())
    left, right = page.locator(".regression").first.locator(".sides > div > p").all()
    assert left.inner_text() == FACT
    assert right.inner_text().startswith("<script>")
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    assert page.locator("script, b, i").count() == 0
    assert "变差" in page.locator("h1").inner_text()


def test_a_verdict_beside_an_interval_that_includes_zero_is_explained():
    def scored(values):
        tone = ragcaliper.function_metric(lambda sample: values[int(sample.id[1:])], name="tone")
        return ragcaliper.evaluate(rows(answers(8)), [tone])

    found = compare(scored([0.1] * 8), scored([0.15] * 7 + [1.0]))
    assert found.metrics["tone"].verdict == "better"
    assert found.metrics["tone"].low < 0
    assert found.notes[-1].endswith("still includes 0: tone.")
