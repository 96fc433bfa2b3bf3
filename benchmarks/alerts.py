"""How soon a fall of 10 points alerts, and how often steady traffic does: `python -m benchmarks.alerts`.

Simulated traffic has 1,000 scored traces a day in three segments, and is looked at after every ten.
"""

import numpy as np

from ragcaliper.monitor.detectors import BASELINE, WINDOW, in_streaks, strongest_fall, unlikely_streak
from ragcaliper.monitor.quality import EVIDENCE, EVIDENCE_ELSEWHERE

MONTH, MONTHS, FALLS, EVERY = 30_000, 12, 300, 10
SEGMENTS = (0.6, 0.3, 0.1)


def claims(random, mean):
    """One to six claims an answer, whose faults come together."""
    count = random.integers(1, 7, len(mean))
    return random.binomial(count, random.beta(4 * mean, 4 * (1 - mean))) / count


def all_or_nothing(random, mean):
    return (random.random(len(mean)) < mean).astype(float)


TRAFFIC = {
    "several claims, 0.90": (claims, 0.9, 0),
    "several claims, 0.80": (claims, 0.8, 0),
    "several claims, 0.90, days differ by 0.01": (claims, 0.9, 0.01),
    "all or nothing, 0.95": (all_or_nothing, 0.95, 0),
    "all or nothing, 0.85": (all_or_nothing, 0.85, 0),
}


def alarms(scores, needed, start):
    """Where an alert opens. After one, the next needs new scores, as it does after a recovery."""
    last = 0
    for end in range(start, len(scores) + 1, EVERY):
        fall = strongest_fall(scores[:end], 0.1, end - last)
        if fall and fall.evidence >= needed:
            last = end + 100
            yield end


def means(random, level, wobble, count):
    return level + np.repeat(random.normal(0, wobble, count // 1_000 + 1), 1_000)[:count]


def main():
    random = np.random.default_rng(2)
    print("traffic | sd | caught within 200 | median | 95% | false alerts a month: fall, by segment, streak")
    for name, (draw, level, wobble) in TRAFFIC.items():
        delays = []
        for _ in range(FALLS):
            levels = means(random, level, wobble, BASELINE + 2 * WINDOW)
            levels[BASELINE:] -= 0.1
            delays.append(next(alarms(draw(random, levels), EVIDENCE, BASELINE + EVERY), np.inf) - BASELINE)
        steady = draw(random, means(random, level, wobble, MONTH * MONTHS))
        segment = random.choice(len(SEGMENTS), len(steady), p=SEGMENTS)
        streaks = in_streaks(steady < 0.5, unlikely_streak((steady < 0.5).mean()))
        false = (
            len(list(alarms(steady, EVIDENCE, EVERY))),
            sum(
                len(list(alarms(steady[segment == at], EVIDENCE_ELSEWHERE, EVERY)))
                for at in range(len(SEGMENTS))
            ),
            (np.diff(streaks.astype(int)) == 1).sum(),
        )
        middle, tail = np.quantile(delays, (0.5, 0.95), method="higher")
        rates = ", ".join(f"{count / MONTHS:.2f}" for count in false)
        caught = np.mean(np.array(delays) <= 200)
        print(f"{name} | {steady.std():.2f} | {caught:.0%} | {middle:.0f} | {tail:.0f} | {rates}")


if __name__ == "__main__":
    main()
