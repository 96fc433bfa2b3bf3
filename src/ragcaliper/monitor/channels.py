"""Sending one message to a webhook, a chat or a mailbox."""

import base64
import hmac
import smtplib
import ssl
import time
from collections.abc import Mapping
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from html import escape
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx2

from ragcaliper.errors import RagcaliperError
from ragcaliper.llm.access import is_loopback
from ragcaliper.settings.monitor import Channel
from ragcaliper.targets.secrets import explain

TIMEOUT = 10
_MOST_BYTES = 2_000  # WeCom's limit, the lowest
_RESULT_KEYS = {"feishu": ("code", "StatusCode"), "dingtalk": ("errcode",), "wecom": ("errcode",)}


class DeliveryError(RagcaliperError):
    """Its message holds neither the channel's address nor its secret."""


def send(channel: Channel, text: str, facts: Mapping[str, Any]) -> None:
    """Only a plain webhook gets `facts`."""
    url, secret = channel.url.get_secret_value(), channel.secret.get_secret_value() if channel.secret else ""
    try:
        if channel.kind == "email":
            _mail(channel, url, secret, text)
        else:
            _post(channel.kind, url, secret, text, facts)
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        parts = urlsplit(url)
        keys = httpx2.QueryParams(parts.query).values()
        hidden = [secret, parts.password or "", *parts.path.split("/"), *keys]
        raise DeliveryError(explain(str(error) or type(error).__name__, hidden)) from None


def _post(kind: str, url: str, secret: str, text: str, facts: Mapping[str, Any]) -> None:
    # In a chat, angle brackets mention people, and a segment's name comes from outside.
    inert = text.replace("<", "＜").replace(">", "＞").encode()[:_MOST_BYTES].decode(errors="ignore")
    bodies: dict[str, dict[str, Any]] = {
        "webhook": {"text": text, **facts},
        "slack": {"text": escape(text, quote=False), "mrkdwn": False},
        "feishu": {"msg_type": "text", "content": {"text": inert}},
    }
    body, address = bodies.get(kind, {"msgtype": "text", "text": {"content": inert}}), httpx2.URL(url)
    headers = {"Authorization": f"Bearer {secret}"} if secret and kind == "webhook" else {}
    if secret and kind == "feishu":
        now = str(int(time.time()))
        body |= {"timestamp": now, "sign": _signature(f"{now}\n{secret}", "")}
    elif secret and kind == "dingtalk":
        now = str(int(time.time() * 1000))
        sign = _signature(secret, f"{now}\n{secret}")
        address = address.copy_merge_params({"timestamp": now, "sign": sign})
    reply = httpx2.post(address, json=body, headers=headers, timeout=TIMEOUT, trust_env=not is_loopback(url))
    if not reply.is_success or not _accepted(kind, reply):
        raise ValueError(f"HTTP {reply.status_code}: {reply.text[:200]}")


def _accepted(kind: str, reply: httpx2.Response) -> bool:
    """The chats report a failure in the body of an HTTP 200, so only their word for success counts."""
    if kind == "slack":
        return reply.text.strip() == "ok"
    try:
        body = reply.json()
    except ValueError:
        body = None
    said = body if isinstance(body, dict) else {}
    if kind == "webhook":
        return said.get("ok") is not False and not said.get("errcode") and said.get("code", 0) in (0, 200)
    return next((said[key] for key in _RESULT_KEYS[kind] if key in said), None) == 0


def _signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def _mail(channel: Channel, url: str, secret: str, text: str) -> None:
    parts, message, context = urlsplit(url), EmailMessage(), ssl.create_default_context()
    host, user = parts.hostname or "", unquote(parts.username or "")
    message["Subject"] = " ".join(text.split())[:150]
    message["From"] = channel.sender or (user if "@" in user else channel.to[0])
    message["To"], message["Date"] = ", ".join(channel.to), formatdate()
    message["Message-ID"] = make_msgid(domain="ragcaliper")
    message.set_content(text, cte="base64")
    options: dict[str, Any] = {"timeout": TIMEOUT, "local_hostname": "localhost"}
    secure = parts.scheme == "smtps"
    with (
        smtplib.SMTP_SSL(host, parts.port or 465, context=context, **options)
        if secure
        else smtplib.SMTP(host, parts.port or 587, **options)
    ) as server:
        server.ehlo()
        if not secure and not is_loopback(url) and (user or server.has_extn("starttls")):
            server.starttls(context=context)  # it fails rather than send a password in the clear
        if user:
            server.login(user, secret or unquote(parts.password or ""))
        if refused := server.send_message(message):
            raise ValueError(str(refused))
