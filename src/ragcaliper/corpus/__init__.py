"""A corpus of passages: reading it, searching it, and finding evidence in it."""
