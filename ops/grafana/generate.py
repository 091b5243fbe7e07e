"""Writes the two dashboards: python -m ops.grafana.generate."""

from pathlib import Path

from grafana_foundation_sdk.builders import stat
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from ledgerwatch.runtime.metrics import TOP_ALERTS
from ops.grafana.account_chart import account_chart, variables
from ops.grafana.panels import bars, board, figure, lines, rows
from ops.grafana.warning_chart import warning_menu, warning_panels

FOLDER = Path(__file__).with_name("dashboards")


def progress() -> list[stat.Panel]:
    """Both dashboards say how current they are."""
    age = "time() - min(ledgerwatch_closed_timestamp_seconds > 0)"
    unscored = "sum(ledgerwatch_totals_unscored)"
    return [
        figure("Since the last closed day", "From its end, in the slowest partition.", age, "s", 28 * 3600),
        figure("Days not yet scored", "Closed account-days that wait for a forecast.", unscored, warn=1),
    ]


def finance() -> Dashboard:
    columns = {name: name.title() for name in ("entity", "account", "currency", "owner", "severity")} | {
        "start": "Since"
    }

    def top(name: str) -> str:
        return f"max by ({', '.join(columns)}) (ledgerwatch_top_alert_{name})"

    def named(name: str) -> str:
        return f'max by (series) (label_join({top(name)}, "series", " ", "entity", "account", "currency"))'

    panels = [
        figure(
            "Open alerts", "Accounts whose latest days are abnormal.", "sum(ledgerwatch_open_alerts)", warn=1
        ),
        figure("Open incidents", "Accounts that broke together.", "max(ledgerwatch_open_incidents)", warn=1),
        figure(
            "Alerts in incidents",
            "These are not listed below: `ledgerwatch report` shows them.",
            "max(ledgerwatch_open_incident_alerts)",
            warn=1,
        ),
        figure("Accounts watched", "New ones warm up first.", 'sum(ledgerwatch_accounts{state="watched"})'),
        *progress(),
        *warning_panels(),
        rows(
            "Open alerts by money at stake",
            f"At most {TOP_ALERTS}. Amounts are sums over each alert's flagged days.",
            columns,
            {
                "At stake": f"abs({top('actual')} - {top('expected')})",
                "Actual": top("actual"),
                "Expected": top("expected"),
                "Normal from": top("lower"),
                "Normal to": top("upper"),
            },
            order="At stake",
        ).no_value("None"),
        account_chart(),
        bars(
            "Actual against expected",
            "For the open alerts listed above, each in its own currency.",
            {"series": "Account"},
            {"Actual": named("actual"), "Expected": named("expected")},
        ).no_value("No open alerts"),
        lines(
            "Open alerts over time",
            "Those in incidents count too.",
            {"alerts": "sum(ledgerwatch_open_alerts)", "incidents": "max(ledgerwatch_open_incidents)"},
            span=12,
        ),
        lines(
            "Lines in the last hour",
            "A rejected line is in no total. The rejected topic says why.",
            {"{{outcome}}": "round(sum by (outcome) (increase(ledgerwatch_lines_total[1h])))"},
            span=12,
        ),
    ]
    made = board("ledgerwatch-finance", "Ledgerwatch: open alerts", "now-30d", panels)
    for variable in *variables(), warning_menu():
        made.with_variable(variable)
    return made


def service() -> Dashboard:
    def rate(counter: str, label: str) -> dict[str, str]:
        query = f"sum by ({label}) (rate(ledgerwatch_{counter}_total[$__rate_interval]))"
        return {"{{" + label + "}}": query}

    def hourly(counter: str) -> str:
        return f"round(sum(increase(ledgerwatch_{counter}_total[1h])))"

    commits = "sum by (stage, le) (rate(ledgerwatch_commit_duration_seconds_bucket[$__rate_interval]))"
    each = "{{job}} {{instance}}"
    panels = [
        figure("Workers", "Those that answer.", 'sum(up{job="ledgerwatch-worker"})'),
        figure("Forecasters", "Those that answer.", 'sum(up{job="ledgerwatch-forecaster"})'),
        *progress(),
        figure("Edits refused", "1 while an edit is invalid.", "1 - min(ledgerwatch_plan_valid)", warn=1),
        figure(
            "Alertmanagers failing",
            "No data means that none is configured.",
            "sum(1 - ledgerwatch_alertmanager_up)",
            warn=1,
        ),
        figure("Database failing", "Counting goes on meanwhile.", "1 - min(ledgerwatch_database_up)", warn=1),
        figure(
            "On a fallback",
            "Accounts scored by a plain forecast, since the model's is missing.",
            "sum(ledgerwatch_accounts_on_fallback)",
            warn=1,
        ),
        lines("Lines read", "Each has one outcome.", rate("lines", "outcome"), "cps"),
        lines("Lag", "In messages.", {"{{stage}}": "sum by (stage) (ledgerwatch_lag_messages)"}),
        lines("Rejections", "By cause.", rate("rejections", "code"), "cps"),
        lines(
            "Commit time", "The 99th percentile.", {"{{stage}}": f"histogram_quantile(0.99, {commits})"}, "s"
        ),
        lines("Stage restarts", "Each goes back to the committed state.", rate("restarts", "stage"), "cps"),
        lines(
            "Checks that did not run",
            "For how many entities. The app's Checks page says why.",
            {"{{check}}": "sum by (check) (1 - ledgerwatch_check_ran)"},
        ),
        lines(
            "Accounts",
            "One for each entity and currency.",
            {"{{state}}": "sum by (state) (ledgerwatch_accounts)"},
        ),
        lines(
            "Forecasts",
            "One for each account. The queue fills on the 1st, 8th, 15th and 22nd.",
            {
                "waiting": "sum(ledgerwatch_forecasts_waiting)",
                "made in the last hour": hourly("forecasts"),
                "failures in the last hour": hourly("forecast_failures"),
            },
            span=12,
        ),
        lines(
            "Alerts and notifications",
            "Old alerts, and those in an incident, are published and not notified.",
            {
                "alert events in the last hour": hourly("alert_events"),
                "incident events in the last hour": hourly("incident_events"),
                "notified in the last hour": hourly("notifications"),
                "waiting for Alertmanager": "sum(ledgerwatch_notifications_waiting)",
            },
            span=12,
        ),
        lines("CPU", "In cores.", {each: "rate(ledgerwatch_process_cpu_seconds_total[$__rate_interval])"}),
        lines("Memory", "Resident.", {each: "ledgerwatch_process_resident_memory_bytes"}, "bytes"),
        lines("State", "Packed, by partition.", {"{{partition}}": "ledgerwatch_state_bytes"}, "bytes"),
    ]
    for panel in panels[:8]:  # two full rows of figures
        panel.span(6)
    return board("ledgerwatch-service", "Ledgerwatch: service health", "now-6h", panels)


def documents() -> dict[Path, str]:
    encoder = JSONEncoder(sort_keys=True, indent=2)
    return {
        FOLDER / f"{one.__name__}.json": encoder.encode(one().build()) + "\n" for one in (finance, service)
    }


if __name__ == "__main__":
    for path, text in documents().items():
        path.write_text(text)
