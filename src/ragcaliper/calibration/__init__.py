"""Whether the judge can be trusted, and its scores corrected by people's labels."""
