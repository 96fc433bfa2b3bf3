import pytest

from ragcaliper import load_queue
from ragcaliper.review.desk import Desk
from ragcaliper.review.queue import Entry
from ragcaliper.settings.review import ReviewSettings
from tests.scripted import scripted_run

TEAM = ReviewSettings(reviewers={"Eve": "expert", "Ada": "arbiter"}, rates={"general": 30})


@pytest.fixture
def run():
    """Forty answers. Every fourth has a wrong number, and the first ten are about `rare`."""
    rows = [
        {
            "id": f"s{at}",
            "question": f"Question {at}?",
            "contexts": [f"Box {at} holds {at + 100} pens."],
            "answer": f"Box {at} holds {at + (100 if at % 4 else 500)} pens.",
            "topic": "rare" if at < 10 else "common",
        }
        for at in range(40)
    ]
    return scripted_run(rows, "groundedness", name="base")


@pytest.fixture
def desk():
    return lambda queue, name, **options: Desk(load_queue(queue.plan.name), name, TEAM, **options)


@pytest.fixture
def work(desk):
    """Label all that is handed out: truthfully, unless `say(view)` gives another verdict or an entry."""

    def label(queue, name, say=lambda view: None, **options):
        seat, seen = desk(queue, name, **options), []
        while view := seat.next():
            said = say(view) or ("faithful" if view["answer"] in view["contexts"] else "unfaithful")
            seat.submit(view["item"], said if isinstance(said, Entry) else Entry(verdict=said, seconds=60))
            seen.append(view)
        return seen

    return label
