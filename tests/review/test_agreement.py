from collections import Counter
from pathlib import Path

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, cohens_kappa, fleiss_kappa

from ragcaliper import InputError, agreement
from ragcaliper.review.agreement import Coefficient
from ragcaliper.stats.agreement import cohen_kappa


def ratings(seed, raters, items=60, scale=(1, 2, 3, 5, 8)):
    random = np.random.default_rng(seed)
    truth, guess = random.choice(scale, items), random.choice(scale, (raters, items))
    return np.where(random.random((raters, items)) < 0.6, truth, guess).astype(float)


def rows(table):
    return [{"item": item, "rater": rater, "label": label} for (rater, item), label in np.ndenumerate(table)]


@pytest.mark.parametrize("seed", range(5))
def test_cohens_kappa_matches_scikit_learn(seed):
    table = ratings(seed, 2)
    found = agreement(rows(table)).to_dict()
    for name, weights in {"": None, "_linear": "linear", "_quadratic": "quadratic"}.items():
        assert found[f"cohen_kappa{name}"] == pytest.approx(
            cohen_kappa_score(*table, weights=weights), abs=1e-12
        )


@pytest.mark.parametrize("raters", [2, 3, 7])
def test_fleisss_kappa_matches_statsmodels(raters):
    table = ratings(raters, raters)
    expected = fleiss_kappa(aggregate_raters(table.T)[0])
    assert agreement(rows(table)).to_dict()["fleiss_kappa"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_alpha_matches_the_krippendorff_package_with_labels_missing(seed):
    table = ratings(seed, 4)
    table[np.random.default_rng(seed).random(table.shape) < 0.35] = np.nan
    found = agreement(rows(table)).to_dict()
    for name, level in {"": "nominal", "_ordinal": "ordinal", "_interval": "interval"}.items():
        expected = krippendorff.alpha(table, level_of_measurement=level)
        assert found[f"krippendorff_alpha{name}"] == pytest.approx(expected, abs=1e-12)
    assert found["fleiss_kappa"] is None
    assert "different numbers" in found["reasons"]["fleiss_kappa"]


def test_a_large_interval_matches_statsmodels_and_small_ones_cover():
    cells, kinds = np.array([[0.62, 0.08], [0.06, 0.24]]), [(0, 0), (0, 1), (1, 0), (1, 1)]
    large, expected = (
        cohen_kappa(dict(zip(kinds, cells.ravel() * 2000, strict=True)), 2),
        cohens_kappa(cells * 2000),
    )
    assert (large.low, large.high) == pytest.approx((expected.kappa_low, expected.kappa_upp), abs=0.005)
    draws = np.random.default_rng(0).multinomial(30, cells.ravel(), 300)
    found = [cohen_kappa(+Counter(dict(zip(kinds, counts, strict=True))), 2) for counts in draws]
    assert np.mean([each.low <= expected.kappa <= each.high for each in found]) >= 0.93


def test_full_agreement_on_few_items_leaves_doubt():
    found = agreement(rows(np.tile([0, 1] * 5, (2, 1)))).coefficients["cohen_kappa"]
    assert found.value == found.high == 1
    assert found.low < 0.7


@pytest.mark.parametrize(("table", "reason"), [(np.ones((2, 5)), "same"), (np.array([[1, 2]]), "two labels")])
def test_an_undefined_value_is_null_with_its_reason(table, reason):
    found = agreement(rows(table)).to_dict()
    for name in ("cohen_kappa", "fleiss_kappa", "krippendorff_alpha"):
        assert found[name] is None
        assert reason in found["reasons"][name]


def test_a_stray_word_among_numbers_is_named():
    found = agreement([*rows(ratings(0, 2)), {"item": "x", "rater": 0, "label": "#DIV/0!"}]).to_dict()
    assert "'#div/0!' is not a number" in found["reasons"]["krippendorff_alpha_ordinal"]


def test_readings():
    words = [Coefficient(value).reading.words for value in (0.81, 0.8, 0.6, 0.4, 0.39)]
    assert words == ["excellent", "acceptable", "acceptable", "needs work", "the rubric is at fault"]


def test_words_in_a_given_order_are_weighed_like_numbers():
    table = ratings(0, 2, scale=(0, 1, 2))
    worded = [row | {"label": ("Poor.", "fair ", "GOOD")[int(row["label"])]} for row in rows(table)]
    assert (
        agreement(worded, order=["poor", "fair", "good"]).coefficients == agreement(rows(table)).coefficients
    )
    with pytest.raises(InputError, match="'good' is not in --order"):
        agreement(worded, order=["poor", "fair"])


def test_the_command_reads_a_sheet_as_people_save_it(cli):
    lines = [
        "一致性检查",
        "条目;标注人;标签",
        "a;林;好",
        "a;Bo;好",
        "b;林;差",
        "b;bo;好",
        "c;林;差",
        "c;Bo;差",
        "d;林;",
        "a;林;好",
    ]
    Path("labels.csv").write_text("\r\n".join(lines), "gb18030")
    found = cli("review", "agreement", "labels.csv", "--json").json
    assert found["cohen_kappa"] == pytest.approx(0.4)
    assert (found["raters"], found["disputed"]) == (2, [{"item": "b", "labels": {"林": "差", "Bo": "好"}}])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,rater,label\na,x,1\na,x,2\n", r"3: 'x' has already labelled 'a'"),
        ("item,rater,label\na,,1\n", r"2, column 'rater': it is blank"),
        ("item,who,label\na,x,1\n", "no column 'rater'"),
        ("item,rater,label\n" + "".join(f"{at},x,{at}\n" for at in range(300)), "up to 200 different labels"),
    ],
)
def test_bad_input_names_its_place(text, message):
    Path("labels.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        agreement("labels.csv")
