"""The caller's own client or LangChain model, behind the pacing, retries and checks of any endpoint."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.llm.endpoint import Endpoint
from ragcaliper.llm.faults import Fault
from ragcaliper.settings.llm import ModelSettings
from ragcaliper.targets.secrets import explain, named
from ragcaliper.targets.workers import Workers

Body = Mapping[str, Any]
_MODEL_ATTRIBUTES = ("model_name", "model", "model_id", "deployment_name")


@dataclass(frozen=True)
class Borrowed:
    model: str | None
    place: str | None = None
    """An address, or for a LangChain object its class: only ever printed."""
    send: Callable[[str, Body], Any] | None = None
    """Posts a body to a path, plainly or awaitably. None where the settings' own endpoint serves."""
    key: str = field(default="", repr=False)

    @property
    def nameless(self) -> bool:
        """A LangChain object that names no model cannot be told from another of its class, nor cached."""
        return self.model is None and self.place is not None and "://" not in self.place

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a model's name, an OpenAI client, a LangChain object, or a ragas wrapper around one."""
        if given is None or isinstance(given, str):
            return cls(given)
        if hasattr(given, "with_options") and hasattr(given, "chat"):
            return cls._of_client(given)
        names = (getattr(given, attribute, None) for attribute in _MODEL_ATTRIBUTES)
        model = next((name for name in names if name and isinstance(name, str)), None)
        kind = type(given).__name__
        if inner := getattr(given, "langchain_llm", None) or getattr(given, "embeddings", None):
            return cls.of(inner)
        if hasattr(given, "embed_documents"):
            return cls(
                model, kind, lambda _, body: _embedded(given.embed_documents(body["input"])), _key(given)
            )
        if hasattr(given, "invoke"):
            return cls(model, kind, lambda _, body: _completed(given.invoke(body["messages"])), _key(given))
        if model and hasattr(given, "client"):
            return replace(cls.of(given.client), model=model)
        raise InputError(
            tr(
                f"A {kind} is no model. Pass an OpenAI client, a LangChain model or a model's name.",
                f"{kind} 不能用作模型。请传入 OpenAI 客户端、LangChain 模型或模型名。",
            )
        )

    @classmethod
    def _of_client(cls, client: Any) -> Self:
        once = client.with_options(max_retries=0)
        place = explain(client.base_url).rstrip("/")
        return cls(None, place, lambda path, body: once.post(path, body=body, cast_to=str), client.api_key)


class BorrowedEndpoint(Endpoint):
    _sdk: Any = None

    def __init__(self, settings: ModelSettings, send: Callable[[str, Body], Any], key: str) -> None:
        super().__init__(settings)
        self.access = replace(self.access, variable="api_key", key=key)
        self._send = send
        self._workers = Workers()

    async def _post(self, path: str, body: Body) -> Any:
        import openai

        try:
            reply = await self._workers.run(lambda: self._send(path, body))
            return await reply if inspect.isawaitable(reply) else reply
        except (openai.APIConnectionError, openai.APIStatusError):
            raise
        except Exception as error:  # another provider's
            status, said = getattr(error, "status_code", None), explain(named(error))
            return Fault.read(status, said) if isinstance(status, int) else Fault("transient", said)

    async def close(self) -> None:
        """The client stays open, as it is the caller's."""
        self._workers.close()


def _completed(message: Any) -> dict[str, Any]:
    about, usage = getattr(message, "response_metadata", {}), getattr(message, "usage_metadata", None) or {}
    finish = about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason")
    return {
        "model": about.get("model_name"),
        "choices": [{"message": {"content": getattr(message, "content", message)}, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
        },
    }


def _embedded(vectors: Any) -> dict[str, Any]:
    return {"data": [{"embedding": vector} for vector in vectors]}


def _key(model: Any) -> str:
    """LangChain keeps it as a secret field. It is read only to be masked where a server echoes it."""
    secrets = (
        value.get_secret_value() for value in vars(model).values() if hasattr(value, "get_secret_value")
    )
    return next(secrets, "")
