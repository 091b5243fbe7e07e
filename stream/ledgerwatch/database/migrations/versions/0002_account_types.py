"""An account has a type and a role."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in "type", "role":
        op.add_column("accounts", sa.Column(name, sa.Text()))
