"""Proof from real traffic: A/B experiments, staged rollouts, and the link to product results."""
