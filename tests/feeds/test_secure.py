"""A real broker with TLS, client certificates and SASL."""

import shutil
from decimal import Decimal

import pytest
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from ledgerwatch.runtime.checks import run_checks
from ledgerwatch.settings import Settings
from ops.kafka.broker import Broker, free_port
from tests.feeds.closing import close_day
from tests.kafka.deployment import Deployment
from tests.messages.feed import payment
from tests.messages.registry import self_signed

pytestmark = pytest.mark.needs("broker", "openssl")

PASSWORD, WRONG = "correct-horse-7", "wrong-horse-8"
_LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """The broker's plain address, and the [kafka] settings of each way to log in."""
    folder = tmp_path_factory.mktemp("secure")
    certificate, key = self_signed(folder)
    (keystore := folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    broker, sasl, mutual = Broker(folder), f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    broker.properties |= {
        "listeners": f"{broker.properties['listeners']},SASL://{sasl},SSL://{mutual}",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL:SASL_SSL,SSL:SSL",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": _LOGIN.format("plain.Plain", f'user_ann="{PASSWORD}"'),
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": _LOGIN.format("scram.Scram", ""),
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
    }
    broker.start()
    try:
        with Deployment(broker.address, folder).admin() as admin:
            admin.alter_user_scram_credentials(
                [UserScramCredentialUpsertion("ann", ScramMechanism.SCRAM_SHA_512, PASSWORD)]
            )
        plain = {"bootstrap_servers": sasl, "security_protocol": "SASL_SSL", "ca_file": certificate}
        plain |= {"username": "ann", "password": PASSWORD}
        ways = {
            "plain": plain,
            "scram": plain | {"sasl_mechanism": "SCRAM-SHA-512"},
            "certificate": {"bootstrap_servers": mutual, "security_protocol": "SSL", "ca_file": certificate}
            | {"cert_file": certificate, "key_file": key},
        }
        yield broker.address, ways
    finally:
        broker.kill()
        shutil.rmtree(folder / "data")


@pytest.fixture
def deployment(secure, tmp_path):
    with Deployment(secure[0], tmp_path) as made:
        made.create_source(1)
        made.send([payment()])
        yield made


def findings(kafka, topic="transactions"):
    return dict(run_checks(Settings(kafka=kafka, sources={"main": {"topic": topic}}), show=1))


@pytest.mark.parametrize("way", ["scram", "certificate"])
def test_a_worker_logs_in_and_never_logs_the_password(deployment, secure, way):
    deployment.configure({"kafka": secure[1][way] | {"partitions": 1}})
    worker = deployment.start("worker")
    close_day(deployment, deployment.source, "2025-11-28")
    assert deployment.wait(deployment.amounts) == {("cash", "2025-11-28"): Decimal("129.90")}
    assert PASSWORD not in worker.log.read_text() + worker.get("/metrics").text


def test_check_reads_the_source_with_a_plain_password(deployment, secure):
    assert "1 counted" in findings(secure[1]["plain"], deployment.source)["source main"].text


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
    found = findings(secure[1][way] | changes)["broker"]
    assert (found.level, cause in found.text) == ("FAIL", True), found
    assert "horse" not in found.text + caplog.text
