import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

from ragcaliper import InputError, Sample, draw_queue, labels_to_gold, load_queue
from ragcaliper.gold.files import read_gold
from ragcaliper.language import speaking
from ragcaliper.review.desk import Desk
from ragcaliper.review.edits import spoiled
from ragcaliper.review.people import agreement_in, reviewers_of
from ragcaliper.review.queue import Entry
from ragcaliper.settings.review import ReviewSettings
from tests.review.conftest import TEAM


def ids(queue):
    return [each.item.id for each in queue.real]


def test_a_draw_is_recorded_and_can_be_repeated(run):
    first = draw_queue("base", name="a", size=20)
    draw = load_queue("a").plan.draw
    assert (draw.method, draw.source, draw.strata) == ("random", "base", {"": 40})
    assert ids(draw_queue(run, name="b", size=20, seed=draw.seed)) == ids(first)
    with pytest.raises(InputError, match="already"):
        draw_queue(run, name="a")


def test_each_method_takes_what_it_says(run, work):
    strata = Counter(each.item.stratum for each in draw_queue(run, name="a", size=26, by="Topic").real)
    assert strata == {"rare": 10, "common": 16}
    assert set(ids(draw_queue(run, name="b", method="flagged"))) == {f"s{at}" for at in range(0, 40, 4)}
    assert len(draw_queue(run, name="c", method="unsure", llm={"unsure": (0.5, 0.95)}).real) == 30
    with pytest.raises(InputError, match="no such samples"):
        draw_queue(run, method="disputed")
    work(draw_queue(run, name="d"), "ann", lambda view: view["question"] == "Question 7?" and "unfaithful")
    assert ids(draw_queue(run, name="e", method="disputed")) == ["s7"]


def test_reviewers_at_once_get_each_item_exactly_as_often_as_asked(database, run, work):
    queue = draw_queue(run, name="q", size=20, per_item=2)
    with ThreadPoolExecutor(4) as pool:
        seen = [view for views in pool.map(lambda name: work(queue, name), "abcd") for view in views]
    assert Counter(view["item"] for view in seen) == dict.fromkeys(range(1, 23), 2)
    assert {key for view in seen for key in view} == {
        *queue.plan.rubric.shows,
        "item",
        "left",
        "own",
        "dispute",
    }
    assert not any(view["own"] or view["dispute"] for view in seen)
    labels = [label for each in load_queue("q").standings for label in each.given()]
    assert [(label.seconds, label.rubric) for label in labels] == [(60, queue.plan.rubric.version)] * 44


def test_an_abandoned_item_goes_to_another_and_a_late_label_is_kept(run, desk, monkeypatch):
    queue = draw_queue(run, name="q", size=1)
    assert desk(queue, "ann").next()["item"] == desk(queue, " ANN").next()["item"] == 1
    assert desk(queue, "bob").next() is None
    monkeypatch.setattr("ragcaliper.review.desk.HOLD", timedelta(0))
    assert desk(queue, "bob").next()["item"] == 1
    desk(queue, "bob").submit(1, Entry(verdict="faithful"))
    desk(queue, "ann").submit(1, Entry(verdict="unfaithful"))
    assert load_queue("q").counts["disputed"] == 1


def test_the_three_tiers(run, desk, work):
    queue = draw_queue(run, name="q", size=4, per_item=2, review={"traps": 0, "spot_checks": 1})
    desk(queue, "ann").submit(1, Entry(), "escalate")
    work(queue, "ann", lambda view: view["item"] == 2 and "no_claim")
    assert [view["item"] for view in work(queue, "bob")] == [2, 3, 4]
    assert [view["item"] for view in work(queue, "eve") + work(queue, "ada")] == [1, 1]
    with pytest.raises(InputError, match="for an arbiter"):
        desk(queue, "eve", ruling=True)
    with pytest.raises(InputError, match="for an expert"):
        desk(draw_queue(run, name="hard", experts_only=True), "ann")

    ruled = work(queue, "ada", ruling=True)
    assert [(view["item"], len(view["dispute"])) for view in ruled] == [(2, 2), (3, 0), (4, 0)]
    done = load_queue("q")
    assert done.counts["settled"] == 4
    assert list(agreement_in(done).disputed) == ["2"]
    assert {each.name: each.agreement for each in reviewers_of([done], TEAM)}["ann"] == pytest.approx(2 / 3)


