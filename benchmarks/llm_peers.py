"""Calls, prompt tokens and time beside ragas and DeepEval, on one loopback server.

    python -m benchmarks.llm_peers WORKLOAD.jsonl --ragas VENV/bin/python --deepeval OTHER/bin/python

A workload's rows have question, answer, contexts and ground_truth. The server takes 200 ms a chat call,
serves 16 at once, and embeds instantly. Each tool runs at each concurrency. Tokens are xlm-roberta-base's,
over the messages and the response format. Without the peers' options, only ragcaliper runs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download

from ragcaliper.judges.local.runtime.tokens import Tokenizer
from tests.mock_llm import MockLlm, completion

QUIET = {
    "RAGAS_DO_NOT_TRACK": "true",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "ERROR_REPORTING": "0",
    "LANGSMITH_TRACING": "false",
    "HF_HUB_OFFLINE": "1",
}

# The peers get fixed replies of the right shape. These are short, which flatters their later prompts.
FACTS = [f"Fact {number} holds." for number in range(4)]
FOUND = [{"statement": fact, "reason": "Stated.", "verdict": 1, "attributed": 1} for fact in FACTS]
RAGAS_REPLIES = {
    "StatementGeneratorOutput": {"statements": FACTS},
    "NLIStatementOutput": {"statements": FOUND},
    "ContextRecallClassifications": {"classifications": FOUND},
    "ClassificationWithReason": {"TP": FOUND[:2], "FP": FOUND[2:], "FN": []},
    "ResponseRelevanceOutput": {"question": "Which facts hold?", "noncommittal": 0},
    "Verification": {"reason": "Useful.", "verdict": 1},
}
DEEPEVAL_REPLY = dict.fromkeys(("truths", "claims", "statements"), FACTS) | {
    "verdicts": [{"verdict": "yes", "reason": "Stated."}] * 5,
    "reason": "Mostly the same.",
    "score": 7,
}


def as_ragas_asks(call):
    reply = completion(
        next(reply for title, reply in RAGAS_REPLIES.items() if title in call.prompt), usage=(1, 1)
    )
    reply.body["choices"] = [
        reply.body["choices"][0] | {"index": at} for at in range(call.body.get("n") or 1)
    ]
    return reply


RESPONDERS = {
    "ragcaliper": lambda call: None,
    "ragas": as_ragas_asks,
    "deepeval": lambda call: DEEPEVAL_REPLY,
}


@cache
def tokenizer():
    return Tokenizer(Path(hf_hub_download("FacebookAI/xlm-roberta-base", "tokenizer.json")))


def prompt_tokens(call):
    schema = json.dumps(call.body["response_format"]) if "response_format" in call.body else ""
    return len(tokenizer().ids(f"{call.prompt} {schema}"))


def measure(server, tool, python, workload, concurrency):
    server.respond = RESPONDERS[tool]
    server.calls.clear()
    endpoint = {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": server.url}
    script = Path(__file__).with_name("llm_tools.py")
    with tempfile.TemporaryDirectory() as folder:
        command = [python, "-P", "-W", "ignore", script, tool, workload, server.url, str(concurrency)]
        done = subprocess.run(command, cwd=folder, env=os.environ | QUIET | endpoint, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    calls = [call for call in server.chats if call.body["model"] == "timed"]
    return json.loads(done.stdout.splitlines()[-1]) | {
        "calls": len(calls),
        "tokens": sum(map(prompt_tokens, calls)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workload", type=Path)
    parser.add_argument("--ragas", type=os.path.abspath)
    parser.add_argument("--deepeval", type=os.path.abspath)
    parser.add_argument("--concurrency", type=int, nargs="+", default=[16, 24, 48])
    options = parser.parse_args()
    pythons = {"ragcaliper": sys.executable, "ragas": options.ragas, "deepeval": options.deepeval}
    best = {}
    print("| Tool | Concurrency | Calls a sample | Prompt tokens a sample | Wall | CPU a sample | Missing |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with MockLlm(latency=0.2, slots=16) as server:
        for tool, python in pythons.items():
            for concurrency in options.concurrency if python else ():
                run = measure(server, tool, python, options.workload.resolve(), concurrency)
                best[tool], samples = min(best.get(tool, run["wall"]), run["wall"]), run["samples"]
                print(
                    f"| {tool} | {concurrency} | {run['calls'] / samples:g} | {run['tokens'] / samples:,.0f} "
                    f"| {run['wall']:.2f} s | {1000 * run['cpu'] / samples:.0f} ms | {run['missing']} |",
                    flush=True,
                )
    ours = best.pop("ragcaliper")
    for tool, wall in best.items():
        print(f"{wall / ours:.2f}x as fast as {tool}, each at its best")


if __name__ == "__main__":
    main()
