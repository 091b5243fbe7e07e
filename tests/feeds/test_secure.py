"""A real broker with TLS, client certificates and SASL."""

from decimal import Decimal

import pytest

from ledgerwatch.runtime.checks import run_checks
from ledgerwatch.settings import Settings
from tests.feeds.closing import close_day
from tests.feeds.secured import PASSWORD

pytestmark = pytest.mark.needs("broker", "javac", "openssl")

WRONG = "wrong-horse-8"


@pytest.fixture
def deployment(secured_deployment):
    return secured_deployment


def findings(kafka, topic="transactions"):
    return dict(run_checks(Settings(kafka=kafka, sources={"main": {"topic": topic}}), show=1))


@pytest.mark.parametrize("way", ["scram", "certificate"])
def test_a_worker_logs_in_and_never_logs_the_password(deployment, secure, way):
    deployment.configure({"kafka": secure.ways[way] | {"partitions": 1}})
    worker = deployment.start("worker")
    close_day(deployment, deployment.source, "2025-11-28")
    assert deployment.wait(deployment.amounts) == {("cash", "2025-11-28"): Decimal("129.90")}
    assert PASSWORD not in worker.log.read_text() + worker.get("/metrics").text


def test_check_reads_the_source_with_a_plain_password(deployment, secure):
    assert "1 counted" in findings(secure.ways["plain"], deployment.source)["source main"].text


@pytest.mark.parametrize(
    ("way", "changes", "cause"),
    [
        ("plain", {"password": WRONG}, "refused the login"),
        ("scram", {"password": WRONG}, "refused the login"),
        ("scram", {"sasl_mechanism": "SCRAM-SHA-256"}, "Check `sasl_mechanism`"),
        ("plain", {"ca_file": None}, "CERTIFICATE_VERIFY_FAILED"),
        ("plain", {"ca_file": None, "security_protocol": "SASL_PLAINTEXT"}, "`security_protocol`"),
        ("certificate", {"cert_file": None, "key_file": None}, "`cert_file`"),
    ],
)
def test_check_names_why_it_was_refused_and_shows_no_password(secure, caplog, way, changes, cause):
    caplog.set_level("DEBUG")
    found = findings(secure.ways[way] | changes)["broker"]
    assert (found.level, cause in found.text) == ("FAIL", True), found
    assert "horse" not in found.text + caplog.text
