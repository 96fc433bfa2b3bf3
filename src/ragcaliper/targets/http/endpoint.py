"""An application behind a URL: sending a request, and decoding what comes back."""

import json
import os
import re
from collections.abc import Callable, Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2

from ragcaliper.errors import InputError, TargetError
from ragcaliper.language import tr
from ragcaliper.llm.access import is_loopback
from ragcaliper.llm.faults import asked_pause
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets.application import TransientError, Turn
from ragcaliper.targets.http.presets import choose_service
from ragcaliper.targets.http.service import Event, Fields
from ragcaliper.targets.http.template import ResponsePaths, as_text
from ragcaliper.targets.replies import check_error, reported
from ragcaliper.targets.secrets import explain, named, secret_values

_LARGEST_REPLY = 32 * 2**20
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[ -~]*", re.ASCII)


class HttpApplication:
    def __init__(self, address: str, settings: TargetSettings) -> None:
        self._url = url = _parse(address)
        self._method = settings.method
        self._service = choose_service(settings.preset, url.path, settings.request)
        self._paths = ResponsePaths(settings.response)
        headers = _headers(settings)
        self.description = str(url.copy_with(userinfo=b"", query=None, fragment=None))
        in_body = secret_values(settings.request)
        # Of "Bearer abc", an error may quote "abc" alone.
        in_headers = [value.split(" ")[-1] for value in headers.values()]
        self.secrets = [*in_headers, *in_body, url.password, *url.params.values()]
        self._client = _client(self.description, headers, settings.concurrency)

    async def call(self, turn: Turn) -> Mapping[str, Any]:
        return await self._service.converse(turn, self._send)

    async def close(self) -> None:
        await self._client.aclose()

    async def _send(self, body: Fields) -> Fields:
        response = await self._fetch(body)
        _check_status(response)
        if not response.content:
            raise TransientError(tr("The reply was empty.", "响应为空。"))
        kind = response.headers.get("content-type", "").lower()
        try:
            if "event-stream" in kind or "ndjson" in kind:
                events = _events(response, kind)
                return self._read(lambda: self._service.read_stream(events), [event.data for event in events])
            if "html" in kind and response.text.lstrip().startswith("<"):
                raise ValueError("a web page")
            reply = json.loads(response.text.lstrip("\ufeff")) if "json" in kind else _decode(response.text)
            return self._read(lambda: self._service.read(reply), [reply])
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise TargetError(
                tr(
                    f"The reply is not of the kind expected; check the URL and `preset`: {response.text}",
                    f"响应的格式与预期不符，请检查 URL 和 preset。响应内容：{response.text}",
                )
            ) from error

    def _read(self, usual: Callable[[], Fields], documents: list[Any]) -> Fields:
        """Paths add to the service's usual reading. One to the answer replaces all of it but the check for
        errors, and one to the error replaces that too."""
        found = self._paths.read(documents)
        if "answer" not in found:
            return usual() | found
        if "error" in found and not self._service.state:
            return found
        fields = usual()
        check_error(fields)
        return {name: fields.get(name) for name in self._service.state} | found

    async def _fetch(self, body: Fields) -> httpx2.Response:
        url, payload = self._url, None
        if self._method == "GET":
            url = url.copy_merge_params({name: as_text(value) for name, value in body.items()})
        else:
            payload = body
        content = bytearray()
        try:
            async with self._client.stream(self._method, url, json=payload) as live:
                async for piece in live.aiter_bytes():
                    content += piece
                    if len(content) > _LARGEST_REPLY:
                        raise TargetError(tr("The reply is over 32 MB.", "响应超过了 32 MB。"))
        except httpx2.TransportError as error:
            cause = named(error)
            raise TransientError(
                tr(f"No reply from {self.description}. {cause}", f"{self.description} 没有响应。{cause}")
            ) from error
        headers = [(name, value) for name, value in live.headers.raw if name.lower() != b"content-encoding"]
        return httpx2.Response(
            live.status_code, headers=headers, content=bytes(content), request=live.request
        )


