"""Any account's days against its band, from PostgreSQL."""

from types import SimpleNamespace
from typing import Any

from grafana_foundation_sdk.builders import dashboard, timeseries
from grafana_foundation_sdk.cog.runtime import UnknownDataquery
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as parts

from ops.grafana.panels import begin, legend

PLUGIN = "grafana-postgresql-datasource"
DATABASE = kinds.DataSourceRef(PLUGIN, "${database}")
LISTED = 1000

# The menu's values are ids, so no account's name is ever put into a query.
ACCOUNTS = f"""SELECT id AS __value,
  coalesce(nullif(entity, '') || ': ', '') || account
  || coalesce(' (' || nullif(currency, '') || ')', '') AS __text
FROM series
WHERE strpos(lower(entity || ': ' || account), lower(${{find:sqlstring}})) > 0
ORDER BY length(account) <> length(${{find:sqlstring}}), account, entity, currency
LIMIT {LISTED}"""

# At noon in UTC, it is the same date in nearly every zone.
DAYS = """SELECT date + time '12:00' AS "time",
  amount::float8 AS "Actual",
  CASE WHEN flagged <> 0 THEN amount::float8 END AS "Flagged",
  expected AS "Expected",
  lower AS "Normal from",
  upper AS "Normal to"
FROM account_days
WHERE series = nullif(${account:sqlstring}, '')::integer AND $__timeFilter(date)
ORDER BY date"""

_EDGE = {"custom.lineWidth": 0, "custom.showPoints": "never"}
_STYLES: dict[str, tuple[str, dict[str, Any]]] = {
    "Actual": ("blue", {"custom.drawStyle": "bars", "custom.fillOpacity": 60}),
    "Flagged": ("red", {"custom.drawStyle": "points", "custom.pointSize": 9}),
    "Expected": ("text", {"custom.showPoints": "never"}),
    "Normal from": ("gray", _EDGE),
    "Normal to": ("gray", _EDGE | {"custom.fillBelowTo": "Normal from", "custom.fillOpacity": 25}),
}


def variables() -> list[Any]:
    menu = dashboard.QueryVariable("account").label("Account").datasource(DATABASE).query(ACCOUNTS)
    return [
        dashboard.DatasourceVariable("database").label("Database").type(PLUGIN),
        dashboard.TextBoxVariable("find").label("Find an account").default_value(""),
        menu.refresh(parts.VariableRefresh.ON_DASHBOARD_LOAD).allow_custom_value(False),
    ]


def asking(panel: Any, sql: str, shape: str) -> Any:
    """The SDK has no builder for SQL."""
    query = {"refId": "A", "datasource": DATABASE, "editorMode": "code", "rawQuery": True}
    target = UnknownDataquery(query | {"format": shape, "rawSql": sql})
    return panel.datasource(DATABASE).with_target(SimpleNamespace(build=lambda: target))


def account_chart() -> timeseries.Panel:
    meaning = f"The menu above lists up to {LISTED:,} accounts. Type part of a name beside it to find others."
    panel = begin(timeseries.Panel(), "Days of ${account:text}", meaning, span=24, height=10)
    asking(panel, DAYS, "time_series")
    for name, (colour, style) in _STYLES.items():
        settings = style | {"color": {"mode": "fixed", "fixedColor": colour}}
        panel.override_by_name(name, [parts.DynamicConfigValue(*setting) for setting in settings.items()])
    return panel.unit("locale").legend(legend())
