"""Samples with one fault each, for the scripted judge."""

FACT = "The deposit is refunded within seven working days."
GOLD = {"id": "gold", "text": f"Riders pay a deposit. {FACT}"}
OTHERS = [{"id": f"d{n}", "text": f"Page {n} is about something else."} for n in range(60)]
METRICS = "mrr,faithfulness,answer_relevancy,answer_correctness,context_precision,context_recall"


def ranking(rank, depth=50):
    pages = OTHERS[:depth] if rank is None else [*OTHERS[: rank - 1], GOLD, *OTHERS[rank - 1 :]]
    return pages[:depth]


def ids(pages):
    return [page["id"] for page in pages]


def sample(name="s", rank=1, *, depth=50, seen=5, **fields):
    """It answers rightly if it sees the gold, and declines if not."""
    pages = ranking(rank, depth)
    return {
        "id": name,
        "question": "When is the deposit refunded?",
        "reference": FACT,
        "relevant_ids": ["gold"],
        "retrieved_ids": ids(pages),
        "contexts": pages[:seen],
        "answer": FACT if GOLD in pages[:seen] else "No idea.",
    } | fields


def ranked_only(ranks, **tags):
    """A retriever's run: `tags` give a value for each sample."""
    return [
        {"id": f"q{at}", "relevant_ids": ["gold"], "retrieved_ids": ids(ranking(rank))}
        | {tag: values[at] for tag, values in tags.items()}
        for at, rank in enumerate(ranks)
    ]
