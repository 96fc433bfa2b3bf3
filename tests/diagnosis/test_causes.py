import pytest

import ragcaliper
from tests.diagnosis.planted import FACT, GOLD, METRICS, OTHERS, ids, ranking, sample
from tests.scripted import scripted_run

HEAD = {"id": "a", "text": GOLD["text"][:60]}
STALE = {"id": "old", "text": "The deposit is kept."}
NO_GOLD = {"relevant_ids": None, "retrieved_ids": None}
CASES = {
    "healthy": (None, sample()),
    "rank 5": (None, sample(rank=5)),
    "rank 8, yet seen": (None, sample(rank=8, seen=10)),
    "another page holds the fact": (
        None,
        sample(rank=None, contexts=[{"id": "x", "text": FACT}], answer=FACT),
    ),
    "right refusal": (None, sample(rank=None, answerable=False, reference=None, relevant_ids=None)),
    "rank 6": ("rerank_suboptimal", sample(rank=6)),
    "rank 10": ("rerank_suboptimal", sample(rank=10)),
    "rank 11": ("topk_truncation", sample(rank=11)),
    "rank 50": ("topk_truncation", sample(rank=50)),
    "rank 51": ("upstream_retrieval_miss", sample(rank=51, depth=60)),
    "absent": ("upstream_retrieval_miss", sample(rank=None)),
    "short list": ("not_in_contexts", sample(rank=None, depth=5)),
    "moved down": (
        "rerank_suboptimal",
        sample(rank=7, retrieved_ids=ids(ranking(2)), reranked_ids=ids(ranking(7))),
    ),
    "dropped": ("packing_loss", sample(rank=4, seen=3)),
    "cut short": (
        "packing_loss",
        sample(contexts=[GOLD | {"text": GOLD["text"][:60]}], evidence=[FACT], answer="No idea."),
    ),
    "split": (
        "chunk_split",
        sample(
            contexts=[HEAD], relevant_ids=["a", "b"], retrieved_ids=["a"], evidence=[FACT], answer="No idea."
        ),
    ),
    "second passage": (
        "topk_truncation",
        sample(relevant_ids=["gold", "d20"], reference=f"{FACT} It is 50."),
    ),
    "miss, then invention": ("upstream_retrieval_miss", sample(rank=None, answer="It takes a year.")),
    "invention": ("generation_hallucination", sample(answer=f"{FACT} You also get a bike.")),
    "refusal": ("needless_refusal", sample(answer="No idea.")),
    "no refusal": ("missed_refusal", sample(answerable=False, reference=None, relevant_ids=None)),
    "stale": ("wrong_answer", sample(contexts=[GOLD, STALE], answer=STALE["text"])),
    "judge failed": ("unexplained", sample(answer="BREAK this.")),
    "no gold, healthy": (None, sample(**NO_GOLD)),
    "no gold, low recall": ("not_in_contexts", sample(rank=None, answer="It takes a year.", **NO_GOLD)),
    "no gold, buried": ("rerank_suboptimal", sample(rank=5, answer=OTHERS[0]["text"], **NO_GOLD)),
    "no gold, invention": ("generation_hallucination", sample(answer="It takes a year.", **NO_GOLD)),
}


def diagnosed(rows, metrics=METRICS, **options):
    return ragcaliper.diagnose(scripted_run(rows, metrics), **options)


def by_id(found, column="cause"):
    return dict(found.rows.select("id", column).rows())


def test_each_sample_gets_its_earliest_cause():
    found = diagnosed([row | {"id": name} for name, (_, row) in CASES.items()])
    assert by_id(found) == {name: cause for name, (cause, _) in CASES.items()}
    why = by_id(found, "why")
    assert all(bool(why[name]) == bool(cause) for name, (cause, _) in CASES.items())
    assert "ranked 2; the reranker moved it down to 7" in why["moved down"]
    assert "'d20' (1 of 2 lost) ranked 22" in why["second passage"]
    assert "cut short" in why["judge failed"]
    assert found.funnel[-1].left == found.checked - found.bad == 6
    assert any("relevant_ids" in hint for hint in found.hints)


def test_what_was_not_observed_is_neither_a_stage_nor_a_slice():
    rows = [sample(rank=None, **NO_GOLD) | {"id": str(n), "needs_review": n < 2} for n in range(6)]
    found = diagnosed(rows)
    assert [step.title for step in found.funnel] == ["Retrieved", "Whole in the contexts", "Answered well"]
    assert not found.segments.groupings()


def test_an_answer_beside_the_question_is_off_topic():
    run = scripted_run([sample(answer=OTHERS[0]["text"])], METRICS)
    assert ragcaliper.diagnose(run).causes[0].name == "wrong_answer"
    assert ragcaliper.diagnose(run, diagnosis={"answer_relevancy": 0.95}).causes[0].name == "off_topic"


