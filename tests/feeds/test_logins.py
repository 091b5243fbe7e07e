"""Tokens and brokers that misbehave, without a real broker."""

import asyncio
import struct

import pytest
from pydantic import ValidationError

from ledgerwatch.runtime import tokens
from ledgerwatch.runtime.broker_checks import greet
from ledgerwatch.settings import KafkaSettings
from ledgerwatch_models.errors import ServiceError

BEARER = {"security_protocol": "SASL_SSL", "sasl_mechanism": "OAUTHBEARER"}
CLIENT = {"token_url": "https://issuer.invalid/token", "client_id": "a", "client_secret": "b"}


def test_a_token_is_renewed_halfway_and_serves_to_its_end_while_the_issuer_is_away(monkeypatch):
    grants = [tokens._Grant("first", 100), tokens._Grant("second", 100)]

    def issue():
        if not grants:
            raise tokens.NoToken("away")
        return grants.pop(0)

    def at(second):
        monkeypatch.setattr(tokens.time, "time", lambda: second)
        return held.token()

    held = tokens.Tokens(issue, {})
    assert [at(second) for second in (0, 49, 50, 149)] == ["first", "first", "second", "second"]
    with pytest.raises(tokens.NoToken, match="away"):
        at(150)
    grants.append(tokens._Grant("third"))
    assert at(155) == "third"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (BEARER, "goes with either"),
        (BEARER | {"oauth": CLIENT, "aws_region": "eu-west-1"}, "goes with either"),
        ({"aws_region": "eu-west-1"}, "goes with either"),
        (BEARER | {"oauth": CLIENT | {"token_url": "http://issuer.invalid/token"}}, "use https"),
        (BEARER | {"oauth": CLIENT | {"extensions": {"pool": "a\x01auth=b"}}}, "extensions.pool"),
    ],
)
def test_an_incomplete_or_unsafe_login_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        KafkaSettings(**settings)


def test_check_names_a_broker_without_transactions():
    async def offer_only_the_first_twenty_requests(reader, writer):
        _, _, _, correlation = struct.unpack(">ihhi", await reader.readexactly(12))
        answer = struct.pack(">ihi", correlation, 0, 20) + b"".join(
            struct.pack(">hhh", key, 0, 5) for key in range(20)
        )
        writer.write(struct.pack(">i", len(answer)) + answer)
        await reader.read()
        writer.close()

    async def greeted():
        async with await asyncio.start_server(offer_only_the_first_twenty_requests, "127.0.0.1", 0) as server:
            await greet(KafkaSettings(), f"127.0.0.1:{server.sockets[0].getsockname()[1]}", "the test")

    with pytest.raises(ServiceError, match="has no transactions"):
        asyncio.run(greeted())
