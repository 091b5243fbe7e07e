"""Which checks ran for each entity."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "coverage",
        sa.Column("entity", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, nullable=False),
    )
