"""The LLM judge and its endpoint: `[llm]` in `ragcaliper.toml`."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ragcaliper.language import tr
from ragcaliper.settings.section import Section

Share = Annotated[float, Field(ge=0, le=1)]
Address = Annotated[str, AfterValidator(lambda url: url and checked_url(url))]


class ModelSettings(Section):
    """One model at one endpoint. Keys are never settings: they are read from the environment."""

    model: str | None = None
    base_url: Address | None = None
    key_variable: Annotated[str, Field(pattern=r"^RAGCALIPER_\w+$")] | None = None
    """Holds this endpoint's key. The prefix keeps a shared file from naming other secrets."""
    concurrency: Annotated[int, Field(gt=0, le=1000)] = 16
    requests_per_minute: PositiveInt | None = None
    tokens_per_minute: PositiveInt | None = None
    timeout: PositiveFloat = 120
    retries: Annotated[int, Field(ge=0, le=20)] = 3
    input_price: NonNegativeFloat | None = None
    """For a million tokens, in any currency."""
    output_price: NonNegativeFloat | None = None


class ChatSettings(ModelSettings):
    temperature: Annotated[float, Field(ge=0, le=2)] = 0
    max_tokens: PositiveInt = 4096
    """The first cap on a reply, reasoning included. It doubles when a reply is cut short."""
    context_window: PositiveInt | None = None
    response_format: Literal["auto", "json_schema", "json_object", "text"] = "auto"
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)


class Example(Section):
    """A claim as the user would have it judged."""

    passage: str
    claim: str
    reason: str = ""
    verdict: Literal["supported", "contradicted", "unsupported"]


class LlmSettings(ChatSettings):
    budget: PositiveFloat | None = None
    """In the currency of the prices."""
    token_budget: PositiveInt | None = None

    prompts: Path | None = None
    """A folder whose files replace the built-in prompts of the same name."""
    rules: str = ""
    examples: tuple[Example, ...] = ()

    embeddings: ModelSettings | None = None
    jury: tuple[ChatSettings, ...] = ()
    """Further models that vote beside `model`."""
    unsure: tuple[Share, Share] = (0.2, 0.8)
    """The local judge's probabilities that the cascade passes on to the LLM."""
    generator: str | None = None
    """The model that wrote the answers."""

    def jurors(self) -> list[ChatSettings]:
        """`model` and the jury. A juror at the same endpoint inherits whatever it does not set."""
        shared = {name: getattr(self, name) for name in ChatSettings.model_fields}
        return [self] + [
            juror if juror.base_url else ChatSettings(**shared | juror.model_dump(exclude_unset=True))
            for juror in self.jury
        ]

    def embedding_model(self) -> ModelSettings | None:
        """The embedding model if one is named, by default at the judge's endpoint."""
        if self.embeddings is None or self.embeddings.base_url:
            return self.embeddings
        key_variable = self.embeddings.key_variable or self.key_variable
        return self.embeddings.model_copy(update={"base_url": self.base_url, "key_variable": key_variable})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(not other.model for other in (*self.jury, self.embeddings) if other):
            raise ValueError(
                tr("each juror and the embeddings need a model", "jury 和 embeddings 都须写明 model")
            )
        if self.budget and self.token_budget:
            raise ValueError(
                tr("set budget or token_budget, not both", "budget 和 token_budget 只能设置一个")
            )
        if self.budget and any(None in (one.input_price, one.output_price) for one in self.jurors()):
            raise ValueError(
                tr(
                    "a budget needs input_price and output_price; without prices, set token_budget",
                    "设置 budget 时须同时给出 input_price 和 output_price；没有单价可改用 token_budget",
                )
            )
        if self.unsure[0] > self.unsure[1]:
            raise ValueError(tr("unsure is [low, high]", "unsure 应写成 [下限, 上限]"))
        return self


def checked_url(url: str) -> str:
    """The base of an endpoint's paths. It is printed in messages, so it may hold no secret."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        example = "http://localhost:8000/v1"
        raise ValueError(tr(f"the address must look like {example}", f"地址应形如 {example}"))
    if parts.username or parts.password or parts.query:
        raise ValueError(
            tr(
                "the address may hold no password or query; put the key in RAGCALIPER_API_KEY",
                "地址中不能带密码或查询参数；请把密钥放在 RAGCALIPER_API_KEY 中",
            )
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
