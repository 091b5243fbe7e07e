"""The few kinds of panel that the dashboards use."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import barchart, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as parts
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = kinds.DataSourceRef("prometheus", "${source}")
Queries = Mapping[str, str]
"""PromQL, by the name of its line or column."""


def board(uid: str, title: str, since: str, panels: Sequence[Any]) -> dashboard.Dashboard:
    made = dashboard.Dashboard(title).uid(uid).tags(["ledgerwatch"]).refresh("30s").time(since, "now")
    made.with_variable(dashboard.DatasourceVariable("source").label("Source").type("prometheus"))
    link = dashboard.DashboardLink("").type(parts.DashboardLinkType.DASHBOARDS).tags(["ledgerwatch"])
    # The SDK puts every link in the controls menu, which some versions of Grafana do not draw.
    link.build().placement = None
    made.link(link)
    for number, panel in enumerate(panels, 1):
        made.with_panel(panel.id(number))
    return made


def figure(
    title: str, meaning: str, query: str, unit: str = "locale", warn: float | None = None
) -> stat.Panel:
    """It turns orange from `warn` up."""
    steps = [parts.Threshold(None, "text")] + [parts.Threshold(warn, "orange")] * (warn is not None)
    return (
        begin(stat.Panel(), title, meaning, span=4, height=4)
        .with_target(_query(0, query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .thresholds(dashboard.ThresholdsConfig().mode(parts.ThresholdsMode.ABSOLUTE).steps(steps))
        .unit(unit)
    )


def lines(title: str, meaning: str, queries: Queries, unit: str = "short", span: int = 8) -> timeseries.Panel:
    panel = begin(timeseries.Panel(), title, meaning, span=span, height=8)
    for number, (name, query) in enumerate(queries.items()):
        panel.with_target(_query(number, query).range().legend_format(name))
    return panel.unit(unit).min(0).legend(legend())


def rows(title: str, meaning: str, labels: Mapping[str, str], queries: Queries, order: str) -> table.Panel:
    """One row for each set of labels, with the largest in the column `order` first."""
    panel = _joined(begin(table.Panel(), title, meaning, span=24, height=10), labels, queries)
    return panel.sort_by([common.TableSortByFieldState().display_name(order).desc(True)])


def bars(title: str, meaning: str, labels: Mapping[str, str], queries: Queries) -> barchart.Panel:
    """Side by side, for each value of the first label."""
    panel = _joined(begin(barchart.Panel(), title, meaning, span=24, height=10), labels, queries)
    return panel.x_field(next(iter(labels.values()))).legend(legend()).axis_soft_min(0)


def _joined(panel: Any, labels: Mapping[str, str], queries: Queries) -> Any:
    for number, query in enumerate(queries.values()):
        panel.with_target(_query(number, query).instant().format(PromQueryFormat.TABLE))
    names = {**labels, **{f"Value #{ascii_uppercase[number]}": name for number, name in enumerate(queries)}}
    organised = {
        "excludeByName": {"Time": True},
        "indexByName": {name: number for number, name in enumerate(names)},
        "renameByName": names,
    }
    for name, options in ("merge", {}), ("organize", organised):
        panel.with_transformation(parts.DataTransformerConfig(name, options=options))
    # By type, or an account named 0010 would be shown as a number.
    panel.override_by_field_type("number", [parts.DynamicConfigValue("unit", "locale")])
    panel.override_by_field_type("string", [parts.DynamicConfigValue("unit", "string")])
    return panel


def begin(panel: Any, title: str, meaning: str, span: int, height: int) -> Any:
    return panel.title(title).description(meaning).span(span).height(height).datasource(SOURCE)


def _query(number: int, query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ascii_uppercase[number]).datasource(SOURCE).expr(query)


def legend() -> common.VizLegendOptions:
    legend = common.VizLegendOptions().show_legend(True).placement(kinds.LegendPlacement.BOTTOM)
    return legend.display_mode(kinds.LegendDisplayMode.LIST)
