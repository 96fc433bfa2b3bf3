"""A client for OpenAI-compatible endpoints that turns a request into a checked, cached JSON reply."""
