"""The application under test: `[target]` in `ragcaliper.toml`."""

from typing import Any, Literal

from pydantic import Field, SecretStr

from ragcaliper.settings.section import Section

PresetName = Literal["plain", "openai", "dify", "ragflow", "fastgpt"]


class TargetSettings(Section):
    """What may hold a credential is left out of every dump and repr."""

    app: str | None = Field(default=None, exclude=True, repr=False)
    """`MODULE:FUNCTION`, `file.py:function` or a URL."""
    concurrency: int = Field(default=4, ge=1, le=1000)
    timeout: float = Field(default=60, gt=0)
    """Seconds for one attempt, a whole stream included."""
    retries: int = Field(default=2, ge=0, le=10)
    other_answers: int = Field(default=0, ge=0, le=10)
    """Further answers to sample for each question, for `self_consistency`; 3 to 5 is usual."""

    input_key: str | None = None
    """The key under which a LangChain runnable takes the question, where its schema does not say."""

    preset: PresetName | None = None
    """The kind of HTTP service; None goes by the URL's path."""
    method: Literal["POST", "GET"] = "POST"
    api_key: SecretStr | None = Field(default=None, exclude=True, repr=False)
    """Sent as a bearer token. Here and in `headers`, `${NAME}` stands for an environment variable."""
    headers: dict[str, SecretStr] = Field(default={}, exclude=True, repr=False)
    request: dict[str, Any] = Field(default={}, exclude=True, repr=False)
    """The JSON body, with `{{question}}` in it; with a preset, what to add to the preset's body."""
    response: dict[str, str] = Field(default={})
    """Sample field -> its JMESPath in the reply."""
