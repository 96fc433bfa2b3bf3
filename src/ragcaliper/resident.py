"""One event loop that lives as long as the process, for connections that outlast a single call."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process, since threads do not survive a fork."""


async def on_resident_loop(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` from any loop on any thread. Cancelling the wait cancels the work."""
    if os.getpid() not in _loops:
        made = asyncio.new_event_loop()
        if _loops.setdefault(os.getpid(), made) is made:
            threading.Thread(target=made.run_forever, name="ragcaliper-loop", daemon=True).start()
        else:
            made.close()
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loops[os.getpid()]))
