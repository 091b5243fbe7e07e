"""`[sources.NAME]` in the settings: a topic, and where its messages keep each part of a line."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    field_validator,
    model_validator,
)

from ledgerwatch.engine.lines import DETAILS, DIMENSIONS, MAX_DIMENSIONS
from ledgerwatch.ingest.messages import paths
from ledgerwatch.ingest.messages.paths import Steps


def _words(value: Any) -> Any:
    """One value or several, spelled as a message's values are when they are compared."""
    values = value if isinstance(value, list | tuple) else [value]
    return [str(each).lower() if isinstance(each, int) else each for each in values]


def _named(value: Any) -> Any:
    """A dimension that is given by its path alone is named after the path's last field."""
    if isinstance(value, str | list | tuple):
        given = [str(path) for path in _words(value)]
        names = [[step for step in paths.steps(path) if isinstance(step, str)][-1] for path in given]
        if len(set(names)) < len(names):
            raise ValueError('two paths end alike; name them, as in { region = "seller.region" }')
        return dict(zip(names, given, strict=True))
    return value


Words = Annotated[tuple[str, ...], BeforeValidator(_words)]
Decimals = Annotated[int, Field(ge=0, le=38)]
Currency = Annotated[str, StringConstraints(to_upper=True)]
_STRICT = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class Registry(BaseModel):
    """A Schema Registry, which Avro and Protobuf need."""

    model_config = _STRICT

    url: str
    context: str = ""
    """Needed only where the registry cannot tell it from the topic's name."""
    username: str | None = None
    password: SecretStr = SecretStr("")
    token: SecretStr | None = None
    """A bearer token, in place of a user name and password."""
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: SecretStr = SecretStr("")

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        if "@" in url or "?" in url:
            raise ValueError("put credentials in `username` and `password`, or `token`, not in the URL")
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be like https://host:8081")
        return url


class Source(BaseModel):
    """The defaults read `{"id", "account", "timestamp", "amount"}` from the topic `transactions`."""

    model_config = _STRICT

    topic: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,249}$")] = "transactions"
    debezium: bool = False
    """Messages are change events, and paths lead into the table's row."""
    registry: Registry | None = None

    id: Words = ("id",)
    """Several fields are joined. A message without an id always counts."""
    repeated_ids: Literal["replace", "add"] | None = None
    """What an id means when it comes again with another amount or day. Unset, it is rejected."""
    account: Annotated[Words, Field(min_length=1)] = ("account",)
    """Several fields are joined by `separator`. One that ends in `?` may be empty."""
    separator: Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")] = ":"
    currency: str = "currency"
    entity: str = "entity"
    """The company. Left unset, it is not read from a field that is part of `account`."""

    timestamp: Annotated[str, StringConstraints(min_length=1)] = "timestamp"
    posted_at: str = "posted_at"
    zone: str | None = None
    """Of times that name none. By default, the ledger's."""
    local_epochs: bool = False
    """Times written as if in UTC are local times in `zone`, as in Debezium's columns without a zone."""

    amount: str = "amount"
    debit: str = ""
    credit: str = ""
    direction: str = ""
    debit_values: Words = ("debit", "d", "dr", "dbit")
    credit_values: Words = ("credit", "c", "cr", "crdt")
    flip_sign: bool = False
    minor_units: bool = False
    decimals: dict[Currency, Decimals] = {}
    """Of minor units, where ISO 4217 is silent or the feed departs from it. `*` stands for any other."""
    decimal_scale: Decimals | None = None
    """Amounts are Kafka Connect's base64 decimals of this scale, and no schema says so."""
    base64_digits: bool = False
    """Text such as `1200`, which may be a number or base64, is base64."""

    journal: str = "journal"
    """Groups the lines of one entry. Unlike `id`, it removes no repeats."""
    counterparty: str = "counterparty"
    reference: str = "reference"
    memo: str = "memo"
    document_date: str = "document_date"
    """The supplier's own date, like 2025-11-28."""
    department: str = "department"
    cost_centre: str = "cost_centre"
    source: str = "source"
    user: str = "user"
    dimensions: Annotated[dict[str, str], BeforeValidator(_named)] = {}
    """Further dimensions: a list of paths, or paths by name."""

    keep: dict[str, Words] = {}
    """Only lines with one of these values in each of these fields count."""
    ignore: dict[str, Words] = {}
    """Lines with one of these values in any of these fields do not count."""

    @property
    def account_paths(self) -> list[str]:
        return [path.removesuffix("?") for path in self.account]

    @property
    def entity_path(self) -> str:
        if "entity" in self.model_fields_set:
            return self.entity
        return self.dimensions.get("entity", "" if self.entity in self.account_paths else self.entity)

    @property
    def id_paths(self) -> list[str]:
        return list(filter(None, self.id))

    @property
    def amount_paths(self) -> list[str]:
        return [self.debit, self.credit] if self.debit else [self.amount]

    @property
    def has_entries(self) -> bool:
        return bool(paths.lines_array(self.paths))

    @property
    def ids_name_entries(self) -> bool:
        return self.has_entries and not paths.lines_array(self.id_paths)

    @property
    def paths(self) -> list[str]:
        """Every field that decides what is counted, once each."""
        every = [*self.id, *self.account_paths, self.currency, self.entity_path]
        every += [self.timestamp, self.posted_at]
        every += [*self.amount_paths, self.direction, *self.keep, *self.ignore]
        return list(dict.fromkeys(filter(None, every)))

    @property
    def detail_paths(self) -> dict[str, str]:
        named = {name: getattr(self, name) for name in DETAILS} | self.dimensions
        return {
            name: path
            for name, path in named.items()
            if path and (name, path) != ("entity", self.entity_path)
        }

    @property
    def detail_steps(self) -> dict[str, list[Steps]]:
        """Where each detail is looked for. Unless it is mapped, a line's own comes before its entry's."""
        array = paths.lines_array(self.paths)
        ways = {name: [paths.steps(path)] for name, path in self.detail_paths.items()}
        for name in ways.keys() - self.model_fields_set - self.dimensions.keys() if array else ():
            ways[name].insert(0, (*array, paths.EACH, name))
        return ways

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise ValueError(f"{zone!r} is not a time zone like America/New_York")
        return zone

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.debit) != bool(self.credit):
            raise ValueError("`debit` and `credit` go together")
        if self.debit and (self.direction or self.amount not in ("", "amount")):
            raise ValueError("`debit` and `credit` take the place of `amount` and `direction`")
        if {word.lower() for word in self.debit_values} & {word.lower() for word in self.credit_values}:
            raise ValueError("`debit_values` and `credit_values` share a value")
        if self.debezium and self.repeated_ids == "add":
            raise ValueError('a change event replaces its row, so `repeated_ids` cannot be "add"')
        if self.decimals and not self.minor_units:
            raise ValueError("`decimals` needs `minor_units = true`")
        for path in *self.account_paths, *self.amount_paths, *self.keep, *self.ignore:
            paths.steps(path)
        paths.tree(self.paths)
        if len({*DIMENSIONS, *self.dimensions}) > MAX_DIMENSIONS:
            raise ValueError(f"a source may have {MAX_DIMENSIONS} dimensions, the usual four among them")
        if paths.lines_array([*self.paths, *self.detail_paths.values()]) and not paths.lines_array(
            self.amount_paths
        ):
            raise ValueError("the amount must come from the array of lines too, as in lines[].amount")
        return self
