"""A database is fed by one service, or by `watch`. Two would add their lines together."""

import logging
from datetime import UTC, datetime

from ledgerwatch.database import marks
from ledgerwatch.database.connection import Lock, default_path
from ledgerwatch.database.store import Database, open_database
from ledgerwatch.settings import Settings
from ledgerwatch_models.errors import InputError

log = logging.getLogger(__name__)
WATCH = -1
_OWNER = "owner"


def open_as_owner(settings: Settings, owner: int) -> Database:
    """`owner` is WATCH, or the instant at which a service's topics were made."""
    database = open_database(settings)
    with database.writing(Lock.STORE) as connection:
        if (stored := marks.read(connection, _OWNER)) is None:
            marks.write(connection, _OWNER, stored := owner)
    if stored == owner:
        return database
    database.close()
    if settings.database.url or WATCH in (stored, owner):
        feeder = "`ledgerwatch watch`" if stored == WATCH else "a service on other Kafka topics"
        raise InputError(
            f"the database {database.name} is fed by {feeder}. Set another `url` under [database], "
            "or another `prefix` under [kafka]"
        )
    # The topics were made again under the same prefix, as on a new trial broker.
    path = default_path(settings.kafka.prefix)
    aside = f"{path.name}.until-{datetime.now(UTC):%Y%m%dT%H%M%S}"
    for suffix in "-shm", "-wal", "":
        if (part := path.with_name(path.name + suffix)).exists():
            part.rename(path.with_name(aside + suffix))
    log.warning("%s belonged to earlier topics, and is kept as %s", path, aside)
    return open_as_owner(settings, owner)
