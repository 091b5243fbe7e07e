"""What a database holds, in a form that does not depend on how its writes were cut. For comparing two."""

from sqlalchemy import select

from ledgerwatch.database import lines, schema, series
from ledgerwatch.engine import money

_INCIDENTAL = {"sequence", "context"}


def contents(database):
    """Sorted rows, by table. Lines are without the offset and instant at which they came."""
    with database.reading() as connection:
        names = series.every(connection)
        contexts = dict(connection.execute(select(schema.contexts)).all())

        def rows(table):
            for row in connection.execute(select(table)).mappings():
                kept = {name: value for name, value in row.items() if name not in _INCIDENTAL}
                if "series" in row:
                    kept["series"] = names[row["series"] - 1]
                if "context" in row:
                    kept["context"] = contexts.get(row["context"])
                yield kept

        tables = ("totals", "earlier_totals", "months", "events", "alerts", "alert_accounts", "incidents")
        found = {name: list(rows(schema.metadata.tables[name])) for name in tables}
        found["months"] = [row for row in found["months"] if any(list(row.values())[2:])]
        found["lines"] = list(_lines(lines.of_days(connection, 0, 2**31 - 1)))
    return {name: sorted(own, key=repr) for name, own in found.items()}


def _lines(found):
    details = {name: found.details[name].to_pylist() for name in sorted(found.details)}
    amounts = money.to_ints(found.rows["amount"])
    for at, (number, day, identifier) in enumerate(found.rows[["series", "day", "id"]].tolist()):
        described = {name: texts[at] for name, texts in details.items() if texts[at]}
        yield found.names[number], day, amounts[at], identifier, described
