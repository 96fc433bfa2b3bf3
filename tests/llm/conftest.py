from contextlib import ExitStack

import pytest

import ragcaliper
from tests.mock_llm import MockLlm


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda respond=None, **options: stack.enter_context(MockLlm(respond, **options))


@pytest.fixture
def judge():
    """Evaluate with the LLM judge and the embeddings of a mock server."""

    def run(server, rows, metrics="faithfulness", judge="llm", **llm):
        settings = {"base_url": server.url, "model": "judge", "embeddings": {"model": "vectors"}} | llm
        return ragcaliper.evaluate(rows, metrics, judge=judge, llm=settings, progress=False)

    return run
