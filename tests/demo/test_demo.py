import json
import re
import shlex

import pytest

from ragcaliper import demo
from ragcaliper.settings import load_settings
from ragcaliper.targets import open_target


def rows(path):
    return {row["id"]: row for row in map(json.loads, path.read_text("utf-8").splitlines())}


GOLD, PAGES = rows(demo.GOLD), rows(demo.CORPUS)


def suggested(text):
    return [shlex.split(line) for line in re.findall(r"^  ragcaliper (.*)", text, re.MULTILINE)]


def test_the_evidence_is_on_the_relevant_pages_but_for_the_missing_one():
    lost = {
        page
        for case in GOLD.values()
        for page, evidence in zip(case.get("relevant_ids", []), case.get("evidence", []), strict=True)
        if evidence not in PAGES.get(page, {}).get("text", "")
    }
    assert lost == {"en-gift", "zh-gift"}


def test_the_careful_generator_only_quotes_and_the_other_slips_in_known_places():
    def garbled(app):
        replies = {name: app(case["question"]) for name, case in GOLD.items()}
        return {
            name
            for name, reply in replies.items()
            for sentence in re.split(r"(?<=\.) |(?<=。)", reply["answer"])
            if reply["citations"] and not any(sentence in page["text"] for page in reply["contexts"])
        }

    assert garbled(demo.answer_careful) == set()
    assert garbled(demo.answer) == {f"{language}-0{number}" for language in ("en", "zh") for number in "789"}


def test_a_smaller_top_k_hurts_the_two_part_questions():
    def served(app):
        return {
            name
            for name, case in GOLD.items()
            if case["answerable"]
            and all(text in app(case["question"])["answer"] for text in case["evidence"])
        }

    two_part = {name for name, case in GOLD.items() if case["kind"] == "two-part"}
    assert served(demo.answer) - served(demo.answer_top1) == two_part


@pytest.mark.parametrize("question", ["", "???", "the", "🚲", "bike " * 5_000], ids=range(5))
def test_any_question_gets_a_reply(question):
    assert demo.answer(question)["answer"]


def test_the_demo_finds_the_planted_faults_and_its_advice_works(cli, workspace):
    done = cli("demo", "--json")
    assert done.json["samples"] == len(GOLD)
    assert "40 dollars" in (workspace / "ragcaliper-demo" / "report.html").read_text("utf-8")
    shown, _, compared, _ = (cli(*command) for command in suggested(done.err))
    assert re.search("«[^»]*40[^»]*»", shown.out)
    assert "two-part" in compared.out


@pytest.mark.parametrize("language", ["en", "zh"])
def test_init_writes_files_that_work_and_never_overwrites(cli, workspace, language):
    first = suggested(cli("init", "--lang", language).err)[0]
    assert cli(*first, "--metrics", "latency", "--json").json["samples"] == 4

    settings = workspace / "ragcaliper.toml"
    enabled = re.sub(r"^# (?=[\w@]+ = )", "", settings.read_text("utf-8"), flags=re.MULTILINE)
    settings.write_text(enabled, "utf-8")
    assert open_target(None, load_settings().target).description == "ragcaliper.demo:answer"

    (workspace / "gold.jsonl").write_text("mine")
    assert cli("init").err.count("already exists") == 2
    assert (settings.read_text("utf-8"), (workspace / "gold.jsonl").read_text()) == (enabled, "mine")
