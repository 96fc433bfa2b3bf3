import pytest

pytestmark = pytest.mark.integration

PASSAGE = "The depot opens at 7."


@pytest.fixture(scope="module")
def index():
    from llama_index.core import MockEmbedding, VectorStoreIndex
    from llama_index.core.schema import TextNode

    return VectorStoreIndex([TextNode(text=PASSAGE, id_="hours")], embed_model=MockEmbedding(embed_dim=8))


@pytest.fixture
def llm():
    from llama_index.core.llms import MockLLM

    return MockLLM(max_tokens=2)


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    "wrap", [lambda engine: engine, lambda engine: engine.query, lambda engine: engine.aquery]
)
def test_a_query_engine(ask, index, llm, streaming, wrap):
    output = ask(wrap(index.as_query_engine(llm=llm, streaming=streaming)))
    assert (output.answer.strip(), output.contexts, output.context_ids) == ("text text", [PASSAGE], ["hours"])


def test_a_retriever_alone(ask, index):
    output = ask(index.as_retriever())
    assert (output.answer, output.contexts, output.context_ids) == (None, [PASSAGE], ["hours"])


def test_an_empty_response_is_not_the_answer_none(ask):
    from llama_index.core.base.response.schema import Response

    output = ask(lambda question: Response(None))
    assert output.answer is None
    assert "no answer" in output.target_error
