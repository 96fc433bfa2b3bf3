"""Listening on a port."""

import os
import socket
from typing import Any

import uvicorn

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report.terminal import note
from ragcaliper.settings import Settings, load_settings
from ragcaliper.store import Store
from ragcaliper.web.app import create_app

_GRACE_SECONDS = 3


class Server(uvicorn.Server):
    """It holds its port from the moment it is made, so `url` is known before `start`."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self.app = create_app(settings, store)
        host, port = settings.server.host, settings.server.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
            raise InputError(
                tr(
                    f"Cannot listen on {host}:{port}: {cause}. --host and --port name another place.",
                    f"无法监听 {host}:{port}：{cause}。可用 --host 和 --port 指定其他地址。",
                )
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}"
        quiet: dict[str, Any] = {"log_level": "warning", "access_log": False, "server_header": False}
        super().__init__(
            uvicorn.Config(self.app, ws="none", timeout_graceful_shutdown=_GRACE_SECONDS, **quiet)
        )

    def start(self) -> None:
        """Serve until a signal comes or `should_exit` is set."""
        with self._socket:
            self.run([self._socket])


def serve(**settings: Any) -> None:
    """Serve the dashboard and the API until interrupted: `serve(server={"port": 9000})`."""
    serve_with(load_settings(**settings))


def serve_with(settings: Settings) -> None:
    with Store(settings) as store:
        server = Server(settings, store)
        note(tr(f"Serving at {server.url} (Ctrl-C stops)", f"服务地址：{server.url} （按 Ctrl-C 停止）"), "")
        try:
            server.start()
        except KeyboardInterrupt:
            note(tr("Stopped.", "已停止。"))
