"""The judge and the embedder that call an OpenAI-compatible endpoint."""
