"""A regression suite of an application's instructions, permissions and honesty, by harmless markers."""
