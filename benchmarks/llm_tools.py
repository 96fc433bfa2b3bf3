"""One tool's side of `llm_peers`, run by that tool's own Python: TOOL WORKLOAD URL CONCURRENCY.

It scores one sample so that lazy imports are done, then times all of them, and prints one line of JSON.
"""

import json
import math
import sys
import time
from pathlib import Path

SIX = [
    "faithfulness",
    "answer_relevancy",
    "context_precision",
    "context_recall",
    "answer_correctness",
    "answer_similarity",
]


def with_ragcaliper(rows, url, model, concurrency):
    import ragcaliper

    llm = {
        "base_url": url,
        "model": model,
        "concurrency": concurrency,
        "embeddings": {"model": f"{model}-vectors"},
    }
    result = ragcaliper.evaluate(rows, SIX, judge="llm", llm=llm, progress=False)
    return [value for name in SIX for value in result[name]]


def with_ragas(rows, url, model, concurrency):
    import datasets
    import langchain_openai
    import ragas
    import ragas.metrics

    result = ragas.evaluate(
        datasets.Dataset.from_list(rows),
        [getattr(ragas.metrics, name) for name in SIX],
        llm=langchain_openai.ChatOpenAI(model=model, base_url=url),
        embeddings=langchain_openai.OpenAIEmbeddings(base_url=url, check_embedding_ctx_length=False),
        run_config=ragas.RunConfig(max_workers=concurrency),
        show_progress=False,
    )
    return [value for name in SIX for value in result[name]]


def with_deepeval(rows, url, model, concurrency):
    """Its cheapest setting: no reasons, and given steps for correctness. It has no similarity metric."""
    from deepeval import evaluate, metrics, models, test_case
    from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig

    judge, fields = models.OpenAIModel(model=model, base_url=url), test_case.SingleTurnParams
    names = ("Faithfulness", "AnswerRelevancy", "ContextualPrecision", "ContextualRecall")
    measures = [getattr(metrics, f"{name}Metric")(model=judge, include_reason=False) for name in names]
    correctness = metrics.GEval(
        name="Correctness",
        model=judge,
        evaluation_params=[fields.ACTUAL_OUTPUT, fields.EXPECTED_OUTPUT],
        evaluation_steps=["Compare the facts of the two outputs."],
    )
    cases = [
        test_case.LLMTestCase(
            input=row["question"],
            actual_output=row["answer"],
            expected_output=row["ground_truth"],
            retrieval_context=row["contexts"],
        )
        for row in rows
    ]
    result = evaluate(
        cases,
        [*measures, correctness],
        async_config=AsyncConfig(max_concurrent=concurrency, throttle_value=0),
        cache_config=CacheConfig(write_cache=False),
        display_config=DisplayConfig(show_indicator=False, print_results=False, inspect_after_run=False),
    )
    return [metric.score for case in result.test_results for metric in case.metrics_data]


def main():
    tool, workload, url, concurrency = sys.argv[1:]
    score = {"ragcaliper": with_ragcaliper, "ragas": with_ragas, "deepeval": with_deepeval}[tool]
    rows = [json.loads(line) for line in Path(workload).read_bytes().splitlines()]
    score(rows[:1], url, "warm-up", int(concurrency))
    wall, cpu = time.perf_counter(), time.process_time()
    values = score(rows, url, "timed", int(concurrency))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    missing = sum(value is None or math.isnan(value) for value in values)
    print(json.dumps({"samples": len(rows), "wall": wall, "cpu": cpu, "missing": missing}))


if __name__ == "__main__":
    main()
