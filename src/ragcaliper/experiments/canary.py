"""A staged rollout: its decisions are stored first, and then announced."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.experiments import wording
from ragcaliper.experiments.events import Events, Names, Unit
from ragcaliper.experiments.reading import read_events
from ragcaliper.experiments.registry import Decision, Experiment, Registry, moment
from ragcaliper.experiments.stages import decide
from ragcaliper.experiments.traffic import traffic_of
from ragcaliper.language import tr
from ragcaliper.monitor.channels import DeliveryError, send
from ragcaliper.monitor.delivery import deliver
from ragcaliper.settings import Settings, load_settings, split_names
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alerts

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    rollout: Experiment
    log: list[Decision]
    """The newest first."""

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        log = [each.model_dump(mode="json") for each in self.log]
        return self.rollout.to_dict() | {"decision": log[0], "log": log}


class Canary:
    """One rollout in an open store."""

    def __init__(self, name: str, store: Store, settings: Settings) -> None:
        self._name, self._store, self._settings = name, store, settings
        self._registry, self._alert = Registry(store), f"canary/{name}"

    def status(self, limit: int | None = None) -> Status:
        return Status(self._registry.get(self._name, rollout=True), self._registry.log(self._name, limit))

    def start(self, unit: Unit, now: datetime, metrics: Names = (), lower: Names = ()) -> Status:
        rules = self._settings.experiments.canary
        rules = rules.model_copy(update={"metrics": tuple(split_names(metrics)) or rules.metrics})
        new = Experiment(name=self._name, unit=unit, share=rules.stages[0].share, since=now, canary=rules)
        self._registry.start(new.model_copy(update={"lower": tuple(split_names(lower)), "announced": False}))
        Alerts(self._store).close(self._alert)
        return self.announce()

    def check(self, events: Events | None, now: datetime) -> Status:
        """Without `events`, on the traffic. It moves at most one stage."""
        rollout = self.status(1).rollout
        if rollout.canary and rollout.state == "running":
            seen = (events or traffic_of(self._store, rollout)).declared(self._settings.experiments)
            decision = decide(rollout, rollout.canary, seen, now)
            decision.file = events.source if events else None
            self._carry_out(rollout, decision)
        return self.announce()

    def roll_back(self, now: datetime) -> Status:
        if (rollout := self.status(1).rollout).state != "rolled_back":
            self._carry_out(rollout, Decision(at=now, action="rollback", share=0))
        return self.announce()

    def _carry_out(self, rollout: Experiment, decision: Decision) -> None:
        changes: dict[str, dict[str, Any]] = {
            "hold": {"announced": rollout.announced},
            "advance": {"share": decision.share, "stage": rollout.stage + 1, "since": decision.at},
            "release": {"state": "released", "until": decision.at},
            "rollback": {"state": "rolled_back", "until": rollout.until or decision.at},
        }
        self._registry.change(rollout, decision, **{"announced": False} | changes[decision.action])
        if decision.reason == "fell":
            Alerts(self._store).open(self._alert, "canary", lambda: wording.news(rollout, decision))

    def announce(self) -> Status:
        """Tell the webhook of the present share, if it has yet to hear. A failure waits for the next call."""
        status, webhook = self.status(1), self._settings.experiments.webhook
        if not webhook or status.rollout.announced:
            return status
        facts = status.to_dict() | {"project": self._store.project}
        del facts["log"]
        try:
            send(webhook, wording.news(status.rollout, status.log[0]), facts)
        except DeliveryError as error:
            words = tr("The webhook failed, and will be tried again: %s", "Webhook 发送失败，稍后重试：%s")
            _log.warning(words, error)
            return status
        return Status(self._registry.change(status.rollout, None, announced=True), status.log)


def start_canary(
    name: str,
    *,
    unit: Unit = "user",
    metrics: Names = (),
    lower: Names = (),
    at: datetime | None = None,
    **settings: Any,
) -> Status:
    """Begin the first stage of `[experiments.canary]`, now or `at` another time."""
    with Store(loaded := load_settings(**settings)) as store:
        return Canary(name, store, loaded).start(unit, moment(at), metrics, lower)


def check_canary(
    name: str,
    events: object = None,
    *,
    at: datetime | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Status:
    """Hold, advance or roll back, on the evidence of `events` or else of the server's traffic."""
    with Store(loaded := load_settings(**settings)) as store:
        read = None if events is None else read_events(events, columns, encoding)
        status = Canary(name, store, loaded).check(read, moment(at))
        if status.rollout.state == "rolled_back" and loaded.monitor.channels:  # no server may be running
            deliver(loaded, store)
        return status


def roll_back_canary(name: str, **settings: Any) -> Status:
    """Give everyone the control, even after a release."""
    with Store(loaded := load_settings(**settings)) as store:
        return Canary(name, store, loaded).roll_back(moment())


def canary_status(name: str, **settings: Any) -> Status:
    """With its whole log."""
    with Store(loaded := load_settings(**settings)) as store:
        return Canary(name, store, loaded).status()


async def check_all(store: Store, settings: Settings) -> None:
    """The server's periodic job. A rollout that was last checked on a file is left to whoever does that."""

    def check(canary: Canary) -> None:
        try:
            if canary.status(1).log[0].file:
                canary.announce()
            else:
                canary.check(None, moment())
        except InputError as error:  # the others must still be checked
            _log.warning("%s", error)

    for each in await asyncio.to_thread(Registry(store).all):
        if each.canary:
            await asyncio.to_thread(check, Canary(each.name, store, settings))
