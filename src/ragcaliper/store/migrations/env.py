"""Alembic's entry point. The store hands over a connection that already holds the write lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
