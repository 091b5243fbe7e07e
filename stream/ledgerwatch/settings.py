"""Settings: defaults, overridden by a TOML file, overridden by LEDGERWATCH_SECTION__NAME variables."""

import os
import re
import tomllib
from datetime import date, time
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

import orjson
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.detect.settings import Checks
from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch.engine.plan import EntitySettings
from ledgerwatch.engine.published import Severity
from ledgerwatch.engine.rules import Rules
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.source import Source
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import Mode

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)


class KafkaOAuthSettings(Section):
    """OAuth 2's client credentials grant."""

    token_url: str
    client_id: str
    client_secret: SecretStr
    scope: str | None = None
    audience: str | None = None
    extensions: dict[
        Annotated[str, Field(pattern="^[A-Za-z]+$")], Annotated[str, Field(pattern="^[ -~]+$")]
    ] = {}

    @field_validator("token_url")
    @classmethod
    def _private(cls, text: str) -> str:
        url = HttpUrl(text)
        if url.username or url.password:
            raise ValueError("put credentials in `client_id` and `client_secret`, not in the URL")
        if url.scheme != "https" and url.host not in LOOPBACK:
            raise ValueError("use https, since the secret is sent there")
        return str(url)


class KafkaSettings(Section):
    bootstrap_servers: str = "127.0.0.1:9092"
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")] = "ledgerwatch"
    partitions: Annotated[int, Field(ge=1, le=256)] = 4
    replication_factor: Annotated[int, Field(ge=1)] | None = None
    session_timeout_seconds: Annotated[float, Field(ge=1, le=60)] = 20
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None
    oauth: KafkaOAuthSettings | None = None
    aws_region: Annotated[str, Field(pattern="^[a-z0-9-]+$")] | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: SecretStr | None = None

    @field_validator("bootstrap_servers")
    @classmethod
    def _addresses(cls, servers: str) -> str:
        if not all(
            re.fullmatch(r"\s*([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?\s*", one) for one in servers.split(",")
        ):
            raise ValueError("give each broker as host:port, with commas between them")
        return servers

    @model_validator(mode="after")
    def _complete(self) -> Self:
        sasl, bearer = self.security_protocol.startswith("SASL"), self.sasl_mechanism == "OAUTHBEARER"
        if bool(self.oauth) + bool(self.aws_region) != bearer or (bearer and (self.username or not sasl)):
            raise ValueError(
                "a sasl_mechanism of OAUTHBEARER goes with either [kafka.oauth] or `aws_region`, "
                "a security_protocol of SASL_SSL or SASL_PLAINTEXT, and no `username`"
            )
        if not bearer and sasl != bool(self.username and self.password):
            raise ValueError(
                "`username` and `password` go with a security_protocol of SASL_SSL or SASL_PLAINTEXT"
            )
        if (self.ca_file or self.cert_file) and not self.security_protocol.endswith("SSL"):
            raise ValueError("`ca_file` and `cert_file` need a security_protocol of SSL or SASL_SSL")
        return self


class LedgerSettings(Section):
    zone: str = "UTC"
    cutoff: time = time(0)
    grace_minutes: Annotated[float, Field(ge=0, le=7 * 24 * 60)] = 60
    idle_seconds: Annotated[float, Field(ge=0.5)] = 60
    restatement_days: Annotated[int, Field(ge=0, le=800)] = 100
    archive_megabytes: Annotated[int, Field(ge=0)] = 256
    max_accounts_per_partition: Annotated[int, Field(ge=1)] = 1_000_000
    first_month: Annotated[int, Field(ge=1, le=12)] | None = None
    """Of the financial year. By default the books say, or it is January."""

    @field_validator("zone")
    @classmethod
    def _known(cls, zone: str) -> str:
        if zone != "UTC" and zone not in available_timezones():
            raise ValueError(f"{zone!r} is not a time zone like America/New_York")
        return zone


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "ledgerwatch"


