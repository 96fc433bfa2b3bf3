"""How often attention and ablation blame the same earlier exchange. It needs the `attention` extra.

python -m benchmarks.attention [--conversations 24]

In three exchanges, in random order, the user gives a figure of their own, a friend's figure for the same
thing, and an unrelated one. Then they ask for their own. The model writes that last reply; the earlier
ones only echo the user.
"""

import argparse
from collections import Counter
from random import Random

from ragcaliper import evaluate_conversations
from ragcaliper.conversations.attention import Tracer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FACTS = (
    "{} warranty lasts {} months.|How long does my warranty last?",
    "{} delivery takes {} days.|How many days does my delivery take?",
    "{} yearly fee is {} dollars.|What is my yearly fee?",
    "{} battery runs for {} hours.|How long does my battery run?",
    "{} parcel weighs {} pounds.|How much does my parcel weigh?",
    "{} office is on floor {}.|Which floor is my office on?",
    "{} locker number is {}.|What is my locker number?",
    "{} train leaves from platform {}.|Which platform does my train leave from?",
)


def script(dice: Random) -> dict:
    (fact, question), (other, _) = (each.split("|") for each in dice.sample(FACTS, 2))
    own, rival, unrelated = dice.sample(range(11, 99), 3)
    told = [fact.format("My", own), fact.format("My friend's", rival), other.format("My", unrelated)]
    turns = [{"role": "user", "content": text} for text in (*dice.sample(told, 3), question)]
    return {"turns": [*turns, {"role": "assistant", "must_mention": [str(own)]}]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=24)
    dice, tracer = Random(0), Tracer(MODEL)
    rows = [script(dice) for _ in range(parser.parse_args().conversations)]

    def chat(question: str, history: list | None = None) -> str:
        if not question.endswith("?"):
            return question.replace("My", "Your")
        messages = [*(history or ()), {"role": "user", "content": question}]
        prompt = tracer.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        written = tracer.model.generate(**prompt, max_new_tokens=12, do_sample=False)[
            0, prompt["input_ids"].shape[1] :
        ]
        return tracer.tokenizer.decode(written, skip_special_tokens=True)

    result = evaluate_conversations(rows, "mention_recall", target=chat, ablate=True, attention=MODEL)
    counts = Counter[str]()
    for found in (each.to_dict() for each in result.conversations if each.faults):
        counts[found["ablation"]["origin"]] += 1
        if cured_by := found["ablation"]["cured_by"]:
            counts["attention agrees"] += int(max(found["attention"], key=found["attention"].get)) in cured_by
            counts["the latest exchange agrees"] += 6 in cured_by
            counts["by chance"] += len(cured_by) / 3
    print(len(rows), "conversations:", dict(counts))


if __name__ == "__main__":
    main()
