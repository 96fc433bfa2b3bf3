import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

from ragcaliper.errors import JudgeUnavailableError
from ragcaliper.monitor.intake import QueueFullError, is_picked
from ragcaliper.monitor.privacy import mask_contacts
from ragcaliper.store.notes import Notes
from ragcaliper.store.queue import LEASE_SECONDS, Judged, Queue
from ragcaliper.store.tallies import DAY, Tallies
from tests.monitor.traffic import FERRY, OPENS, rag_spans, sample, step


def test_the_sample_rate_picks_by_hash_and_the_rest_is_only_counted(bench):
    live, ids = bench(sample_rate=0.05), [f"t{number}" for number in range(2_000)]
    receipt = live.take(*map(sample, ids))
    assert 70 < len(receipt.picked) < 130
    assert all(is_picked(each, 0.2) for each in receipt.picked)
    assert {line.id for line in live.traffic.lines()} == set(receipt.picked)
    assert live.summary().counts["received"] == 2_000


def test_many_senders_and_workers_score_each_trace_once(database, bench):
    def send_and_score(live):
        for first in range(0, 120, 20):
            live.take(*(sample(f"t{number}") for number in range(first, first + 20)))
        return live.calls

    everyone = [bench() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(len, pool.map(send_and_score, everyone))) == 120
    summary = everyone[0].summary()
    assert (summary.counts["picked"], summary.counts["scored"], summary.metrics["faithfulness"].scored) == (
        120,
    ) * 3


def test_a_lease_runs_out_and_its_late_result_is_discarded(database, bench):
    live = bench()
    live.intake.samples([sample("a")])
    queue = Queue(live.store)
    (leased,) = queue.lease("slow", 5)
    live.clock.ahead += LEASE_SECONDS - 1
    queue.renew("slow", [leased])
    live.drain(after=LEASE_SECONDS - 1)
    assert live.calls == []
    live.drain(after=2)
    queue.finish("slow", [(leased, Judged(time.time(), "", "stale", {}, {}, {}))])
    assert (live.summary().counts["scored"], live.traffic.find("a").values["faithfulness"]) == (1, 1)


def test_a_trace_that_kills_workers_is_given_up_and_its_neighbour_is_not(bench):
    live = bench()
    live.intake.samples([sample("poison")])
    for attempt in range(6):
        Queue(live.store).lease(str(attempt), 1)
        live.clock.ahead += LEASE_SECONDS + 1
    live.take(sample("sound"))
    assert {line.id: line.state for line in live.traffic.lines()} == {"poison": "failed", "sound": "scored"}


def test_a_failed_judgment_is_recorded_but_a_dead_judge_leaves_the_trace_waiting(database, bench):
    live = bench()
    live.take(sample("broken", "BREAK."), sample("huge", contexts=["x" * 600_000]))
    assert live.summary().metrics["faithfulness"].failed == 2
    live.intake.samples([sample("later", "DEAD.")])
    for _ in range(8):
        with pytest.raises(JudgeUnavailableError):
            live.drain()
    assert (live.traffic.waiting(), live.traffic.find("later")) == (1, None)


def test_a_full_queue_refuses_and_keeps_nothing(bench):
    live = bench(queue_limit=2)
    live.intake.samples([sample("a"), sample("b")])
    with pytest.raises(QueueFullError):
        live.intake.samples([sample("c")])
    assert "queue" in live.check()
    live.drain()
    assert [live.summary().counts[name] for name in ("received", "scored", "throttled")] == [2, 2, 1]


def test_beyond_the_daily_budget_traces_wait_for_tomorrow_and_new_ones_are_only_counted(database, bench):
    live = bench(daily_traces=3)
    live.clock.ahead = DAY - time.time() % DAY
    live.take(*(sample(f"t{number}") for number in range(5)))
    assert (len(live.calls), live.traffic.waiting(), live.check()) == (3, 2, {"budget"})
    assert bench(daily_traces=3).intake.samples([sample("new")]).picked == []
    live.drain(after=DAY)
    assert (len(live.calls), live.traffic.waiting(), live.check()) == (5, 0, {"silence"})


def test_users_are_hashed_and_text_is_redacted_before_anything_is_written(bench):
    live = bench(redact="ragcaliper.monitor.privacy:mask_contacts")
    contacts = "ann@example.com 13812345678"
    live.send(step("CHAIN", 1, {"output.value": contacts, "metadata": '{"userId": "ann-private"}'}))
    said = {"comment": contacts, "rating": 2}
    live.intake.samples([sample("a", question=contacts, user="ann-private", note=contacts, feedback=said)])
    live.drain(after=7)
    on_disk = b"".join(path.read_bytes() for path in Path(".ragcaliper").iterdir())
    assert not any(secret.encode() in on_disk for secret in ("ann-private", *contacts.split()))
    assert live.traffic.find("a").question == "[email] [phone]"
    assert {line.user for line in live.traffic.lines()} == {bench().intake.privacy.user("ann-private")}
    assert bench(project="other").intake.privacy.user("ann-private") != live.traffic.find("a").user


