"""How often each check warns of a judge with its flaw, and of a sound one. The judges are on loopback.

python -m benchmarks.judge_checks [--flawed 20] [--sound 40] [--checks drift bias]
"""

import argparse
import tempfile

import ragcaliper
from tests.mock_llm import MockLlm
from tests.review.judges import Flawed, answers, using

CHECK_FOR = {"noisy": "stability", "lenient": "validity", "drifting": "drift", "long": "bias"}


def warns(check: str, flaw: str, seed: int) -> bool:
    """One trial, with fresh answers and fresh blind spots, and each check at its default size."""
    rows = answers(100, seed)
    with MockLlm(Flawed(flaw, seed)) as server, tempfile.TemporaryDirectory() as folder:
        database = f"sqlite:///{folder}/runs.db"
        settings = using(server) | {"db": database}
        if check == "stability":
            found = ragcaliper.check_stability(rows, **settings)
        elif check == "validity":
            found = ragcaliper.check_validity(rows, labels="faithful", **settings)
        elif check == "drift":
            judge, server.respond = server.respond, Flawed("sound", seed)
            ragcaliper.lock_anchors(rows, **settings)
            server.respond = server.respond if flaw == "sound" else judge
            found = ragcaliper.check_drift(**settings)
        else:
            run = ragcaliper.evaluate(rows, "groundedness", **settings)
            found = (
                ragcaliper.check_bias(run, labels="faithful", **settings)
                if check == "bias"
                else ragcaliper.check_alignment(run, labels="faithful", db=database)
            )
    assert found.status != "unknown", found.summary
    return found.status == "warning"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flawed", type=int, default=20)
    parser.add_argument("--sound", type=int, default=40)
    parser.add_argument("--checks", nargs="+", default=[*CHECK_FOR.values(), "alignment"])
    arguments = parser.parse_args()
    cases = [(check, flaw, arguments.flawed) for flaw, check in CHECK_FOR.items()]
    cases += [(check, "sound", arguments.sound) for check in arguments.checks]
    for check, flaw, trials in (case for case in cases if case[0] in arguments.checks and case[2]):
        warned = sum(warns(check, flaw, seed) for seed in range(trials))
        print(f"{check:10} warns of the {flaw:9} judge in {warned} of {trials} trials", flush=True)


if __name__ == "__main__":
    main()
