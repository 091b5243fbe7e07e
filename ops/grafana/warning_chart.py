"""Warnings within the day, and the day so far of one of them, from PostgreSQL."""

from typing import Any

from grafana_foundation_sdk.builders import dashboard, table, timeseries
from grafana_foundation_sdk.models import dashboard as parts

from ops.grafana.account_chart import DATABASE, asking
from ops.grafana.panels import begin, legend

_LATEST = "FROM warnings\nORDER BY closed_at IS NOT NULL, opened_at DESC\nLIMIT 50"
_WHAT = "coalesce((document::json ->> 'entity') || ': ', '') || summary"
MENU = f"SELECT warning AS __value, {_WHAT} AS __text\n{_LATEST}"
WARNINGS = f"""SELECT opened_at::timestamptz AS "Opened", {_WHAT} AS "What",
  coalesce(outcome, 'open') AS "State"
{_LATEST}"""
POINTS = """SELECT to_timestamp(instant / 1000) AS "time", actual AS "The day so far", expected AS "Usual"
FROM warning_points
WHERE warning = ${warning:sqlstring}
ORDER BY instant"""


def warning_menu() -> dashboard.QueryVariable:
    menu = dashboard.QueryVariable("warning").label("Warning").datasource(DATABASE).query(MENU)
    return menu.refresh(parts.VariableRefresh.ON_TIME_RANGE_CHANGED).allow_custom_value(False)


def warning_panels() -> list[Any]:
    meaning = "The feed, a source or a busy account has stopped, slumped or surged. Open ones come first."
    listed = begin(table.Panel(), "Warnings within the day", meaning, span=12, height=8)
    meaning = "Running sums on the day of the warning in the menu above, if that was in the last two days."
    chart = begin(timeseries.Panel(), "The day so far", meaning, span=12, height=8)
    return [
        asking(listed, WARNINGS, "table").no_value("None"),
        asking(chart, POINTS, "time_series").time_from("2d").unit("locale").min(0).legend(legend()),
    ]
