"""Who may reach the server, and who is calling."""

import getpass
import ipaddress
import socket
import time
from contextlib import nullcontext, suppress
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ragcaliper.errors import InputError, StoreError
from ragcaliper.language import tr
from ragcaliper.settings.server import ServerSettings
from ragcaliper.store.tokens import Caller, Tokens

TRUST_SECONDS = 2.0
"""How long an answer from the database is reused, and so how long a revoked token may still work."""


class Access:
    """A server on loopback is open until its project has a token. Once locked, it stays so."""

    def __init__(self, settings: ServerSettings, tokens: Tokens) -> None:
        self.tokens = tokens
        self.locked = bool(tokens.all())
        self._outward = not _is_loopback(settings.host)
        self._names = {_host_name(name) for name in settings.allowed_hosts} - {""}
        # A proxy may not pass `Host` on, so its pages are known by the name, and any port, that was given.
        self._proxies = self._names | set(map(_place, settings.allowed_hosts))
        if (self._outward or self._names) and not self.locked:
            command = "ragcaliper token create NAME --role admin"
            raise InputError(
                tr(
                    f"A server that other machines can reach needs access tokens. Make one: {command}",
                    f"允许其他机器访问的服务必须使用访问令牌，请先创建：{command}",
                )
            )
        if self._outward:
            self._names |= {socket.gethostname().lower(), settings.host.lower()}
        self._owner = Caller(_user_name(), ("admin",))
        self._known: dict[str, tuple[Caller, float]] = {}
        self._asked = time.monotonic()

    def check(self, request: Request) -> None:
        """Refuse a request that a page of another site could have made."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        name = _host_name(host)
        if not (_is_loopback(name) or name in self._names or (self._outward and _address(name))):
            words = tr(
                "This host name is not in the setting server.allowed_hosts.",
                "此主机名不在 server.allowed_hosts 设置中。",
            )
            raise HTTPException(400, words)
        if origin is None:
            site = request.headers.get("sec-fetch-site", "none")
            foreign = request.method not in ("GET", "HEAD") and site not in ("none", "same-origin")
        else:
            foreign = _place(origin) not in (host.lower(), *self._proxies)
        if foreign:
            words = tr("Requests from other sites are refused.", "不接受来自其他站点的请求。")
            raise HTTPException(403, words)

    async def caller(self, request: Request) -> Caller | None:
        """While the database is away, what it last said holds, so that live checks go on."""
        now = time.monotonic()
        if not self.locked and now - self._asked >= TRUST_SECONDS:
            self._asked = now
            with suppress(StoreError):
                if await run_in_threadpool(self.tokens.all):
                    self.locked = True
        if not self.locked:
            return self._owner
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        secret = token.strip() if scheme.lower() == "bearer" else request.cookies.get(cookie_name(request))
        if not secret:
            return None
        caller, asked = self._known.get(secret, (None, now))
        if caller and now - asked < TRUST_SECONDS:
            return caller
        with suppress(StoreError) if caller else nullcontext():
            caller = await run_in_threadpool(self.tokens.holder, secret)
        if caller:
            self._known[secret] = caller, now
        else:
            self._known.pop(secret, None)
        return caller

    def sign_out(self, secret: str) -> None:
        self.tokens.close_session(secret)
        self._known.pop(secret, None)


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and two servers on one machine should not sign each other out."""
    return f"ragcaliper_session_{request.url.port or ''}"


def _place(address: str) -> str:
    """The host and any port."""
    return address.split("://", 1)[-1].rstrip("/").lower()


def _host_name(address: str) -> str:
    with suppress(ValueError):
        return urlsplit("//" + _place(address)).hostname or ""
    return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(name)
    return None


def _is_loopback(name: str) -> bool:
    return address.is_loopback if (address := _address(name)) else name.lower() == "localhost"


def _user_name() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "local"