def test_the_cut_offs_are_settings():
    cuts = {"top_n": 3, "top_k": 4, "candidates": 20}
    found = diagnosed([sample(str(rank), rank, seen=3) for rank in (3, 4, 5, 21)], diagnosis=cuts)
    assert found.rows["cause"].to_list() == [
        None,
        "rerank_suboptimal",
        "topk_truncation",
        "upstream_retrieval_miss",
    ]
    with pytest.raises(ragcaliper.InputError, match="top_n <= top_k"):
        ragcaliper.diagnose("latest", diagnosis={"top_n": 11})


@pytest.mark.parametrize("gold", [{}, {"relevant_ids": None, "evidence": [FACT]}, NO_GOLD])
def test_the_corpus_tells_a_gap_from_a_miss(gold):
    run = scripted_run([sample(rank=None, **gold)], METRICS)
    assert ragcaliper.diagnose(run, corpus=OTHERS).causes[0].name == "knowledge_gap"
    miss = "not_in_contexts" if gold is NO_GOLD else "upstream_retrieval_miss"
    assert ragcaliper.diagnose(run, corpus=[*OTHERS, GOLD]).causes[0].name == miss


def test_the_corpus_shows_a_reference_that_lies_across_two_gold_chunks():
    tail = {"id": "b", "text": GOLD["text"][60:]}
    row = CASES["split"][1] | {"evidence": None, "reference": "within seven working days"}
    assert diagnosed([row], corpus=[HEAD, tail]).causes[0].name == "chunk_split"


PAGES = {
    "en": ("Every rider pays a deposit on joining.", FACT, "seven working days"),
    "zh": ("每位用户在注册时都须缴纳押金。", "押金在七个工作日内退还。", "七个工作日"),
}


@pytest.mark.parametrize(("opening", "fact", "reference"), PAGES.values(), ids=PAGES)
def test_a_passage_that_was_cut_short_is_not_a_miss_though_nothing_has_an_id(opening, fact, reference):
    page, aside = f"{opening} {fact}", "Helmets are not provided by the service."
    corpus = [{"text": f"# Deposit\n{page}\n\n{aside}"}, *({"text": each["text"]} for each in OTHERS)]
    kept = {"before": opening[:-3] + "…", "inside": page[: len(opening) + 1 + len(fact) // 3], "aside": aside}
    row = sample(answer="No idea.", reference=f"{reference}.", **NO_GOLD)
    rows = [row | {"id": name, "contexts": [text, OTHERS[0]["text"]]} for name, text in kept.items()]
    due = {"before": "packing_loss", "inside": "packing_loss", "aside": "not_in_contexts"}
    assert by_id(diagnosed(rows, corpus=corpus)) == due

    run = scripted_run([each | {"evidence": [fact]} for each in rows], METRICS)
    assert by_id(ragcaliper.diagnose(run, corpus=corpus)) == due
    blind = ragcaliper.diagnose(run)
    assert by_id(blind, "family") == {"before": "not_found", "inside": "did_not_fit", "aside": "not_found"}
    assert any("a cut context" in hint for hint in blind.hints)


def test_a_large_run_is_diagnosed_a_batch_at_a_time(monkeypatch):
    monkeypatch.setattr("ragcaliper.runs.job._JUDGED_BATCH", 4)
    run = scripted_run([row | {"id": name} for name, (_, row) in CASES.items()], METRICS)
    monkeypatch.setattr("ragcaliper.diagnosis.diagnose._MOST_AT_ONCE", 0)
    assert ragcaliper.diagnose(run.id).rows["cause"].to_list() == [cause for cause, _ in CASES.values()]


def test_a_replay_counts_what_another_setting_recovers():
    deep = diagnosed([sample(str(rank), rank) for rank in (12, 15, 18, 20, 45)]).causes[0]
    assert (deep.replay, deep.gain) == ("Top-k 20 recovers 4 of these 5.", 1)
    assert diagnosed([CASES["moved down"][1]]).causes[0].replay.startswith("Dropping the reranker recovers 1")


def test_an_application_that_failed_is_not_good():
    def broken(question):
        raise RuntimeError("down")

    once = {"target": {"retries": 0}}
    run = scripted_run([sample()], METRICS, target=broken, settings=once)
    found = ragcaliper.diagnose(run)
    assert found.rows.row(0)[:2] == ("s", "unexplained")
    assert "down" in found.rows["why"][0]
    unscored = scripted_run(
        [sample(), sample("t", reference=None)], "context_recall", target=broken, settings=once
    )
    assert "down" in ragcaliper.diagnose(unscored).rows["why"][1]


@pytest.mark.parametrize(
    "fields",
    [
        ("question", "answer"),
        ("question", "answer", "contexts"),
        ("question", "answer", "reference"),
        ("question", "contexts", "reference"),
        ("question", "contexts", "evidence"),
        ("retrieved_ids", "relevant_ids"),
        ("contexts", "relevant_ids"),
    ],
)
def test_any_mix_of_fields_is_diagnosed_without_blaming_the_good(fields):
    rows = [sample(evidence=[FACT]), sample(rank=None, evidence=[FACT])]
    found = diagnosed([{name: row[name] for name in fields} for row in rows], None, corpus=[GOLD, *OTHERS])
    assert [cause is None for cause in found.rows["cause"]] == [True, False]
    assert "诊断" in found.to_html("zh")
