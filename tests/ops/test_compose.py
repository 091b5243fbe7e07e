"""docker-compose.yml and the Dockerfile, as Compose reads them, against the product. No engine is needed."""

import json
import re
import subprocess
from datetime import date
from functools import cache
from pathlib import Path

import pytest
import typer
import yaml

from ledgerwatch.cli.main import app
from ledgerwatch.database.connection import parse_url
from ledgerwatch.settings import load_settings
from ops.demo import feed
from ops.monitoring import OPS
from tests.needs import compose

ROOT = OPS.parent
DOCKERFILE = (OPS / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"(LEDGERWATCH_\w+)=(\S+)", DOCKERFILE))
PROMETHEUS = yaml.safe_load((OPS / "prometheus/prometheus.yml").read_text())

pytestmark = pytest.mark.needs("compose")


@cache
def services():
    command = [*compose(), "--file", ROOT / "docker-compose.yml", "config", "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def on_host(service, path):
    """The file in the repository that a container sees at `path`."""
    mounts = [one for one in services()[service]["volumes"] if Path(path).is_relative_to(one["target"])]
    (mount,) = mounts
    found = Path(mount["source"], Path(path).relative_to(mount["target"]))
    assert found.exists()
    return found


def flag(service, name):
    return dict(word.split("=", 1) for word in services()[service]["command"] if "=" in word).get(name)


def port(service):
    (published,) = services()[service]["ports"]
    return published["target"]


def settings_of(service, monkeypatch):
    for name, value in (IMAGE_VARIABLES | services()[service]["environment"]).items():
        monkeypatch.setenv(name, value)
    return load_settings(on_host(service, services()[service]["environment"]["LEDGERWATCH_CONFIG"]))


def test_every_service_is_checked_confined_and_reachable_from_this_machine_only():
    others = {"kafka", "postgres", "prometheus", "alertmanager", "grafana"}
    assert set(services()) == {"worker", "forecaster", "review", "demo-feed"} | others
    for name, service in services().items():
        assert "healthcheck" in service or ("build" in service and "HEALTHCHECK" in DOCKERFILE), name
        # PostgreSQL's full versions have two parts.
        assert "build" in service or re.search(r"(:v?\d+\.|^postgres:)\d+\.\d+$", service["image"]), name
        assert service["cap_drop"] == ["ALL"], name
        assert all(one["host_ip"] == "127.0.0.1" for one in service.get("ports", [])), name
        for mount in service["volumes"]:
            assert mount["type"] == "volume" or (mount["read_only"] and Path(mount["source"]).is_dir()), name
        assert not re.search("PASSWORD|SECRET|TOKEN", " ".join(service.get("environment", {}))), name
    assert services()["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"


def test_the_images_are_not_root_and_are_built_from_what_docker_is_sent():
    stages = {text.split("\n")[0].split(" AS ")[1]: text for text in DOCKERFILE.split("\nFROM ")[1:]}
    for service in filter(lambda service: "build" in service, services().values()):
        assert Path(service["build"]["context"], service["build"]["dockerfile"]) == OPS / "Dockerfile"
        assert re.findall(r"^USER (.*)", stages[service["build"]["target"]], re.M) == ["10001"]
    assert "[models]" in stages[services()["forecaster"]["build"]["target"]]
    copied = {name for line in re.findall(r"^COPY (.*) \S+$", DOCKERFILE, re.M) for name in line.split()}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / name).exists() for name in copied)


@pytest.mark.parametrize("service", ["worker", "forecaster"])
def test_a_service_takes_its_command_and_finds_the_others(service, monkeypatch):
    name, *arguments = services()[service]["command"]
    assert name == service
    typer.main.get_command(app).commands[name].make_context(name, arguments)

    settings = settings_of(service, monkeypatch)
    advertised = services()["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert advertised == [f"INSIDE://{settings.kafka.bootstrap_servers}", f"HOST://127.0.0.1:{port('kafka')}"]
    assert settings.alertmanager.urls == [f"http://alertmanager:{port('alertmanager')}"]
    assert [source.topic for source in settings.sources.values()] == [feed.TOPIC]
    assert settings.metrics.host == "0.0.0.0"
    assert f"127.0.0.1:{settings.metrics.port}/readyz" in DOCKERFILE
    scraped = {job["job_name"]: job["dns_sd_configs"] for job in PROMETHEUS["scrape_configs"]}
    found = {"names": [service], "type": "A", "port": settings.metrics.port}
    assert scraped[f"ledgerwatch-{service}"] == [found]


def test_default_settings_on_the_host_reach_the_broker_and_its_version_is_the_tested_one():
    (published,) = services()["kafka"]["ports"]
    assert load_settings().kafka.bootstrap_servers == f"127.0.0.1:{published['published']}"
    version = services()["kafka"]["image"].split(":")[1]
    assert f"<version>{version}</version>" in (OPS / "kafka/pom.xml").read_text()


def test_the_feed_writes_the_files_that_the_forecaster_is_given(tmp_path, monkeypatch):
    assert on_host("demo-feed", services()["demo-feed"]["entrypoint"][1]) == Path(feed.__file__)
    shared = [
        [(one["source"], one["target"]) for one in services()[name]["volumes"] if one["source"] == "ledger"]
        for name in ("demo-feed", "forecaster")
    ]
    (folder,) = services()["demo-feed"]["command"]
    assert shared == [[("ledger", re.search("WORKDIR (.*)", DOCKERFILE)[1] + f"/{folder}")]] * 2

    began = date(2025, 12, 3)
    feed.write_files(feed.retailer(began), began, tmp_path)
    forecast = settings_of("forecaster", monkeypatch).forecast
    given = {flag("forecaster", "--history"), str(forecast.events), str(forecast.accounts)}
    assert given == {f"{folder}/{path.name}" for path in tmp_path.iterdir()}


def test_prometheus_alertmanager_and_grafana_find_their_files_and_each_other():
    for name in "prometheus", "alertmanager":
        assert on_host(name, flag(name, "--config.file")) == OPS / name / f"{name}.yml"
    (alertmanager,) = PROMETHEUS["alerting"]["alertmanagers"]
    assert alertmanager["static_configs"] == [{"targets": [f"alertmanager:{port('alertmanager')}"]}]

    def provisioned(kind):
        (path,) = on_host("grafana", f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(path.read_text())

    assert provisioned("datasources")["datasources"][0]["url"] == f"http://prometheus:{port('prometheus')}"
    folder = on_host("grafana", provisioned("dashboards")["providers"][0]["options"]["path"])
    home = services()["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert on_host("grafana", home).parent == folder == OPS / "grafana/dashboards"


def test_the_database_has_no_network_and_those_that_use_it_mount_its_socket(monkeypatch):
    assert services()["postgres"]["network_mode"] == "none"
    assert on_host("postgres", flag("postgres", "--hba_file")).with_name("roles.sql").exists()
    mounts = {
        name: one["target"]
        for name, service in services().items()
        for one in service["volumes"]
        if one["source"] == "postgres-socket"
    }
    url = parse_url(settings_of("worker", monkeypatch).database.url.get_secret_value())
    assert mounts == dict.fromkeys(
        ["postgres", "worker", "forecaster", "review", "grafana"], url.query["host"]
    )


def test_notifications_link_to_where_the_review_app_is_published(monkeypatch):
    (published,) = services()["review"]["ports"]
    assert settings_of("worker", monkeypatch).serve.url == f"http://127.0.0.1:{published['published']}"
    serve = settings_of("review", monkeypatch).serve
    assert (serve.host, serve.port) == ("0.0.0.0", port("review"))
