"""The form of request that one model at one endpoint takes, learned from what it rejects."""

import re
from collections.abc import Mapping
from typing import Any

from ragcaliper.llm.faults import Fault
from ragcaliper.llm.request import Request
from ragcaliper.settings.llm import ChatSettings

_FORMATS = ("json_schema", "json_object", "text")
_ABOUT_FORMAT = r"response.?format|json.?(schema|object|mode)|structured output|grammar|guided"
_ABOUT_CAP = r"max.?(completion.?|new.?|output.?)?tokens|in the completion|output tokens"
_ABOUT_SYSTEM = r"system (role|message|prompt)|role.{0,40}system|roles must alternate|developer instruction"


class Dialect:
    def __init__(self, model: str, settings: ChatSettings, openai: bool) -> None:
        self.rejected: set[str] = set()
        self.needs_schema = False
        """A schema adds a quarter to the prompt, so it is sent only to a model that has erred without."""
        self._model = model
        self._settings = settings
        # Ollama and DeepSeek ignore the newer name without a word, so only OpenAI is offered it first.
        self._caps = ("max_completion_tokens", "max_tokens")[:: 1 if openai else -1]

    @property
    def optional(self) -> tuple[str, ...]:
        """All that can be rejected and done without."""
        return ("system", "temperature", *self._caps, *_FORMATS[:-1], *self._settings.extra_body)

    def body(self, request: Request[Any], cap: int, note: str = "") -> dict[str, Any]:
        text = f"{request.text}\n\n{note}" if note else request.text
        messages = [{"role": "system", "content": request.instructions}, {"role": "user", "content": text}]
        if "system" in self.rejected:
            messages = [{"role": "user", "content": f"{request.instructions}\n\n{text}"}]
        options: dict[str, Any] = {"temperature": self._settings.temperature}
        if name := next((name for name in self._caps if name not in self.rejected), None):
            options[name] = cap
        match self._format():
            case "json_schema":
                schema = {"name": request.purpose, "strict": True, "schema": request.schema}
                options["response_format"] = {"type": "json_schema", "json_schema": schema}
            case "json_object":
                options["response_format"] = {"type": "json_object"}
        options |= self._settings.extra_body
        kept = {name: value for name, value in options.items() if name not in self.rejected}
        return {"model": self._model, "messages": messages, **kept}

    def learn(self, fault: Fault, sent: Mapping[str, Any]) -> bool:
        """Drop whatever in `sent` the fault blames. False if it blames nothing that can be dropped."""
        wording = {name: rf"\b{re.escape(name)}\b" for name in ("temperature", *self._settings.extra_body)}
        wording |= dict.fromkeys(self._caps, _ABOUT_CAP) | {"response_format": _ABOUT_FORMAT}
        said = f"{fault.parameter} {fault.message}"
        blamed = {name for name in wording if name in sent and re.search(wording[name], said, re.IGNORECASE)}
        if "response_format" in blamed and "response_format" not in self._settings.extra_body:
            blamed ^= {"response_format", sent["response_format"]["type"]}
        if sent["messages"][0]["role"] == "system" and re.search(_ABOUT_SYSTEM, said, re.IGNORECASE):
            blamed.add("system")
        self.rejected |= blamed
        return bool(blamed)

    def _format(self) -> str:
        first = self._settings.response_format
        if first == "auto":
            first = "json_schema" if self.needs_schema else "json_object"
        return next(kind for kind in (first, *_FORMATS) if kind not in self.rejected)
