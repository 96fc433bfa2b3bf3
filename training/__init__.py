"""The recipe for the local judge's adapter and calibration. docs/model-card.md gives the commands."""
