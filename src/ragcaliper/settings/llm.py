"""The LLM judge and its endpoint: `[llm]` in `ragcaliper.toml`."""

from ragcaliper.settings.section import Section


class LlmSettings(Section):
    pass
