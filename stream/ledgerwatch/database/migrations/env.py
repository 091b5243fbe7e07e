"""Alembic runs this, inside the transaction that `migrate` has begun."""

from alembic import context

from ledgerwatch.database.migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
