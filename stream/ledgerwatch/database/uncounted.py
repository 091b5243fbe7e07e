"""What a month's totals are known to lack."""

from sqlalchemy import Connection, select

from ledgerwatch.database.alerts import alert_in
from ledgerwatch.database.schema import alerts
from ledgerwatch.engine.aggregate.uncounted import UNCOUNTED
from ledgerwatch.engine.days import month_end
from ledgerwatch.engine.published import Alert


def in_month(connection: Connection, month: int, *, and_earlier: bool = False) -> list[Alert]:
    """The alerts about lines of this month that could not be counted, oldest first."""
    dated = alerts.c.last_day.between(0 if and_earlier else month, month_end(month))
    query = select(alerts.c.document).where(dated, alerts.c.check_name == UNCOUNTED)
    documents = connection.scalars(query.order_by(alerts.c.opened_at, alerts.c.alert))
    return [alert_in(document) for document in documents]
