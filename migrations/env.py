"""Alembic's entry point. alertsieve runs it itself, inside its own transaction, when it opens a database."""

from alembic import context

from alertsieve_db.schema.revisions import VERSION_TABLE
from alertsieve_db.schema.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    # Drafts then alter tables in the way that SQLite needs.
    render_as_batch=True,
)
context.run_migrations()
