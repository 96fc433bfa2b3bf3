"""What a run must meet to pass: `[gate]` in `ragcaliper.toml`."""

from ragcaliper.settings.section import Section


class GateSettings(Section):
    pass
