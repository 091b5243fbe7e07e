import pytest

from ledgerwatch.settings import load_settings
from ledgerwatch_models.errors import InputError


@pytest.fixture
def config(tmp_path):
    return tmp_path / "ledgerwatch.toml"


def test_a_variable_overrides_only_its_own_setting(config, monkeypatch):
    config.write_text('[kafka]\npartitions = 8\nprefix = "filed"\nbootstrap_servers = "a:1, [::1]:2"')
    monkeypatch.setenv("LEDGERWATCH_KAFKA__PREFIX", "given")
    monkeypatch.setenv("LEDGERWATCH_METRICS_PORT", "tcp://10.0.0.1:80")
    kafka = load_settings(config).kafka
    assert (kafka.partitions, kafka.prefix) == (8, "given")


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("[kafka]\npartition = 8", {}, "ledgerwatch.toml: kafka.partition: no such setting"),
        ("[kafka\n", {}, "ledgerwatch.toml: .*line 1"),
        (
            '[kafka]\nbootstrap_servers = "host:abc"',
            {},
            "kafka.bootstrap_servers: give each broker as host:port",
        ),
        ('[ledger]\nzone = "New York"', {}, "ledger.zone: 'New York' is not a time zone"),
        ("", {"KAFKA__PARTITIONS": "x"}, "^LEDGERWATCH_KAFKA__PARTITIONS: .*integer"),
        ("", {"KAFKA_PREFIX": "x"}, "Use two underscores: LEDGERWATCH_KAFKA__PREFIX"),
    ],
)
def test_a_bad_setting_is_named_with_its_place(config, monkeypatch, text, variables, message):
    config.write_text(text)
    for name, value in variables.items():
        monkeypatch.setenv(f"LEDGERWATCH_{name}", value)
    with pytest.raises(InputError, match=message):
        load_settings(config)
