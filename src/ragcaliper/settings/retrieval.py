"""How rankings are scored: `[retrieval]` in `ragcaliper.toml`."""

from ragcaliper.settings.section import Section


class RetrievalSettings(Section):
    pass