class ForecastSettings(Section):
    events: Path | None = None
    calendars: list[str] = []
    accounts: Path | None = None
    trial_balance: list[Path] | Path = []
    budget: Path | None = None
    rates: Path | None = None
    embeddings: Path | None = None
    mode: Mode = "impact"
    model: str = "amazon/chronos-2"
    deadline_minutes: Annotated[float, Field(ge=0, le=366 * 24 * 60)] = 120
    """How long a forecast is waited for before a fallback stands in."""
    score_from: date | None = None
    """The live service takes earlier days as history only."""
    cache: Path = Field(default_factory=_default_cache)

    @property
    def trial_balances(self) -> list[Path]:
        return self.trial_balance if isinstance(self.trial_balance, list) else [self.trial_balance]

    @property
    def files(self) -> list[Path]:
        """Those that the plan is read from."""
        named = self.events, self.accounts, *self.trial_balances, self.budget, self.rates
        return [path for path in named if path]


class DatabaseSettings(Section):
    url: SecretStr | None = None
    """A SQLAlchemy URL. By default, a SQLite file in the user's data folder, named after `kafka.prefix`."""
    keep_lines_days: Annotated[int, Field(ge=1, le=36_600)] = 3660
    keep_totals_days: Annotated[int, Field(ge=830, le=36_600)] = 3660
    """Longer than any day can be restated, since a month's roll-up changes by the difference."""


class ServeSettings(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65_535)] = 8400
    url: str = ""
    """Where people open the review app, and notifications link to. By default, `port` on 127.0.0.1."""
    session_hours: Annotated[float, Field(gt=0, le=24 * 90)] = 12
    issuer: str | None = None
    """Of an OpenID Connect provider."""
    client_id: str | None = None
    client_secret: SecretStr | None = None
    scopes: list[str] = ["openid", "email", "profile"]
    reviewers: list[str] = []
    viewers: list[str] = []
    """Each a glob of verified email addresses, `group:NAME` or `subject:ID`. Nobody else is let in."""

    @field_validator("url", "issuer")
    @classmethod
    def _private(cls, url: str | None) -> str | None:
        if url and HttpUrl(url).scheme != "https" and HttpUrl(url).host not in LOOPBACK:
            raise ValueError("use https, or sign-ins would cross the network for anyone to read")
        if url and any(mark in url for mark in "@?#"):
            raise ValueError("give an address with no user name, query or fragment")
        return url

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if len({bool(self.issuer), bool(self.client_id), bool(self.reviewers or self.viewers)}) > 1:
            raise ValueError("OpenID Connect needs `issuer`, `client_id`, and `reviewers` or `viewers`")
        if self.url and HttpUrl(self.url).path != "/":
            raise ValueError("`url` can have no path: give the app a host name or a port of its own")
        url = str(HttpUrl(self.url)).rstrip("/") if self.url else f"http://127.0.0.1:{self.port}"
        object.__setattr__(self, "url", url)
        return self


class MetricsSettings(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65_535)] | None = None


class NotifySettings(Section):
    urls: Annotated[list[SecretStr], NoDecode] = []
    """Apprise's. They get every item whose owner has no URLs of their own."""
    owners: dict[str, Annotated[list[SecretStr], Field(min_length=1)]] = {}
    min_severity: Severity = "minor"
    digest_at: time = time(7)
    """For a worker, in the ledger's zone."""

    @field_validator("urls", mode="before")
    @classmethod
    def _one_or_several(cls, urls: object) -> object:
        """A variable holds a JSON list, or has spaces between them."""
        if not isinstance(urls, str):
            return urls
        return orjson.loads(urls) if urls.lstrip().startswith("[") else urls.split()

    @field_validator("owners")
    @classmethod
    def _in_any_case(cls, owners: dict[str, list[SecretStr]]) -> dict[str, list[SecretStr]]:
        """The name of a variable loses its capitals."""
        return {owner.casefold(): urls for owner, urls in owners.items()}

    @model_validator(mode="after")
    def _someone_hears_the_rest(self) -> Self:
        if self.owners and not self.urls:
            raise ValueError("give `urls` too, for incidents and for accounts with another owner or none")
        return self


