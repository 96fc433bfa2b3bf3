"""Traces to send, and a monitor with the scripted judge that is stepped by hand."""

import json
from datetime import UTC, datetime, timedelta

from ragcaliper.blocking import wait_for
from ragcaliper.judges.panel import Panel
from ragcaliper.monitor import otlp
from ragcaliper.monitor.rules import check_rules
from ragcaliper.monitor.service import Monitor
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.rollups import Rollups
from ragcaliper.store.traffic import Traffic
from tests.scripted import LetterEmbedder, ScriptedJudge

OPENS, FERRY = "The depot opens at 7.", "The ferry is green."


def sample(trace_id=None, answer=OPENS, **more):
    return {"id": trace_id, "question": "When does it open?", "answer": answer, "contexts": [OPENS]} | more


def span(number, attributes, *, parent=1, trace=1, start=10, end=20, **more):
    """In OTLP's JSON. Span 1 is the root."""
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    ids = {"traceId": f"{trace:032X}", "spanId": f"{number:016x}"}
    ids |= {"parentSpanId": f"{parent:016x}"} if number != 1 else {}
    return (
        ids
        | {"name": "step", "startTimeUnixNano": str(start), "endTimeUnixNano": end, "attributes": pairs}
        | more
    )


def step(kind, number, attributes, **more):
    return span(number, {"openinference.span.kind": kind} | attributes, **more)


def documents(*texts, under="retrieval.documents"):
    fields = {"id": lambda text: text[:9], "content": str}
    return {
        f"{under}.{at}.document.{key}": of(text)
        for at, text in enumerate(texts)
        for key, of in fields.items()
    }


def rag_spans(trace=1, answer=OPENS):
    return [
        step("CHAIN", 1, {"input.value": "When?", "output.value": answer}, trace=trace, start=0, end=30),
        step("RETRIEVER", 2, {"input.value": "opening"} | documents(OPENS), trace=trace),
    ]


def export(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


class Bench:
    def __init__(self, settings, store, clock, ruler="scripted"):
        self.settings, self.store, self.clock, self.calls = settings, store, clock, []

        def open_panel(_settings, cache):
            judge = ScriptedJudge(cache, self.calls)
            judge.ruler, judge.width = {"judge": ruler}, 25
            return Panel(judge, LetterEmbedder(cache))

        self.monitor = Monitor(settings, store, open_panel)
        self.intake, self.traffic, self.alerts = self.monitor.intake, Traffic(store), Alerts(store)

    def send(self, *spans):
        return self.intake.spans(otlp.decode(json.dumps(export(spans)).encode(), otlp.JSON))

    def take(self, *samples):
        receipt = self.intake.samples(samples)
        self.drain()
        return receipt

    def drain(self, after=0):
        async def steps():
            while await self.monitor.worker.step():
                pass

        self.clock.ahead += after
        self.intake.flush()
        wait_for(steps())

    def sample_of(self, *spans):
        self.send(*spans)
        self.drain(after=61)
        return self.traffic.find(spans[0]["traceId"].lower()).case.sample

    def summary(self, **options):
        return Rollups(self.store).summary(datetime.now(UTC) - timedelta(hours=9), **options)

    def check(self):
        """The keys of the alerts that are open after one look."""
        check_rules(self.settings, self.store)
        return {alert.key for alert in self.alerts.active()}
