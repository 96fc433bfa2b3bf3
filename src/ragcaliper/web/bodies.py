"""A request's body: unpacked, and refused as soon as it passes the limit."""

import zlib

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive

from ragcaliper.language import tr

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_MOST_MEMBERS = 1_000


def unpacking(request: Request, limit: int) -> Receive:
    """A `receive` that gives the plain body. Nothing is read until a route asks for it."""
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "", "gzip", "x-gzip", "deflate"):
        raise HTTPException(415, tr("Send the body plain, or with gzip.", "请求体只能不压缩或使用 gzip。"))
    declared = request.headers.get("content-length", "")
    if declared.isdecimal():
        _check(int(declared), limit)
    given = False

    async def receive() -> Message:
        nonlocal given
        if given:
            return await request.receive()
        given, body = True, bytearray()
        async for chunk in request.stream():
            body += chunk
            _check(len(body), limit)
        plain = bytes(body) if encoding in ("identity", "") else _unpack(bytes(body), limit)
        return {"type": "http.request", "body": plain, "more_body": False}

    return receive


def _unpack(packed: bytes, limit: int) -> bytes:
    plain = bytearray()
    for _ in range(_MOST_MEMBERS):
        unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            plain += unpacker.decompress(packed, limit + 1 - len(plain))
        except zlib.error:
            break
        _check(len(plain), limit)
        if not unpacker.eof:
            break
        if not (packed := unpacker.unused_data):
            return bytes(plain)
    words = tr("The compressed body is damaged or cut short.", "压缩的请求体已损坏或不完整。")
    raise HTTPException(400, words)


def _check(size: int, limit: int) -> None:
    if size > limit:
        most = f"{limit / 2**20:g} MB (server.max_body_mb)"
        raise HTTPException(413, tr(f"The body is over {most}.", f"请求体超过了 {most}。"))