def test_a_changed_label_keeps_its_earlier_self(run, desk, work):
    queue = draw_queue(run, name="q", size=3)
    work(queue, "ann", lambda view: "faithful")
    assert [desk(queue, "ann").previous(before)["item"] for before in (0, 3)] == [3, 2]
    assert desk(queue, "bob").previous(0) is None
    desk(queue, "ann").submit(2, Entry(verdict="不忠实", spans=[(0, 3)]))
    assert [e.verdict for e in load_queue("q").labels if e.item == 2] == [None, "faithful", "unfaithful"]
    for item, entry in (
        (2, Entry(verdict="maybe")),
        (2, Entry(verdict="faithful", spans=[(0, 99)])),
        (9, Entry()),
    ):
        with pytest.raises(InputError):
            desk(queue, "ann").submit(item, entry)


def test_traps_and_drift_show_a_reviewer_who_tires(run, work):
    queue = draw_queue(run, name="q", size=20, per_item=2, seed=1, review={"traps": 0.5})
    work(queue, "ann")
    work(queue, "bob", lambda view: view["item"] > 15 and Entry(verdict="no_claim", seconds=6))
    ann, bob = reviewers_of([load_queue("q")], TEAM)
    assert (ann.traps, ann.trap_accuracy, ann.speed_drift, ann.cost) == (10, 1, 0, pytest.approx(15))
    assert bob.trap_accuracy < 1
    assert (bob.speed_drift, bob.quality_drift) == (pytest.approx(-0.9), -1)


def test_a_teams_own_rubric_and_traps(run, jsonl):
    text = '[verdicts]\nrude = {title = "Rude", value = 0}\nkind = {title = "Kind", value = 1}\n'
    Path("tone.toml").write_text(text)
    traps = jsonl([{"question": "Hi?", "answer": "Go away.", "contexts": [], "Label": "Rude"}])
    queue = draw_queue(run, rubric="tone.toml", size=5, traps=traps)
    assert [each.trap for each in queue.plan.items if each.trap] == ["rude"]
    Path("tone.toml").write_text(text + '[[steps]]\nask = "Rude?"\nyes = "rude"\nno = "nice"\n')
    with pytest.raises(InputError, match="'nice' is not a verdict"):
        draw_queue(run, rubric="tone.toml")
    with speaking("zh"), pytest.raises(InputError, match="'nice' 不在"):
        draw_queue(run, rubric="tone.toml")


def test_a_trap_among_gold_cases_looks_like_one_of_them(work, jsonl):
    case = {"question": "Real?", "answer": "Yes.", "evidence": ["Text."]}
    traps = jsonl([case | {"question": "Trap?", "label": "reject"}], "traps.jsonl")
    queue = draw_queue(jsonl([case], "gold.jsonl"), rubric="vet", traps=traps)
    seen = work(queue, "ann", lambda view: "accept")
    assert [(view["reference"], view["contexts"]) for view in seen] == [(["Yes."], ["Text."])] * 2


def test_grades_of_passages_without_ids_reach_the_gold_file(run, work):
    Path("own.toml").write_text('[verdicts]\nok = {title = "OK", writes = ["grades"]}\nno = {title = "No"}')
    work(
        draw_queue(run, name="q", size=1, rubric="own.toml"),
        "ann",
        lambda view: Entry(verdict="ok", grades=[3]),
    )
    labels_to_gold(load_queue("q"), "gold.jsonl")
    assert read_gold("gold.jsonl").samples["evidence"][0][0].startswith("Box")


def test_a_reviewers_tier_holds_however_the_settings_spell_the_name(run):
    team = ReviewSettings(reviewers={"Ａda  Lin": "arbiter"})
    assert Desk(draw_queue(run), "Ａda  Lin", team, ruling=True).rank == "arbiter"


