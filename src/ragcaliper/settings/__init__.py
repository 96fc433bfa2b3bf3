"""Settings. An argument beats a `RAGCALIPER_*` variable, which beats `ragcaliper.toml`."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from ragcaliper.errors import InputError
from ragcaliper.files import read_text
from ragcaliper.language import tr
from ragcaliper.settings.conversations import ConversationSettings
from ragcaliper.settings.diagnosis import DiagnosisSettings
from ragcaliper.settings.experiments import ExperimentSettings
from ragcaliper.settings.gate import GateSettings
from ragcaliper.settings.gold import GoldSettings, Tier
from ragcaliper.settings.guard import GuardSettings
from ragcaliper.settings.llm import LlmSettings
from ragcaliper.settings.local import LocalSettings
from ragcaliper.settings.monitor import MonitorSettings
from ragcaliper.settings.redteam import RedteamSettings
from ragcaliper.settings.retrieval import RetrievalSettings
from ragcaliper.settings.review import ReviewSettings
from ragcaliper.settings.rubric import Rubric
from ragcaliper.settings.server import ServerSettings
from ragcaliper.settings.target import TargetSettings

FILE = Path("ragcaliper.toml")

JudgeName = Literal["local", "llm", "cascade"]


def split_names(names: Any) -> Any:
    """Names typed as one text, with commas of either width between them."""
    if not isinstance(names, str):
        return names
    return [name.strip() for name in names.replace("，", ",").split(",") if name.strip()]


Names = Annotated[list[str], NoDecode, BeforeValidator(split_names)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RAGCALIPER_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    project: str = "default"
    """Runs are listed and named within a project."""
    db: SecretStr | None = None
    """A SQLAlchemy URL; by default, SQLite under `.ragcaliper/`."""
    judge: JudgeName = "local"
    cluster: str | None = None
    """A Dask scheduler's address, or "local", where the local models then run."""
    metrics: Names = []
    """Empty means every metric that the data allows."""
    by: Names = []
    tier: Tier | None = None
    """Evaluate only this tier of a gold set."""
    columns: dict[str, str] = {}
    """The column that holds a field, where its name is not a known one."""
    labels: dict[str, str | bool | int | float] = {}
    """The application's own settings, such as its corpus or prompt version, kept with each run."""
    rubrics: dict[str, Rubric] = {}
    """The user's own metrics, in plain words."""
    local: LocalSettings = Field(default_factory=LocalSettings)
    llm: LlmSettings = Field(default_factory=LlmSettings)
    target: TargetSettings = Field(default_factory=TargetSettings)
    retrieval: RetrievalSettings = Field(default_factory=RetrievalSettings)
    diagnosis: DiagnosisSettings = Field(default_factory=DiagnosisSettings)
    conversations: ConversationSettings = Field(default_factory=ConversationSettings)
    redteam: RedteamSettings = Field(default_factory=RedteamSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    guard: GuardSettings = Field(default_factory=GuardSettings)
    gold: GoldSettings = Field(default_factory=GoldSettings)
    review: ReviewSettings = Field(default_factory=ReviewSettings)
    monitor: MonitorSettings = Field(default_factory=MonitorSettings)
    experiments: ExperimentSettings = Field(default_factory=ExperimentSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The stock TOML source takes only plain UTF-8, which Notepad and PowerShell may not write.
        written = tomllib.loads(read_text(FILE)) if FILE.is_file() else {}
        return init_settings, env_settings, InitSettingsSource(settings_cls, written)


def load_settings(**overrides: Any) -> Settings:
    """The settings in force. A table is given as a dict, and None means "not given" at any depth."""
    try:
        return Settings(**_given(overrides))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            tr(f"{FILE} is not valid TOML: {error}", f"{FILE} 不是有效的 TOML 文件：{error}")
        ) from None
    except SettingsError as error:
        raise InputError(tr(f"Bad RAGCALIPER_ variable: {error}", f"环境变量有误：{error}")) from None
    except ValidationError as error:
        # The values are left out, since one may be a key.
        faults = "\n".join(f"  {'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise InputError(
            tr(
                f"Bad setting in an option, a RAGCALIPER_ variable or {FILE}:\n{faults}",
                f"选项、RAGCALIPER_ 环境变量或 {FILE} 中的设置有误：\n{faults}",
            )
        ) from None


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _given(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if value is not None
    }
