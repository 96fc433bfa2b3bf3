"""Applications behind an HTTP endpoint."""