@pytest.mark.parametrize(
    ("good", "kind", "bad"),
    [
        ("Shipping takes 10 days [1].", "number", "Shipping takes 15 days [1]."),
        ("Refunds are not available.", "negation", "Refunds are available."),
        ("The team moved to Lisbon.", "name", "The team moved to Oslo."),
        ("会员可以退货。", "negation", "会员不可以退货。"),
        ("总部位于杭州。", "name", "总部位于成都。"),
    ],
)
def test_a_good_answer_is_spoiled_by_one_change(good, kind, bad):
    others = [Sample(answer="They went to Oslo."), Sample(answer="他去了成都。")]
    assert [
        (how, made.answer) for _, how, made in spoiled([Sample(answer=good, contexts=[good]), *others])
    ] == [(kind, bad)]


def test_settled_labels_reach_the_gold_file_and_disputed_ones_stay_out(run, work, jsonl):
    gold = jsonl([{"id": "s1", "question": "Another question?", "reference": "Kept."}], "gold.jsonl")
    queue = draw_queue(run, name="q", per_item=2)
    work(queue, "ann")
    work(queue, "bob", lambda view: view["question"] == "Question 2?" and "unfaithful")
    assert labels_to_gold(load_queue("q"), gold) == {"added": 39, "updated": 0, "rejected": 0, "unsettled": 1}
    written = gold.read_bytes()
    references = dict(read_gold(gold).samples.select("question", "reference").rows())
    assert "Question 2?" not in references
    assert [references[each] for each in ("Another question?", "Question 1?", "Question 4?")] == [
        ["Kept."],
        ["Box 1 holds 101 pens."],
        None,
    ]
    labels_to_gold(load_queue("q"), gold)
    assert gold.read_bytes() == written


def test_generated_cases_are_accepted_edited_or_rejected(work, jsonl):
    cases = [
        {"question": f"{name}?", "answer": "Old.", "evidence": ["Text."], "needs_review": name != "d"}
        for name in "abcd"
    ]
    gold = jsonl(cases, "gold.jsonl")
    entries = {
        "a?": Entry(verdict="accept", reference="Ignored."),
        "b?": Entry(verdict="edit", question="Better?", reference="New."),
        "c?": Entry(verdict="reject", note="vague"),
    }
    seen = work(
        draw_queue(gold, name="q", rubric="vet", method="flagged"),
        "ann",
        lambda view: entries[view["question"]],
    )
    assert (seen[0]["reference"], seen[0]["contexts"]) == (["Old."], ["Text."])
    for _ in range(2):
        labels_to_gold(load_queue("q"), gold)
    rows = [json.loads(line) for line in gold.read_bytes().splitlines()]
    assert [(row["question"], row["answer"], row.get("retired"), row.get("checked_by")) for row in rows] == [
        ("a?", "Old.", None, "ann"),
        ("Better?", "New.", None, "ann"),
        ("c?", "Old.", "vague", "ann"),
        ("d?", "Old.", None, None),
    ]
    assert not any(row.get("needs_review") for row in rows)


def test_a_logged_question_becomes_a_graded_case(desk):
    logged = [
        {
            "question": "How long do refunds take?",
            "answer": "Soon.",
            "contexts": [{"id": "c1", "text": "We sell pens."}],
        }
    ]
    queue = draw_queue(
        logged, name="q", rubric="author", corpus=[{"id": "c2", "text": "Refunds take a week."}]
    )
    view = desk(queue, "ann").next()
    assert (view["contexts"], "answer" in view) == (["Refunds take a week.", "We sell pens."], False)
    with pytest.raises(InputError, match="Grade all 2 passages"):
        desk(queue, "ann").submit(1, Entry(verdict="written", reference="A week.", grades=[3]))
    desk(queue, "ann").submit(1, Entry(verdict="written", reference="A week.", grades=[3, 0]))
    labels_to_gold(load_queue("q"), "gold.jsonl")
    case = read_gold("gold.jsonl").samples.row(0, named=True)
    assert (case["reference"], case["evidence"]) == (["A week."], ["Refunds take a week."])
    assert dict(zip(case["relevant_ids"], case["relevant_grades"], strict=True))["c2"] == 3
