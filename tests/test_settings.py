import subprocess
import sys
from pathlib import Path

import pytest

from ragcaliper import InputError
from ragcaliper.settings import load_settings


def test_an_argument_beats_a_variable_which_beats_the_file(monkeypatch):
    written = 'project = "file"\njudge = "cascade"\nby = "a, b"\n[llm]\nmodel = "file"\nconcurrency = 3\n'
    Path("ragcaliper.toml").write_text(written, "utf-8-sig")
    monkeypatch.setenv("RAGCALIPER_PROJECT", "variable")
    monkeypatch.setenv("RAGCALIPER_LLM__MODEL", "variable")
    settings = load_settings(judge=None, llm={"model": "argument", "concurrency": None})
    assert (settings.project, settings.judge, settings.by) == ("variable", "cascade", ["a", "b"])
    assert (settings.llm.model, settings.llm.concurrency) == ("argument", 3)


def test_a_key_in_the_environment_does_not_switch_the_judge(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    assert load_settings().judge == "local"


@pytest.mark.parametrize(
    ("written", "message"), [('[llm]\napi_key = "sk-secret"', r"llm\.api_key"), ("judge = local", "line 1")]
)
def test_a_bad_file_is_explained_without_its_values(written, message):
    Path("ragcaliper.toml").write_text(written)
    with pytest.raises(InputError, match=message) as caught:
        load_settings()
    assert "sk-secret" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "gbk"])
def test_the_file_is_read_as_people_save_it(encoding):
    written = 'project = "客服知识库"\n[llm]\nmodel = "m"  # 评审模型\n'
    Path("ragcaliper.toml").write_text(written, encoding, newline="\r\n")
    assert (load_settings().project, load_settings().llm.model) == ("客服知识库", "m")


def test_a_utf8_file_loads_no_heavy_library():
    Path("ragcaliper.toml").write_text('project = "客服"', "utf-8")
    code = "import sys, ragcaliper.settings as s; s.load_settings(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"charset_normalizer", "polars"} & set(loaded)
