import functools
from operator import itemgetter

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel, ParrotFakeChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables import RunnableLambda, RunnableParallel, RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from pydantic import BaseModel

from ragcaliper.errors import InputError
from ragcaliper.samples.sample import Sample

PASSAGE = "The depot opens at 7."


class Query(BaseModel):
    query: str


class Chat(BaseModel):
    messages: list


@pytest.fixture
def retriever():
    store = InMemoryVectorStore(DeterministicFakeEmbedding(size=8))
    store.add_documents([Document(PASSAGE, id="hours"), Document("Closed on Sundays.", id="days")])
    return store.as_retriever(search_kwargs={"k": 1})


def generator(key):
    prompt = ChatPromptTemplate.from_template("{context}\n{" + key + "}")
    return prompt | FakeListChatModel(responses=["At 7."]) | StrOutputParser()


def test_a_chain_that_takes_text(ask, retriever):
    chain = RunnableParallel(context=retriever, question=RunnablePassthrough()).assign(
        answer=generator("question")
    )
    output = ask(chain, PASSAGE)
    assert (output.answer, output.contexts, output.context_ids) == ("At 7.", [PASSAGE], ["hours"])


@pytest.mark.parametrize("pick", [itemgetter("input"), lambda given: given["input"]])
def test_a_retrieval_chain_that_takes_a_mapping(ask, retriever, pick):
    chain = RunnablePassthrough.assign(context=pick | retriever).assign(answer=generator("input"))
    output = ask(chain.with_config(run_name="retrieval_chain"), PASSAGE)
    assert (output.answer, output.contexts, output.context_ids) == ("At 7.", [PASSAGE], ["hours"])


def test_a_chain_that_picks_its_question(ask, retriever):
    chain = {"context": itemgetter("question") | retriever, "question": itemgetter("question")} | generator(
        "question"
    )
    assert ask(chain).answer == "At 7."


def test_the_names_of_retrieval_qa(ask, retriever):
    def chain(given: Query):
        return given | {"result": "At 7.", "source_documents": retriever.invoke(given["query"])}

    output = ask(RunnableLambda(chain), PASSAGE)
    assert (output.answer, output.contexts) == ("At 7.", [PASSAGE])


def test_a_retriever_alone(ask, retriever):
    output = ask(retriever, PASSAGE)
    assert (output.answer, output.contexts, output.target_error) == (None, [PASSAGE], None)


def test_history_reaches_a_prompt_with_a_place_for_it(ask):
    prompt = ChatPromptTemplate([("human", "{topic}"), MessagesPlaceholder("chat_history")])
    sample = Sample(question="Q", history=[{"role": "assistant", "content": "Earlier"}])
    assert ask(prompt | ParrotFakeChatModel(), sample).answer == "Earlier"


def test_a_graph_of_messages(ask):
    def graph(state: Chat):
        return {"messages": [*state["messages"], ParrotFakeChatModel().invoke(state["messages"])]}

    def model(state: Chat):
        return {"messages": [FakeListChatModel(responses=["At 7."]).invoke(state["messages"])]}

    assert ask(RunnableLambda(model)).answer == "At 7."
    assert "no answer" in ask(RunnableLambda(graph)).target_error, "the user's own message is no answer"


def test_an_async_only_runnable(ask_all):
    async def shout(question: str) -> str:
        return question.upper()

    assert [output.answer for output in ask_all(RunnableLambda(shout), ["a", "b"])] == ["A", "B"]


def test_an_unclear_input_must_be_named(ask):
    chain = ChatPromptTemplate.from_template("{topic} {tone}") | ParrotFakeChatModel()
    with pytest.raises(InputError, match="input_key"):
        ask(chain)
    opaque = RunnableLambda(functools.partial(lambda key, given: given[key], "topic"))
    assert "input_key" in ask(opaque).target_error
    assert ask(opaque, "Q", input_key="topic").answer == "Q"
