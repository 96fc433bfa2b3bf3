"""Making runs, comparing them and gating on them."""
