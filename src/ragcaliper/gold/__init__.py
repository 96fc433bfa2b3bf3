"""Gold sets: making cases, keeping them in a plain file, and checking that they stay true."""
