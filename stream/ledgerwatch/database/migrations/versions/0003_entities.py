"""An entity is part of a series, and of an alert."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    sqlite = op.get_bind().dialect.name == "sqlite"
    if sqlite:  # It changes a constraint by copying the table, which no view may name meanwhile.
        op.execute("DROP VIEW account_days")
    op.add_column("alerts", _entity())
    with op.batch_alter_table("series") as series:
        series.add_column(_entity())
        series.drop_constraint("series_by_account")
        series.create_unique_constraint("series_by_account", ["account", "currency", "entity"])
    money = "{0}_high * 1e6 + {0}_low / 1e6" if sqlite else "{0}_high * 1000000.0 + {0}_low * 0.000001"
    debits, credits = money.format("debits"), money.format("credits")
    # Replacing it keeps what has been granted on it, and the views that users have built on it.
    op.execute(
        f"CREATE {'' if sqlite else 'OR REPLACE '}VIEW account_days AS "
        f"SELECT account, currency, date, ({debits}) - ({credits}) AS amount, {debits} AS debits, "
        f"{credits} AS credits, count, lower, expected, upper, flagged, fallback, revision, "
        "series.id AS series, entity FROM days CROSS JOIN series CROSS JOIN totals "
        "WHERE totals.day = days.day AND totals.series = series.id"
    )


def _entity() -> sa.Column[str]:
    return sa.Column("entity", sa.Text, nullable=False, server_default="")
