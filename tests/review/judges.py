"""LLM judges on loopback with a known flaw, and answers whose truth is known. A benchmark uses them too."""

import random
from collections import defaultdict
from itertools import count

from tests.mock_llm import fair_reply

_FACTS = (
    ("Model {} ships within {} days.", "Its box holds {1} parts.", "Support answers within {1} hours."),
    ("型号{}的发货时间为{}天。", "包装内共有{1}个零件。", "客服会在{1}小时内回复。"),
)


def answers(size=100, seed=0):
    """One to three sentences from a passage. Half are in Chinese, and half have a wrong number."""
    chance, rows = random.Random(seed), []
    for at in range(size):
        days, item, faithful = chance.randrange(2, 60), chance.randrange(1000, 10**6), at % 4 < 2
        facts = [words.format(item, days) for words in _FACTS[at % 2]]
        first = facts[0] if faithful else _FACTS[at % 2][0].format(item, days + 100)
        rows.append(
            {
                "id": f"s{at}",
                "question": (f"When does model {item} ship?", f"型号{item}多久发货？")[at % 2],
                "contexts": [" ".join(facts), "Returns are free."],
                "answer": " ".join([first, *facts[1 : chance.randint(1, 3)]]),
                "faithful": faithful,
            }
        )
    return rows


class Flawed:
    """Even a "sound" one always misjudges 5% of answers, and slips on 1% of calls."""

    def __init__(self, flaw, seed=0):
        self.flaw, self.seed, self.asked = flaw, seed, defaultdict(count)

    def __call__(self, call):
        if "passages" not in call.data:
            return {"reason": "By the rubric.", "score": 4 if self.flaw == "first" else 2}
        claims, sentences = fair_reply(call)["claims"], list(call.data["sentences"].values())
        blind, swayed = (random.Random(f"{self.seed}{why}{sentences[0]}").random() for why in "ab")
        length = len("".join(sentences).encode())

        supported = all(claim["verdict"] == "supported" for claim in claims) ^ (blind < 0.05)
        supported |= swayed < {"lenient": 0.4, "drifting": 0.25, "long": length / 300}.get(self.flaw, 0)
        supported &= not (self.flaw == "strict" and swayed < 0.4)
        # By the count of this request, so that the order in which requests arrive changes nothing.
        slip = random.Random(f"{self.seed}{call.data}{next(self.asked[str(call.data)])}").random()
        supported ^= slip < (0.06 if self.flaw == "noisy" else 0.01)
        verdict = {"verdict": "supported" if supported else "unsupported", "evidence": [1] * supported}
        return {"claims": [claim | verdict for claim in claims]}


def using(server, model="judge"):
    llm = {"base_url": server.url, "model": model, "embeddings": {"model": "vectors"}}
    return {"judge": "llm", "llm": llm, "progress": False}
