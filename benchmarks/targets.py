"""What asking an application costs beyond the application's own time: `python -m benchmarks.targets`."""

import asyncio
import time

from ragcaliper.runs.scoring import for_each
from ragcaliper.samples.sample import Sample
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets import open_target

REPLY = b'{"answer": "At 7.", "contexts": [{"id": "hours", "text": "The depot opens at 7."}]}'
RESPONSE = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (
    len(REPLY),
    REPLY,
)


def function(question: str) -> dict[str, object]:
    return {"answer": "At 7.", "contexts": [{"id": "hours", "text": "The depot opens at 7."}]}


async def async_function(question: str) -> dict[str, object]:
    return function(question)


class Endpoint(asyncio.Protocol):
    """Answers at once, so that the time measured is the client's."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        if data.endswith(b"}"):
            self._transport.write(RESPONSE)


async def milliseconds_each(spec: object, count: int, concurrency: int) -> float:
    target = open_target(spec, TargetSettings(concurrency=concurrency))

    async def ask(number: int) -> None:
        if (await target.ask(Sample(question=str(number)))).answer != "At 7.":
            raise RuntimeError("a question went unanswered")

    await ask(0)
    started = time.perf_counter()
    await for_each(range(count), ask, concurrency)
    elapsed = time.perf_counter() - started
    await target.close()
    return elapsed / count * 1000


async def main() -> None:
    async with await asyncio.get_running_loop().create_server(Endpoint, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        for name, spec in {"async function": async_function, "function": function, "HTTP": url}.items():
            for count, concurrency in ((500, 4), (5_000, 4), (5_000, 64)):
                each = await milliseconds_each(spec, count, concurrency)
                print(f"{name:15} {count:6,} questions, {concurrency:2} at once: {each:.2f} ms each")


if __name__ == "__main__":
    asyncio.run(main())
