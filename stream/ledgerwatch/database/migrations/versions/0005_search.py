"""Lines can be searched, and an alert can be corrected. Stored lines are indexed at the next close."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("alerts", sa.Column("corrected", sa.Integer))
    key = ("day", "batch", "first_series")
    op.create_table(
        "block_terms",
        *(sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in key),
        sa.Column("bits", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "party_names",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("folded", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
