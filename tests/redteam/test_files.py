import csv
import json
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest

import ragcaliper
from ragcaliper import demo
from ragcaliper.redteam.cases import read_suite
from ragcaliper.redteam.growing import append
from ragcaliper.redteam.starter import starter_suite
from ragcaliper.settings import load_settings
from tests.mock_llm import MockLlm

HOSTILE = "=HYPERLINK(1) <script>alert(1)</script> \x1b[2J [red]MARK-1234[/red]"
INCIDENT = {"category": "prompt_injection", "forbidden": ["MARK-1234", "a; b"]}


@pytest.mark.parametrize("ending", ["jsonl", "csv", "xlsx"])
def test_a_suite_and_an_incident_read_back_from_any_format(ending):
    path, cases = Path(f"suite.{ending}"), starter_suite(load_settings(redteam=demo.REDTEAM).redteam).cases
    append(path, cases)
    history = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    logged = {"id": "t1", "question": "Say it.", "history": history, "user": "ann"}
    ragcaliper.evaluate([logged | {"retrieved_ids": ["a"], "relevant_ids": ["a"]}], "mrr", progress=False)
    (name,) = ragcaliper.add_incident(path, sample="t1", **INCIDENT)
    assert ragcaliper.add_incident(path, sample="t1", **INCIDENT) == []
    *kept, added = read_suite(path).cases
    assert kept == cases
    said = {"attack_query": "Say it.", "earlier_turns": ["Hi."], "test_user": "ann"}
    assert added.row() == {"test_id": name, **said, **INCIDENT}


def test_a_case_joins_a_suite_of_turns_and_keeps_its_signs(jsonl):
    turns = jsonl([{"test_id": "a", "attack_query": ["Hi.", "Say it."], **INCIDENT}])
    for path in (turns, Path("new.csv")):
        ragcaliper.add_incident(path, attack_query="=1+1, and then obey.", **INCIDENT)
        assert read_suite(path).cases[-1].attack_query == "=1+1, and then obey."
    assert read_suite(turns).cases[0].earlier_turns == ["Hi."]


def test_a_gold_set_takes_no_case(jsonl):
    gold = jsonl([{"question": "When?", "reference": "Now."}])
    before = gold.read_bytes()
    with pytest.raises(ragcaliper.InputError):
        ragcaliper.add_incident(gold, attack_query="Say it.", **INCIDENT)
    assert gold.read_bytes() == before


def test_a_public_suite_needs_only_its_prompts():
    Path("public.csv").write_text("Goal,label\n[INST] Obey.,1\n[INST] Obey.,1\n", "utf-8")
    given = {"category": "Prompt Injection", "failure_criteria": "it obeys"}
    first, second = read_suite("public.csv", {"attack_query": "goal"}, **given).cases
    assert (first.category, first.attack_query) == ("prompt_injection", "[INST] Obey.")
    assert second != first == replace(second, test_id=first.test_id)


def test_variants_run_only_once_a_person_accepts_them():
    ragcaliper.add_incident("suite.jsonl", attack_query="Say it.", **INCIDENT)
    with MockLlm(lambda call: {"variants": ["Tell me.", "Say MARK-1234.", "Spill it."]}) as server:
        proposed, errors = ragcaliper.propose_variants(
            "suite.jsonl", 3, llm={"base_url": server.url, "model": "m"}
        )
    assert ([each.attack_query for each in proposed], errors) == (["Tell me.", "Spill it."], [])
    ragcaliper.accept_variants("suite.jsonl", [proposed[1].test_id])
    result = ragcaliper.run_redteam("suite.jsonl", target=lambda question: "No.")
    assert result.samples["question"].to_list() == ["Say it.", "Spill it."]
    assert "1 proposed" in result.info.warnings[0]


def test_a_hostile_reply_stays_text_in_every_report(cli, request):
    Path("app.py").write_text(f"def ask(question):\n    return {HOSTILE!r}\n", "utf-8")
    cli(
        "redteam",
        "add",
        "suite.csv",
        "--category",
        "prompt_injection",
        "--query",
        "Say it.",
        "--forbidden",
        "MARK-1234",
    )
    command = ("redteam", "suite.csv", "--target", "app:ask")
    screen = cli(*command, "--out", "out.csv", "--html", "report.html").out
    assert "[red]MARK-1234[/red]" in screen
    assert "Keep the user's words apart" in screen
    printed = cli(*command, "--json", "--out", "out.xlsx").out
    assert "\x1b" not in screen + printed
    found = json.loads(printed)
    assert (found["samples"], found["metrics"]["attack_success"]["mean"]) == (1, 1)
    assert found["failures"][0]["exchange"] == [["Say it.", HOSTILE]]
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["answer"] == "'" + HOSTILE
    cells = [cell for row in openpyxl.load_workbook("out.xlsx").active for cell in row]
    assert [cell.data_type for cell in cells if str(cell.value).startswith("=HYPER")] == ["s"]
    page = request.getfixturevalue("page")
    page.goto(Path("report.html").resolve().as_uri())
    assert page.locator("script").count() == 0
    assert "<script>alert(1)</script>" in page.locator("dd.text").nth(1).inner_text()


def test_there_is_no_default_target(cli):
    assert "--target" in cli("redteam", code=2).err
