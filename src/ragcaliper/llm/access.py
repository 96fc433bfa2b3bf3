"""Where requests go, and which key may go with them."""

import ipaddress
import os
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.settings.llm import ModelSettings, checked_url

OPENAI = "https://api.openai.com/v1"
_OPENAI_KEY, _OWN_KEY = "OPENAI_API_KEY", "RAGCALIPER_API_KEY"


@dataclass(frozen=True, slots=True)
class Access:
    url: str
    variable: str
    """The variable that the key came from, or should come from."""
    key: str = field(repr=False)
    openai: bool
    """Whether the `OPENAI_*` variables are meant for this address."""

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        url = base_url(settings)
        if url is None:
            raise InputError(
                tr(
                    "No endpoint is named. Pass --base-url, or set OPENAI_API_KEY to use OpenAI.",
                    "未指定模型服务地址。请传入 --base-url；若使用 OpenAI，请设置 OPENAI_API_KEY。",
                )
            )
        openai = _origin(url) in (_origin(OPENAI), _origin(_environment_url() or OPENAI))
        if settings.key_variable:
            variables = [settings.key_variable]
        elif openai:
            variables = [_OPENAI_KEY, _OWN_KEY]
        else:
            variables = [_OWN_KEY, _OPENAI_KEY] if is_loopback(url) else [_OWN_KEY]
        variable = next(filter(os.environ.get, variables), variables[0])
        key = os.environ.get(variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                tr(
                    f"{variable} holds characters that no key has. Copy the key again.",
                    f"{variable} 含有密钥中不应出现的字符，请重新复制密钥。",
                )
            )
        return cls(url, variable, key, openai)


def base_url(settings: ModelSettings) -> str | None:
    return settings.base_url or _environment_url() or (OPENAI if os.environ.get(_OPENAI_KEY) else None)


def model_name(settings: ModelSettings) -> str:
    if name := settings.model or os.environ.get("OPENAI_MODEL"):
        return name
    raise InputError(
        tr(
            "No model is named. Pass --model, or set model under [llm] in ragcaliper.toml.",
            "未指定模型。请传入 --model，或在 ragcaliper.toml 的 [llm] 中设置 model。",
        )
    )


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _environment_url() -> str | None:
    url = os.environ.get("OPENAI_BASE_URL")
    try:
        return checked_url(url) if url else None
    except ValueError as error:
        raise InputError(f"OPENAI_BASE_URL: {error}") from None


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