def _client(address: str, headers: Mapping[str, str], concurrency: int) -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            headers=headers,
            timeout=None,  # the target's deadline covers a whole reply; this one would restart with each byte
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=concurrency),
            # A cookie would carry one question's session into the next.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            trust_env=not is_loopback(address),  # a proxy cannot reach this machine's loopback
        )
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        cause = explain(error)
        raise InputError(
            tr(
                f"The environment's proxy or certificate settings cannot be used: {cause}",
                f"环境变量中的代理或证书设置不可用：{cause}",
            )
        ) from error


def _parse(address: str) -> httpx2.URL:
    try:
        url = httpx2.URL(address.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        shown = explain(address)
        raise InputError(tr(f"{shown} is not a valid http(s) URL.", f"{shown} 不是有效的 http(s) 地址。"))
    if "{{" in address:
        raise InputError(
            tr(
                'A URL takes no placeholders. Set method = "GET", and put them in [target.request].',
                'URL 中不能使用占位符。请设置 method = "GET"，并把参数写在 [target.request] 中。',
            )
        )
    return url


def _headers(settings: TargetSettings) -> dict[str, str]:
    headers = {name.lower(): _expand(value.get_secret_value()) for name, value in settings.headers.items()}
    if settings.api_key is not None:
        key = _expand(settings.api_key.get_secret_value()).removeprefix("Bearer ")
        headers.setdefault("authorization", f"Bearer {key}")
    for name, value in headers.items():
        if not _HEADER.fullmatch(f"{name}:{value}"):
            raise InputError(
                tr(
                    f"The target's header {name!r} holds a line break or a character that is not ASCII.",
                    f"目标的请求头 {name!r} 含有换行或非 ASCII 字符。",
                )
            )
    return headers


def _expand(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1], "").strip()):
            raise InputError(
                tr(
                    f"[target] needs the environment variable {match[1]}, which is not set.",
                    f"[target] 需要环境变量 {match[1]}，但它尚未设置。",
                )
            )
        return found

    return _VARIABLE.sub(value, text).strip()


def _check_status(response: httpx2.Response) -> None:
    status = response.status_code
    if response.is_success:
        return
    message = f"HTTP {status}: {_advice(response)} {as_text(_decode(response.text))}"
    if status in (408, 409, 429) or (status >= 500 and status != 501):
        raise TransientError(message, asked_pause(response.headers))
    raise TargetError(message)


def _advice(response: httpx2.Response) -> str:
    if location := response.headers.get("location"):
        # Following it could take the headers to a host that the user never named.
        return tr(
            f"Redirects are not followed; the reply points to {location}",
            f"不会跟随重定向；响应指向 {location}",
        )
    if response.status_code in (401, 403):
        return tr(
            "Check `api_key` and `headers` under [target].", "请检查 [target] 中的 api_key 和 headers。"
        )
    if response.status_code in (400, 404, 405, 422):
        return tr("Check the URL and [target.request].", "请检查 URL 和 [target.request]。")
    return ""


def _events(response: httpx2.Response, kind: str) -> list[Event]:
    if "ndjson" in kind:
        return [Event("message", json.loads(line)) for line in response.content.splitlines() if line.strip()]
    # The blank line completes a last event that the server left open.
    complete = httpx2.Response(
        200, headers={"content-type": kind}, content=response.content + b"\n\n", request=response.request
    )
    source = httpx2.EventSource(complete, max_event_size=None)
    events = [Event(event.event, _decode(event.data)) for event in source if event.data]
    for event in events:
        if event.name == "error":
            raise reported(event.data)
    return events


def _decode(text: str) -> Any:
    """A JSON object, list of objects or string, or else the text itself: 42 and [1] are answers."""
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[{", "[]", '"')) else text
    except (ValueError, RecursionError):
        return text
