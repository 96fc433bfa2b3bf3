"""The dashboard and the HTTP API. Its modules parse, call and show. They need the `server` extra."""
