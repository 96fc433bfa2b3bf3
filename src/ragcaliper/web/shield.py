"""What every request passes before a route sees it. Whatever is not listed as public needs a caller."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ragcaliper.errors import StoreError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.web.access import Access
from ragcaliper.web.bodies import unpacking
from ragcaliper.web.problems import explain

PUBLIC = ("/healthz", "/signin")
LANGUAGE_COOKIE = "ragcaliper_lang"

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


class Shield:
    def __init__(self, app: ASGIApp, access: Access, body_limit: int) -> None:
        self._app, self._access, self._body_limit = app, access, body_limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        chosen = _language(request.query_params.get("lang", ""))
        headers = list(_HEADERS)
        if chosen:
            cookie = f"{LANGUAGE_COOKIE}={chosen}; Path=/; Max-Age=31536000; SameSite=Lax"
            headers.append((b"set-cookie", cookie.encode()))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *headers]
            await send(message)

        usual = request.cookies.get(LANGUAGE_COOKIE) or request.headers.get("accept-language", "")
        with speaking(chosen or _language(usual)):
            try:
                await self._admit(request)
                app, receive = self._app, unpacking(request, self._body_limit)
            except (HTTPException, StoreError) as error:
                app = explain(request, error)
            return await app(scope, receive, send_with_headers)

    async def _admit(self, request: Request) -> None:
        path = request.scope["path"]
        if path != "/healthz":  # probes come by many names, and it tells nothing
            self._access.check(request)
        if "\0" in path or b"%00" in request.scope["query_string"]:  # PostgreSQL takes no such text
            raise HTTPException(400, tr("The address has a null character.", "地址中含有空字符。"))
        request.state.caller = await self._access.caller(request)
        if request.state.caller is None and path not in PUBLIC and not path.startswith("/static/"):
            words = tr(
                "Send a valid token as `Authorization: Bearer TOKEN`.",
                "请通过 `Authorization: Bearer TOKEN` 提供有效的令牌。",
            )
            raise HTTPException(401, words, {"WWW-Authenticate": "Bearer"})


def _language(wishes: str) -> Language | None:
    """The first of ours in a list such as `de,zh-CN;q=0.9`."""
    ours: dict[str, Language] = {"en": "en", "zh": "zh"}
    return next(filter(None, (ours.get(wish.strip()[:2].lower()) for wish in wishes.split(","))), None)
