"""The application under test: `[target]` in `ragcaliper.toml`."""

from ragcaliper.settings.section import Section


class TargetSettings(Section):
    pass
