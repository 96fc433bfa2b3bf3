"""Live traffic and its alerts: `[monitor]` in `ragcaliper.toml`."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, model_validator

from ragcaliper.language import tr
from ragcaliper.settings.section import Section

Share = Annotated[float, Field(ge=0, le=1)]
Watched = Literal["faithfulness", "groundedness", "answer_relevancy", "refusal_rate"]


class Channel(Section):
    kind: Literal["webhook", "slack", "feishu", "dingtalk", "wecom", "email"] = "webhook"
    url: SecretStr = Field(exclude=True)
    """For email, `smtp://user@host:587` or `smtps://user@host:465`."""
    secret: SecretStr | None = Field(default=None, exclude=True)
    """Feishu's or DingTalk's signing secret, a webhook's bearer token, or the mail password."""
    to: tuple[str, ...] = ()
    sender: str | None = None

    @model_validator(mode="after")
    def _usable(self) -> Self:
        schemes = ("smtp", "smtps") if self.kind == "email" else ("https", "http")
        parts = urlsplit(self.url.get_secret_value())
        if parts.scheme not in schemes or not parts.hostname:
            raise ValueError(tr(f"the url must start with {schemes[0]}://", f"url 应以 {schemes[0]}:// 开头"))
        if self.kind == "email" and not self.to:
            raise ValueError(tr("email needs a list of addresses in `to`", "邮件通道须在 to 中列出收件人"))
        return self


class AlertSettings(Section):
    min: dict[Watched, Share] = Field(default={"faithfulness": 0.7})
    max: dict[Watched, Share] = Field(default_factory=dict)
    fall: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """The size of fall to look for. 0 turns this alert off."""
    low: Share = 0.5
    """Faithfulness under this is a low score."""
    streak: PositiveInt | None = None
    """So many low scores in a row are an alert. By default, more than chance explains."""
    silence_minutes: NonNegativeFloat = 60
    """With no trace received, or none judged while some wait, for so long. 0 turns these alerts off."""
    failures: Share = 0.2
    """The share of recent traces that may fail."""


class MonitorSettings(Section):
    sample_rate: Share = 0.05
    metrics: tuple[str, ...] = ()
    """Beyond faithfulness, groundedness, relevancy and refusals."""
    segment_by: tuple[str, ...] = ("segment",)
    """The tags whose values make a trace's segment."""
    max_segments: Annotated[int, Field(ge=1, le=200)] = 20
    queue_limit: PositiveInt = 100_000
    daily_traces: PositiveInt | None = None
    retention_days: PositiveFloat = 30
    redact: str | None = None
    """`MODULE:FUNCTION`, from text to text."""
    hash_key: SecretStr | None = Field(default=None, exclude=True)
    """The key of users' hashes. By default a random one, kept in the database."""
    score: bool = True
    """Whether the server judges traces too, rather than leaving them to workers."""
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    channels: dict[str, Channel] = Field(default_factory=dict)
