"""Metrics: short pure functions of samples and of what judges found in them."""
