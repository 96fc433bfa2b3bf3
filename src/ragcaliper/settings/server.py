"""The server: `[server]` in `ragcaliper.toml`."""

from pathlib import Path

from pydantic import Field, PositiveFloat

from ragcaliper.settings.section import Section


class ServerSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    """Any address but loopback needs access tokens."""
    port: int = Field(default=8765, ge=0, le=65535)
    allowed_hosts: tuple[str, ...] = ()
    """Further names by which the server is reached, as behind a proxy. These too need access tokens."""
    max_body_mb: PositiveFloat = 16
    """The largest request, both as it is sent and once it is unpacked."""
    gold_file: Path | None = None
    """Where the dashboard adds gold cases."""
