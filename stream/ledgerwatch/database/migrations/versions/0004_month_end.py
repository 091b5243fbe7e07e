"""Trial balances, a budget and rates, and a copy of what each sign-off signed."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

REFUSAL = "the trail is only ever added to"


def upgrade() -> None:
    for name, when in ("trial_balances", "day"), ("budget", "month"):
        op.create_table(
            name,
            sa.Column(when, sa.Integer, primary_key=True, autoincrement=False),
            *(sa.Column(key, sa.Text, primary_key=True) for key in ("entity", "account", "currency")),
            *(sa.Column(limb, sa.BigInteger, nullable=False) for limb in ("high", "low")),
            sqlite_with_rowid=False,
        )
    op.create_table(
        "rates",
        sa.Column("currency", sa.Text, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("rate", sa.Text, nullable=False),
    )
    op.create_table(
        "signed",
        sa.Column("sequence", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        refuse = f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
        op.execute(f"CREATE TRIGGER signed_is_not_updated BEFORE UPDATE ON signed {refuse}")
        op.execute(f"CREATE TRIGGER signed_is_not_deleted BEFORE DELETE ON signed {refuse}")
        op.execute(
            "CREATE TRIGGER signed_grows_at_its_end BEFORE INSERT ON signed "
            f"WHEN NEW.sequence <= (SELECT max(sequence) FROM signed) {refuse}"
        )
    else:
        guard = "EXECUTE FUNCTION guard_trail()"
        op.execute(
            f"CREATE TRIGGER signed_is_not_changed BEFORE UPDATE OR DELETE OR TRUNCATE ON signed {guard}"
        )
