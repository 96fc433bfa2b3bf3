"""Where runs are kept."""

from ragcaliper.store.runs import Store

__all__ = ["Store"]
