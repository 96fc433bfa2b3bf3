"""A regression suite for an application's instructions, permissions and honesty, built on harmless markers."""
