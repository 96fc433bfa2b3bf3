import subprocess
import sys
from pathlib import Path

import pytest

from ragcaliper import InputError, load_run
from ragcaliper.testing import assert_faithful, assert_gate, assert_sample
from tests.compare.runs import LIE, answers, run

CONTEXTS = ["仓库每天早上七点开门。"]


def test_assert_faithful_shows_the_unsupported_claim():
    assert_faithful("仓库每天早上七点开门。", CONTEXTS)
    with pytest.raises(AssertionError, match=r"(unsupported|contradicted): 停车费是每小时40元"):
        assert_faithful("仓库每天早上七点开门。停车费是每小时40元。", CONTEXTS)
    with pytest.raises(AssertionError, match="no sample was scored"):
        assert_faithful("不知道。", CONTEXTS)


def test_assert_sample_leaves_the_projects_runs_and_gate_alone():
    Path("ragcaliper.toml").write_text('[gate]\nbaseline = "absent.json"\n')
    sample = {"retrieved_ids": ["a", "b"], "relevant_ids": ["b"]}
    assert_sample(sample, min={"mrr": 0.5})
    with pytest.raises(AssertionError, match=r"mrr ≥ 0\.6: mean 0\.5"):
        assert_sample(sample, min={"mrr": 0.6})
    with pytest.raises(InputError, match="no run 'latest'"):
        load_run("latest")


def test_assert_gate():
    base = run(answers())
    assert_gate(base, min={"faithfulness": 1})
    with pytest.raises(AssertionError, match=f"比基线差(?s:.*)无依据: {LIE}"):
        assert_gate(run(answers(lies=9)), base, lang="zh")


def run_pytest(source, *options):
    Path("test_app.py").write_text(source)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--strict-markers", *options], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_plugin_loads_nothing_until_it_is_used():
    source = """
import sys
def test_unrelated():
    loaded = {name for name in sys.modules if "ragcaliper" in name}
    assert loaded == {"ragcaliper", "ragcaliper.pytest_plugin"}
def test_rag(rag_evaluate):
    assert False
"""
    assert "1 passed, 1 deselected" in run_pytest(source, "-m", "not ragcaliper")


def test_the_fixture_names_and_reports_its_run():
    source = """
def test_retriever(rag_evaluate):
    rag_evaluate([{"retrieved_ids": ["a", "b"], "relevant_ids": ["b"]}], "mrr")
"""
    assert "mrr=0.500" in run_pytest(source, "--junitxml", "out.xml")
    assert load_run("test_retriever").id in Path("out.xml").read_text()
