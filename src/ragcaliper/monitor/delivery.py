"""Telling each channel of each alert: once when it opens and once when it recovers, in that order."""

import logging
import time
from dataclasses import replace
from typing import Any

from ragcaliper.language import tr
from ragcaliper.monitor import channels
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alert, Alerts, Delivery

_RETRY_SECONDS = (30, 60, 120, 300, 660, 1_800, 3_600)
_MOST_AT_ONCE = 2  # for each channel: DingTalk blocks a robot that sends over 20 a minute

_log = logging.getLogger(__name__)


def deliver(settings: Settings, store: Store) -> None:
    alerts, names = Alerts(store), list(settings.monitor.channels)
    room = dict.fromkeys(names, _MOST_AT_ONCE)
    for alert in alerts.owed(names) if names else ():  # another process may have channels
        behind = set()
        for each in alert.deliveries:
            if each.due is None or each.channel in behind:
                continue
            behind.add(each.channel)
            if each.due <= time.time() and room.get(each.channel):
                room[each.channel] -= 1
                _attempt(settings, alerts, alert, each)


def try_channels(settings: Settings) -> dict[str, str | None]:
    """Send a test message to each channel. The result is each one's error, or None."""
    text = tr("This is a test of the alerts.", "这是一条告警测试消息。")
    return {name: _send(settings, name, text, {"status": "test"}) for name in settings.monitor.channels}


def _attempt(settings: Settings, alerts: Alerts, alert: Alert, delivery: Delivery) -> None:
    attempts = delivery.attempts + 1
    retry = time.time() + _RETRY_SECONDS[delivery.attempts] if attempts <= len(_RETRY_SECONDS) else None
    if not alerts.note(delivery, attempts, retry, tr("no reply yet", "尚未得到响应")):
        return
    heading = tr("Alert: ", "告警：") if delivery.event == "firing" else tr("Recovered from: ", "已恢复：")
    facts = {"status": delivery.event, "alert": alert.number, "kind": alert.kind, "facts": alert.facts}
    facts["opened"] = alert.opened.isoformat()
    error = _send(settings, delivery.channel, heading + alert.message, facts)
    alerts.note(replace(delivery, attempts=attempts), attempts, retry if error else None, error)
    if error:
        _log.warning(tr("Cannot alert %s: %s", "无法向 %s 发送告警：%s"), delivery.channel, error)


def _send(settings: Settings, name: str, text: str, facts: dict[str, Any]) -> str | None:
    project, channel = settings.project, settings.monitor.channels[name]
    try:
        channels.send(channel, f"[ragcaliper: {project}] {text}", facts | {"project": project})
    except channels.DeliveryError as error:
        return str(error)
    return None
