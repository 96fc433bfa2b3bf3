"""The local judge and embedder: `[local]` in `ragcaliper.toml`."""

from ragcaliper.settings.section import Section


class LocalSettings(Section):
    pass
