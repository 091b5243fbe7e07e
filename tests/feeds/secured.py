"""One real broker with every way to log in, with ACLs, and with a policy that refuses tuning settings."""

import json
import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from ops.kafka.broker import Broker, free_port, jars
from tests.feeds.issuer import CLIENT_SECRET, REGION, Issuer
from tests.messages.registry import self_signed

PASSWORD = "correct-horse-7"
_LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"
_BEARER = _LOGIN.format("oauthbearer.OAuthBearer", 'unsecuredLoginStringClaim_sub="unused"')
_OAUTH = "org.apache.kafka.common.security.oauthbearer"
_JWT_VALIDATOR = f"{_OAUTH}.OAuthBearerValidatorCallbackHandler"


@dataclass(frozen=True)
class Secured:
    address: str
    """Of a listener that needs no login and allows everything."""
    ways: dict
    """The [kafka] settings of each way to log in. ACLs bind only those who come by `oauth`."""


@contextmanager
def secured_broker(folder):
    with ExitStack() as stack:
        issuer = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Issuer))
        threading.Thread(target=issuer.serve_forever, daemon=True).start()
        stack.callback(issuer.shutdown)
        issuer_url = f"http://127.0.0.1:{issuer.server_port}/"
        addresses = {name: f"127.0.0.1:{free_port()}" for name in ("SASL", "SSL", "AWS")}
        certificate, key = self_signed(folder)
        broker = _broker(folder, addresses, certificate, key, issuer_url)
        broker.start()
        stack.callback(shutil.rmtree, folder / "data")
        stack.callback(broker.kill)
        with KafkaAdminClient(bootstrap_servers=broker.address) as admin:
            admin.alter_user_scram_credentials(
                [UserScramCredentialUpsertion("ann", ScramMechanism.SCRAM_SHA_512, PASSWORD)]
            )
        sasl = {
            "bootstrap_servers": addresses["SASL"],
            "security_protocol": "SASL_SSL",
            "ca_file": certificate,
        }
        plain, bearer = (
            sasl | {"username": "ann", "password": PASSWORD},
            sasl | {"sasl_mechanism": "OAUTHBEARER"},
        )
        client = {
            "token_url": issuer_url,
            "client_id": "ann",
            "client_secret": CLIENT_SECRET,
            "audience": "kafka",
        }
        mutual = {"security_protocol": "SSL", "cert_file": certificate, "key_file": key}
        ways = {
            "plain": plain,
            "scram": plain | {"sasl_mechanism": "SCRAM-SHA-512"},
            "certificate": sasl | mutual | {"bootstrap_servers": addresses["SSL"]},
            "oauth": bearer | {"oauth": client | {"extensions": {"logicalCluster": "one"}}},
            "aws": bearer | {"bootstrap_servers": addresses["AWS"], "aws_region": REGION},
        }
        yield Secured(broker.address, ways)


def _broker(folder, addresses, certificate, key, issuer_url):
    (keystore := folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    (keys := folder / "jwks.json").write_text(json.dumps({"keys": [Issuer.key.as_dict(private=False)]}))
    source = Path(__file__).with_name("Managed.java")
    subprocess.run(["javac", "-proc:none", "-cp", jars() / "*", "-d", folder / "plugins", source], check=True)
    broker = Broker(folder)
    broker.plugins.append(folder / "plugins")
    broker.java_options += [
        f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys.as_uri()}",
        f"-Dsigner.url={issuer_url}",
    ]
    listeners = [broker.properties["listeners"], *(f"{name}://{one}" for name, one in addresses.items())]
    broker.properties |= {
        "listeners": ",".join(listeners),
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
        "SASL:SASL_SSL,SSL:SSL,AWS:SASL_SSL",
        "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl.plain.sasl.jaas.config": _LOGIN.format("plain.Plain", f'user_ann="{PASSWORD}"'),
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": _LOGIN.format("scram.Scram", ""),
        "listener.name.sasl.oauthbearer.sasl.jaas.config": _BEARER,
        "listener.name.sasl.oauthbearer.sasl.server.callback.handler.class": _JWT_VALIDATOR,
        "listener.name.aws.sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.aws.oauthbearer.sasl.jaas.config": _BEARER,
        "listener.name.aws.oauthbearer.sasl.server.callback.handler.class": "Managed$SignedTokens",
        "sasl.oauthbearer.jwt.validator.class": f"{_OAUTH}.BrokerJwtValidator",
        "sasl.oauthbearer.jwks.endpoint.url": keys.as_uri(),
        "sasl.oauthbearer.expected.audience": "kafka",
        "sasl.oauthbearer.clock.skew.seconds": 0,
        "connections.max.reauth.ms": 3_600_000,  # so that a connection ends with its token
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^.*$/ann/",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:ann;User:role",
        "create.topic.policy.class.name": "Managed$NoTuning",
    }
    return broker
