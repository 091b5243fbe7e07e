"""The dashboards, rules and docs say what runtime/metrics.py declares, and what their own sources say."""

import re
import subprocess

import pytest
import yaml

from ledgerwatch.runtime import metrics
from ledgerwatch.settings import AlertmanagerSettings, NotifySettings
from ops.grafana.generate import documents
from ops.monitoring import OPS

RULES = yaml.safe_load((OPS / "prometheus/rules.yml").read_text())["groups"][0]["rules"]
OPERATIONS, RUNBOOK, NOTIFICATIONS = (
    (OPS.parent / f"docs/{name}.md").read_text() for name in ("operations", "runbook", "notifications")
)


def declared():
    """Each metric by the name that Prometheus sees, with its labels."""
    own = [one for one in [*vars(metrics).values(), *metrics.TOP.values()] if hasattr(one, "_labelnames")]
    labels = {one.describe()[0].name: set(one._labelnames) for one in own}
    return {
        family.name + "_total" * (family.type == "counter"): labels.get(family.name, set())
        for registry in (metrics.WORKER, metrics.FORECASTER)
        for family in registry.collect()
    }


def named(text):
    return {name.removesuffix("_bucket") for name in re.findall(r"\bledgerwatch_[a-z_]*[a-z]\b", text)}


def test_the_dashboards_are_what_the_code_generates():
    assert {path: path.read_text() for path in OPS.glob("grafana/dashboards/*")} == documents(), (
        "run `make dashboards`"
    )


def test_only_declared_metrics_are_used_and_each_of_the_products_own_is_used():
    used = named("".join([*documents().values(), *(rule["expr"] for rule in RULES)]))
    assert used | named(OPERATIONS + RUNBOOK) <= set(declared())
    assert {name for name in declared() if "_process_" not in name} <= used


def test_the_docs_list_every_metric_with_its_labels():
    rows = re.findall(r"^\| `(ledgerwatch_\w+)` \|(.*?)\|", OPERATIONS, re.M)
    listed = {name: set(re.findall(r"`(\w+)`", labels)) for name, labels in rows}
    assert listed == {name: labels for name, labels in declared().items() if "_process_" not in name}


@pytest.mark.parametrize(
    ("name", "kind"), [("notify", NotifySettings), ("alertmanager", AlertmanagerSettings)]
)
def test_the_docs_list_every_setting_of_delivery(name, kind):
    section = NOTIFICATIONS.split(f"| in `[{name}]` |")[1].split("\n\n")[0]
    rows = re.findall(r"^\| (`.*?) \|", section, re.M)
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == set(kind.model_fields)


def test_every_service_alert_is_in_the_runbook_and_fires_in_a_rule_test():
    tests = yaml.safe_load((OPS / "prometheus/rules_test.yml").read_text())["tests"]
    fired = {case["alertname"] for one in tests for case in one["alert_rule_test"] if case.get("exp_alerts")}
    covered = re.findall(r"^\| `(Ledgerwatch\w+)`", RUNBOOK, re.M)
    assert sorted(rule["alert"] for rule in RULES) == sorted(covered) == sorted(fired)


@pytest.mark.needs("promtool")
@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules rules_test.yml"])
def test_promtool_passes(command):
    subprocess.run(["promtool", *command.split()], cwd=OPS / "prometheus", check=True)
