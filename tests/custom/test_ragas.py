import asyncio
import json

import openai
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI, OpenAIEmbeddings

from ragcaliper.errors import InputError, JudgmentError
from ragcaliper.ragas import EvaluationDataset, RunConfig, SingleTurnSample, evaluate
from ragcaliper.ragas import metrics as m
from ragcaliper.ragas.embeddings import LangchainEmbeddingsWrapper
from ragcaliper.ragas.llms import LangchainLLMWrapper, llm_factory
from tests.mock_llm import MockLlm, completion, error

OPENS, FERRY, KEY = "The depot opens at 7.", "The ferry is green.", "sk-the-callers-own"
COLUMNS = {
    "question": ["When does it open?", "What of the ferry?"],
    "answer": [OPENS, f"{OPENS} {FERRY}"],
    "contexts": [[OPENS], ["Nothing.", OPENS]],
    "ground_truth": [OPENS, OPENS],
}
SIX = [
    m.faithfulness,
    m.answer_relevancy,
    m.context_precision,
    m.context_recall,
    m.answer_correctness,
    m.answer_similarity,
]


@pytest.fixture
def server():
    with MockLlm() as server:
        yield server


def access(server):
    return {"base_url": server.url, "api_key": KEY, "default_headers": {"x-team": "ours"}}


def chat(server):
    return ChatOpenAI(model="judge", max_retries=0, **access(server))


def langchain(server):
    embeddings = OpenAIEmbeddings(model="e", check_embedding_ctx_length=False, **access(server))
    return {"llm": chat(server), "embeddings": embeddings}


def wrapped(server):
    llm, embeddings = langchain(server).values()
    return {"llm": LangchainLLMWrapper(llm), "embeddings": LangchainEmbeddingsWrapper(embeddings)}


def plain_client(server):
    client = openai.OpenAI(**access(server))
    return {"llm": client, "model": "judge", "embeddings": client}


def async_client(server):
    client = openai.AsyncOpenAI(**access(server))
    return {"llm": llm_factory("judge", client=client), "embeddings": client}


@pytest.mark.parametrize("models", [langchain, wrapped, plain_client, async_client])
def test_six_metrics_through_the_callers_own_objects(server, models):
    given = models(server)
    result = evaluate(COLUMNS, metrics=SIX, **given)
    assert result["faithfulness"] == result["context_precision"] == [1, 0.5]
    assert result.run.failed == 0
    assert len(server.chats) == result.run.info.usage["calls"] <= 8
    assert {call.body["model"] for call in server.chats} == {"judge"}
    assert {(c.headers["authorization"], c.headers["x-team"]) for c in server.calls} == {
        (f"Bearer {KEY}", "ours")
    }
    assert KEY not in result.run.info.model_dump_json()
    again = evaluate(COLUMNS | {"answer": [FERRY, OPENS]}, [m.faithfulness], **given)
    assert again["faithfulness"] == [0, 1]


def test_result_habits_on_a_hugging_face_dataset(server):
    from datasets import Dataset

    dataset = Dataset.from_dict(COLUMNS).rename_column("answer", "output_text")
    metrics = [m.faithfulness, m.LLMContextPrecisionWithReference()]
    result = evaluate(dataset, metrics, chat(server), column_map={"response": "output_text"})
    precision = "llm_context_precision_with_reference"
    assert repr(result) == f"{{'faithfulness': 0.7500, '{precision}': 0.7500}}"
    assert result.to_dict() == {"faithfulness": 0.75, precision: 0.75}
    assert result.scores[1] == {"faithfulness": 0.5, precision: 0.5}
    assert result.to_pandas().iloc[0].to_dict() == {
        "user_input": "When does it open?",
        "retrieved_contexts": [OPENS],
        "response": OPENS,
        "reference": OPENS,
        "faithfulness": 1,
        precision: 1,
    }


def test_the_newer_style_inside_a_running_loop(server):
    dataset = EvaluationDataset(
        [SingleTurnSample(user_input="When?", response=OPENS, retrieved_contexts=[OPENS])]
    )

    async def notebook():
        return evaluate(
            dataset, [m.Faithfulness(llm=chat(server))], run_config=RunConfig(max_workers=2, max_wait=60)
        )

    assert asyncio.run(notebook())["faithfulness"] == [1]


def test_models_without_a_name_do_not_share_judgments():
    rows = [{"answer": OPENS, "contexts": [OPENS], "reference": OPENS}]
    for verdict, value in (("supported", 1), ("unsupported", 0)):
        llm = FakeListChatModel(responses=[json.dumps({"claims": [{"sentence": 1, "verdict": verdict}]})])
        result = evaluate(
            rows, [m.faithfulness, m.SemanticSimilarity()], llm, DeterministicFakeEmbedding(size=8)
        )
        assert result.scores == [{"faithfulness": value, "semantic_similarity": 1}]


@pytest.mark.parametrize("models", [langchain, plain_client])
@pytest.mark.parametrize("fault", [error(401, f"bad key {KEY}"), completion('{"claims":[]}', "length")])
def test_a_failure_is_told_and_never_scored(server, models, fault):
    server.respond = lambda call: fault
    with pytest.warns(UserWarning, match="2 scores failed") as told:
        result = evaluate(COLUMNS, [m.faithfulness], **models(server))
    assert repr(result) == "{'faithfulness': None} (2 failed)"
    assert KEY not in str(told[-1].message)
    with pytest.raises(JudgmentError):
        evaluate(COLUMNS, [m.faithfulness], raise_exceptions=True, **models(server))


@pytest.mark.parametrize("models", [langchain, async_client])
def test_a_rate_limit_is_waited_out(server, models):
    server.respond = lambda call: error(429, retry_after=0.1) if call is server.chats[0] else None
    assert evaluate(COLUMNS, [m.faithfulness], **models(server))["faithfulness"] == [1, 0.5]


def test_unusable_models_are_refused(server):
    with pytest.raises(InputError, match="no model"):
        evaluate(COLUMNS, [m.faithfulness], llm=object())
    with pytest.raises(InputError, match="model="):
        evaluate(COLUMNS, [m.faithfulness], llm=openai.OpenAI(**access(server)))
    with pytest.raises(InputError, match="one llm"):
        evaluate(COLUMNS, [m.Faithfulness(llm="a"), m.ContextRecall(llm="b")])
