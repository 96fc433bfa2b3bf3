"""Seeded, made-up inputs, written into the working folder."""

import json
import random
from collections.abc import Iterable
from pathlib import Path

from benchmarks.guard import FACTS

_QUESTIONS = {"en": "What does plan {n} cost?", "zh": "{n}号套餐多少钱？"}


def write(name: str, rows: Iterable[dict]) -> None:
    with Path(name).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_rankings(size: int) -> None:
    """Two runs' rows with a corpus, a gold set and TREC files. No two questions are alike."""
    dice = random.Random(size)
    words = ["".join(dice.choices("aeioulmnrst", k=6)) for _ in range(5_000)] + list("仓库退货保修会员发票")
    texts = [" ".join(dice.choices(words, k=30)) + "." for _ in range(size)]
    asked = [
        {"id": f"q{n}", "question": text[:60] + "?", "topic": f"t{n % 12}"} for n, text in enumerate(texts)
    ]
    rows = [
        row | {"answer": texts[n], "relevant_ids": [f"d{n}"], "rating": dice.randint(1, 5)}
        for n, row in enumerate(asked)
    ]
    for name, depth in (("base", 8), ("new", 9)):
        ranked = [[f"d{n + at}" for at in dice.sample(range(depth), 6)] for n in range(size)]
        ranked[7] = ["d0"]  # a bad case at every size
        write(f"{name}.jsonl", (row | {"retrieved_ids": ids} for row, ids in zip(rows, ranked, strict=True)))
    write("corpus.jsonl", ({"id": f"d{n}", "text": text} for n, text in enumerate(texts)))
    write("gold.jsonl", (row | {"evidence": [texts[n]]} for n, row in enumerate(asked[: size // 20 + 2])))
    Path("test.qrels").write_text("".join(f"q{n} 0 d{n} 1\n" for n in range(size)))
    Path("new.run").write_text(
        "".join(
            f"q{n} Q0 {name} {rank} {10 - rank} new\n"
            for n, ids in enumerate(ranked)
            for rank, name in enumerate(ids, 1)
        )
    )


def write_labels(size: int) -> None:
    dice = random.Random(size)
    pairs = ({"item": n // 2, "rater": "ab"[n % 2], "label": dice.choice("xy")} for n in range(size))
    write("labels.jsonl", pairs)
    write("verdicts.jsonl", ({"id": f"q{n}", "label": dice.choice(["good", "bad"])} for n in range(size)))


def write_events(size: int) -> None:
    dice, arms = random.Random(size), ("control", "treatment")
    events = ({"user_id": n, "variant": arms[n % 2], "faithfulness": dice.random()} for n in range(size))
    write("events.jsonl", (event | {"click": int(dice.random() < 0.3)} for event in events))


def write_answers(size: int) -> list[dict]:
    """Two-sentence answers over three passages of three sentences. Half are Chinese; half have a fault."""
    dice, rows, corpus = random.Random(size), [], []
    for at in range(size):
        language, is_bad = ("en", "zh")[at % 2], at % 4 < 2
        facts = FACTS[language][:3]
        plans = [
            {"n": 100 + 3 * at + n, "m": dice.randint(10, 60), "k": dice.randint(2, 9)} for n in range(3)
        ]
        contexts = [" ".join(facts).format(**plan) for plan in plans]
        said = plans[0] | {"m": 99} if is_bad else plans[0]
        corpus += ({"id": f"d{plan['n']}", "text": text} for plan, text in zip(plans, contexts, strict=True))
        rows.append(
            {
                "id": f"q{at}",
                "question": _QUESTIONS[language].format(**said),
                "answer": " ".join(facts[:2]).format(**said),
                "contexts": contexts,
                "reference": facts[0].format(**plans[0]),
                "label": "bad" if is_bad else "good",
            }
        )
    write("rows.jsonl", rows)
    write("other.jsonl", (row | {"answer": row["reference"]} for row in rows))
    write("corpus.jsonl", corpus)
    write("faq.jsonl", ({"question": row["question"], "answer": row["reference"]} for row in rows))
    write("chats.jsonl", (_chat(f"c{first}", rows[first : first + 8 : 2]) for first in range(0, size, 4)))
    return rows


def _chat(name: str, rows: list[dict]) -> dict:
    turns = []
    for row in rows:
        turns.append({"role": "user", "content": row["question"]})
        turns.append({"role": "assistant", "content": row["answer"], "contexts": row["contexts"]})
    return {"session_id": name, "turns": turns}
