import base64
import hashlib
import hmac
import json
import socketserver
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from ragcaliper.language import speaking
from ragcaliper.monitor import quality
from ragcaliper.monitor.delivery import deliver, try_channels
from ragcaliper.monitor.detectors import strongest_fall
from ragcaliper.monitor.quality import EVIDENCE
from ragcaliper.settings import load_settings
from ragcaliper.store.traffic import Filter
from tests.monitor.traffic import FERRY, OPENS, sample


def answers(live, count, every_bad, **more):
    live.take(*(sample(None, OPENS if (at + 1) % every_bad else FERRY, **more) for at in range(count)))
    return live.check()


def test_a_fall_stays_open_until_the_old_level_is_back(bench):
    live = bench(alerts={"min": {}})
    assert answers(live, 200, 50) == set()
    assert answers(live, 60, 3) == answers(live, 120, 3) == {"fall:faithfulness:"}
    assert answers(live, 200, 50) == answers(live, 10, 50) == set()
    (alert,) = live.alerts.recent()
    assert alert.message.startswith("faithfulness has gone from 0.98 to 0.6")
    with speaking("zh"):
        assert "从 0.98 变为" in alert.message


def test_a_floor_needs_evidence_and_is_held_for_each_segment(bench):
    live = bench(alerts={"fall": 0})
    assert answers(live, 30, 3, segment="web") == set()
    assert answers(live, 100, 99, segment="web") == set()
    assert answers(live, 40, 2, segment="app") == {"floor:faithfulness:app"}
    assert answers(live, 40, 99, segment="app") == set()


def test_a_segments_alert_recovers_when_it_is_the_only_segment_left(bench, monkeypatch):
    monkeypatch.setattr(quality, "_LOOKED_AT", 100)
    live = bench(alerts={"fall": 0})
    answers(live, 60, 99, segment="web")
    assert answers(live, 40, 2, segment="app") == {"floor:faithfulness:app"}
    assert answers(live, 100, 99, segment="app") == set()


def test_a_streak_flags_its_traces_once(database, bench):
    live = bench(alerts={"streak": 3, "fall": 0})
    live.take(*(sample(str(at), OPENS if mark == "." else FERRY) for at, mark in enumerate(".xx.xxx.")))
    assert live.check() == {"streak"}
    live.traffic.flag(["4"], False)
    assert answers(live, 60, 99) == set()
    assert [line.id for line in live.traffic.lines(Filter(flagged=True))] == ["5", "6"]


def test_the_monitor_reports_its_own_silence_and_failures(bench):
    live = bench()
    live.check()
    live.clock.ahead += 4_000
    assert live.check() == set()
    live.take(*[sample(None, "BREAK.")] * 3)
    assert live.check() == {"failures"}
    live.intake.samples([sample()])
    live.clock.ahead += 4_000
    assert live.check() == {"failures", "silence", "stalled"}
    assert answers(live, 50, 99) == set()


def test_the_detector_sees_a_fall_of_ten_points_and_not_steady_scores():
    random = np.random.default_rng(0)

    def evidence(level):
        scores = np.concatenate([random.binomial(4, 0.9, 3_000), random.binomial(4, level, 200)]) / 4
        return strongest_fall(scores, 0.1).evidence

    assert max(evidence(0.9) for _ in range(100)) < EVIDENCE < min(evidence(0.8) for _ in range(100))


@pytest.fixture
def hook():
    """A webhook on loopback that keeps each request, and gives `replies` in turn, the last for ever."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((parse_qs(urlsplit(self.path).query), body))
            status, text = server.replies.pop(0) if server.replies[1:] else server.replies[0]
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], [(200, "")]
        server.url = f"http://127.0.0.1:{server.server_port}/hook/path-secret?access_token=query-secret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def tried(**channel):
    return try_channels(load_settings(monitor={"channels": {"ops": channel}}))["ops"]


def test_an_alert_and_its_recovery_go_once_and_in_order_whatever_fails(database, bench, hook):
    live = bench(channels={"ops": {"kind": "wecom", "url": hook.url}})
    hook.replies = [(200, '{"errcode": 45009, "errmsg": "slow down"}'), (200, '{"errcode": 0}')]
    for _ in range(2):
        live.alerts.open("x", "floor", lambda: "<@all> " + "低" * 1_000)
    live.alerts.close("x")
    deliver(live.settings, live.store)
    deliver(live.settings, live.store)
    assert [each.attempts for each in live.alerts.recent()[0].deliveries] == [1, 0]
    assert "45009" in live.alerts.recent()[0].deliveries[0].error
    for _ in range(4):
        live.clock.ahead += 100
        deliver(live.settings, live.store)
    texts = [body["text"]["content"] for _, body in hook.requests]
    assert [text.split()[2] for text in texts] == ["Alert:", "Alert:", "Recovered"]
    assert all(len(text.encode()) <= 2_048 and "<" not in text for text in texts)
    assert [(each.due, each.error) for each in live.alerts.recent()[0].deliveries] == [(None, None)] * 2


@pytest.mark.parametrize(
    ("kind", "success", "failure"),
    [
        ("webhook", "", '{"ok": false}'),
        ("slack", "ok", "<html>Sign in</html>"),
        ("feishu", '{"code": 0}', '{"code": 19021}'),
        ("dingtalk", '{"errcode": 0}', '{"errcode": 310000}'),
        ("wecom", '{"errcode": 0}', "{}"),
    ],
)
def test_a_failure_behind_http_200_is_a_failure(hook, kind, success, failure):
    hook.replies = [(200, success), (200, failure), (404, "no /hook/path-secret with query-secret")]
    errors = [tried(kind=kind, url=hook.url) for _ in range(3)]
    assert errors == [None, f"HTTP 200: {failure}", "HTTP 404: no /hook/*** with ***"]


def test_feishu_and_dingtalk_sign_in_opposite_ways(hook):
    def sign(key, message):
        return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()

    for kind in ("feishu", "dingtalk"):
        tried(kind=kind, url=hook.url, secret="SEC1")
    (_, feishu), (query, _) = hook.requests
    assert (len(feishu["timestamp"]), feishu["sign"]) == (10, sign(f"{feishu['timestamp']}\nSEC1", ""))
    (stamp,) = query["timestamp"]
    assert (len(stamp), query["sign"], query["access_token"]) == (
        13,
        [sign("SEC1", f"{stamp}\nSEC1")],
        ["query-secret"],
    )


def test_mail_is_sent_and_a_refused_address_is_a_failure():
    letters = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.lower().startswith(b"data"):
                    self.wfile.write(b"354 go on\r\n")
                    letters.append(b"".join(iter(self.rfile.readline, b".\r\n")))
                code = b"221" if line.lower().startswith(b"quit") else b"550" if b"gone@" in line else b"250"
                self.wfile.write(code + b" so\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server, speaking("zh"):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"smtp://127.0.0.1:{server.server_address[1]}"
        errors = [
            tried(kind="email", url=url, to=["ann@example.com", *more]) for more in ([], ["gone@example.com"])
        ]
        server.shutdown()
    assert errors[0] is None
    assert "550" in errors[1]
    assert "告警测试" in message_from_bytes(letters[0], policy=policy.default)["Subject"]