class AlertmanagerSettings(Section):
    urls: list[str] = []
    """Every member of the cluster. With none, nobody is notified."""
    username: str | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    ca_file: Path | None = None
    min_severity: Severity = "minor"
    escalate: bool = False
    recent_days: Annotated[float, Field(gt=0)] = 7
    hold_minutes: Annotated[float, Field(ge=0, le=24 * 60)] = 10

    @field_validator("urls")
    @classmethod
    def _plain(cls, urls: list[str]) -> list[str]:
        if any(mark in url for url in urls for mark in "@?#"):
            raise ValueError("put credentials in `username` and `password`, or `token`, not in the URL")
        return list(dict.fromkeys(str(HttpUrl(url)).rstrip("/") for url in urls))

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if bool(self.username) != bool(self.password) or (self.username and self.token):
            raise ValueError("give both `username` and `password`, or `token` alone")
        if self.token and not all("!" <= character <= "~" for character in self.token.get_secret_value()):
            raise ValueError("`token` holds a space, a line break or a character outside ASCII")
        return self


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LEDGERWATCH_", env_nested_delimiter="__", frozen=True, hide_input_in_errors=True
    )

    kafka: KafkaSettings = KafkaSettings()
    ledger: LedgerSettings = LedgerSettings()
    sources: Annotated[dict[str, Source], Field(min_length=1)] = {"transactions": Source()}
    files: FileOptions = FileOptions()
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    thresholds: Thresholds = Thresholds()
    thresholds_for: dict[str, Thresholds] = {}
    """By account glob. Each sets only what it names, and a later one wins."""
    entities: dict[str, EntitySettings] = {}
    checks: Checks = Checks()
    database: DatabaseSettings = DatabaseSettings()
    serve: ServeSettings = ServeSettings()
    metrics: MetricsSettings = MetricsSettings()
    notify: NotifySettings = NotifySettings()
    alertmanager: AlertmanagerSettings = AlertmanagerSettings()

    @field_validator("sources")
    @classmethod
    def _one_for_each_topic(cls, sources: dict[str, Source]) -> dict[str, Source]:
        if len({source.topic for source in sources.values()}) < len(sources):
            raise ValueError("two sources read the same topic, which would count it twice")
        return sources

    def with_forecast(self, **flags: object) -> "Settings":
        """With those of a command's flags that were given, in place of their settings under [forecast]."""
        given = {name: value for name, value in flags.items() if value}
        return self.model_copy(update={"forecast": self.forecast.model_copy(update=given)})

    @property
    def days(self) -> Days:
        return Days(self.ledger.zone, self.ledger.cutoff)

    @property
    def rules(self) -> Rules:
        ledger, prefix = self.ledger, self.kafka.prefix
        return Rules(
            days=self.days,
            grace_ms=round(ledger.grace_minutes * 60_000),
            idle_ms=round(ledger.idle_seconds * 1000),
            restatement_days=ledger.restatement_days,
            partitions=self.kafka.partitions,
            max_series=ledger.max_accounts_per_partition,
            forecast_deadline_ms=round(self.forecast.deadline_minutes * 60_000),
            source=Rules.source if prefix == KafkaSettings().prefix else f"{Rules.source}/{prefix}",
            archive_bytes=ledger.archive_megabytes * 2**20,
        )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(path: Path | None = None) -> Settings:
    _refuse_misspelt_variables()
    try:
        return Settings(**(tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    except SettingsError as error:
        raise InputError(f"the environment: {error}") from None
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            keys = list(map(str, fault["loc"]))
            variable = f"LEDGERWATCH_{'__'.join(keys)}".upper()
            place = variable if variable in os.environ else f"{path or 'the environment'}: {'.'.join(keys)}"
            cause = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            faults.append(f"{place}: {cause.removeprefix('Value error, ')}")
        raise InputError("; ".join(faults)) from None


def _refuse_misspelt_variables() -> None:
    """With one underscore too few, a variable would be ignored and the service would go elsewhere."""
    for section, values in Settings.model_construct():
        for name, _ in values if isinstance(values, BaseModel) else ():
            typed, meant = (f"LEDGERWATCH_{section}{joint}{name}".upper() for joint in ("_", "__"))
            # Kubernetes describes a service named ledgerwatch-metrics in LEDGERWATCH_METRICS_PORT.
            if typed in os.environ and not os.environ[typed].startswith("tcp://"):
                raise InputError(f"{typed} is no setting. Use two underscores: {meant}")