def test_a_hook_that_fails_rejects_the_trace(bench):
    Path("hook.py").write_text("def redact(text):\n    raise KeyError(text)\n")
    receipt = bench(redact="hook.py:redact").take(sample("a"))
    assert (receipt.picked, receipt.rejected) == ([], {0: "monitor.redact gave KeyError, not text."})


def test_the_ready_hook_leaves_ordinary_numbers():
    text = "2024-05-06 订单 12345，价格 1,299.00"
    assert mask_contacts(f"{text}，证件11010519491231002X，+44 20 7946 0958") == f"{text}，证件[id]，[phone]"


def test_any_text_survives_the_database(database, bench):
    live, odd = bench(), "a\0b\ud800%_😀"
    live.take(
        sample(
            odd,
            odd,
            session=odd,
            segment=odd,
            user=odd,
            tags={odd: odd, "answer": "x"},
            feedback={"comment": odd.replace("\ud800", "\0")},
        )
    )
    (line,) = live.traffic.lines()
    assert {line.id, line.answer, line.session, line.segment, line.feedback[0]["comment"]} == {
        "a\ufffdb\ufffd%_😀"
    }
    assert live.traffic.run().samples["source.answer"].to_list() == ["x"]


def test_feedback_may_come_first_and_may_change(database, bench):
    live = bench()
    live.intake.feedback(
        [{"trace_id": "a", "thumbs": "up", "user": "ann"}, {"trace_id": "a", "rating": 3, "user": "bo"}]
    )
    live.take(sample("a"))
    changes = [{"thumbs": "down"}, {"comment": "Wrong", "values": {"resolved": 0}}, {"rating": 9}]
    receipt = live.intake.feedback([{"trace_id": "a", "user": "ann"} | each for each in changes])
    assert list(receipt.rejected) == [2]
    assert (live.traffic.find("a").satisfaction, live.summary().metrics["satisfaction"].mean) == (0.25, 0.25)
    assert {(each["thumbs"], each["comment"]) for each in live.traffic.find("a").feedback} == {
        ("down", "Wrong"),
        (None, None),
    }


def test_a_list_of_feedback_takes_a_few_statements(database, bench):
    live, ids = bench(sample_rate=0.5), [f"t{number}" for number in range(200)]
    bench().intake.samples([sample(each) for each in ids])  # so half are known, though not picked
    live.intake.feedback([{"trace_id": each, "thumbs": "down"} for each in ids[:50]])
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        receipt = live.intake.feedback([{"trace_id": each, "thumbs": "up"} for each in ids])
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert receipt.picked == ids
    assert len(statements) < 8
    tallies = Tallies(live.store)
    assert tallies.totals(["satisfaction"], DAY)["satisfaction"][:2] == (200, 200)
    assert tallies.totals(["satisfaction"])["satisfaction"][:2] == (200, 150)  # for all time, the first word


def test_retention_deletes_the_text_and_keeps_the_sums(database, bench):
    live = bench()
    live.take(sample("old", FERRY, time=time.time() - 7_200, feedback="down"))
    live.sample_of(*rag_spans())
    live.clock.ahead += 3 * 3_600
    Queue(live.store).expire(time.time() - 4 * 3_600)
    assert [line.answer for line in live.traffic.lines()] == [OPENS]
    with live.store.database.transaction() as connection:
        left = [
            connection.exec_driver_sql(f"SELECT count(*) FROM {t}").scalar()
            for t in ("trace_bodies", "spans", "feedback")
        ]
    assert (left, live.summary().counts["scored"]) == ([1, 0, 0], 2)
    assert live.sample_of(*rag_spans()[::-1]).answer == OPENS
    assert len(live.calls) == 2


def test_one_process_takes_each_turn(database, bench):
    live = bench()
    with ThreadPoolExecutor(6) as pool:
        for _ in range(2):
            assert sum(pool.map(lambda _: Notes(live.store, "job").take_turn("x", 60), range(6))) == 1
            live.clock.ahead += 61


def test_a_hook_that_fails_on_a_comment_rejects_that_sample_alone(bench):
    Path("fussy.py").write_text("def redact(text):\n    return None if text == 'Odd' else text\n")
    live = bench(redact="fussy.py:redact")
    receipt = live.take(sample("a", feedback={"comment": "Odd"}), sample("b", feedback="down"))
    assert (receipt.ids, list(receipt.rejected)) == (["b"], [0])
    assert [(line.id, line.satisfaction) for line in live.traffic.lines()] == [("b", 0)]


def test_feedback_lasts_as_long_as_a_trace_whose_clock_is_not_believed(bench):
    live = bench()
    live.take(sample("a", time="2001-01-01T00:00:00", feedback="down"))
    Queue(live.store).expire(time.time() - 30 * DAY)
    assert live.traffic.find("a").satisfaction == 0
