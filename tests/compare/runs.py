"""Small runs whose scores are known in advance."""

from tests.scripted import scripted_run

FACT, LIE, REFUSAL = "The depot opens at 7.", "The depot is on Mars.", "No idea."
METRICS = "faithfulness,refusal_rate"


def rows(answers, **columns):
    """A row for each answer. A further column is a function of the row's number."""
    return [
        {"id": f"q{at}", "question": f"Question {at}?", "answer": answer, "contexts": [FACT]}
        | {name: value(at) for name, value in columns.items()}
        for at, answer in enumerate(answers)
    ]


def run(answers, name=None, metrics=METRICS, **columns):
    return scripted_run(rows(answers, **columns), metrics, name=name)


def answers(total=40, lies=0, refusals=0, failures=0):
    """The bad ones come first."""
    bad = [LIE] * lies + [REFUSAL] * refusals + ["BREAK."] * failures
    return bad + [FACT] * (total - len(bad))
