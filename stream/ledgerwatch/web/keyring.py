"""Where the app looks up tokens and sessions."""

from collections.abc import Iterator
from contextlib import suppress

from ledgerwatch.database import Database, credentials, open_database
from ledgerwatch.database.credentials import Credential, Kind
from ledgerwatch.settings import Settings
from ledgerwatch_models.errors import InputError, ServiceError


class Keyring:
    def __init__(self, own: Database, tokens_of: Settings | None = None) -> None:
        """The demo has its own database, but `ledgerwatch token` writes to the one that `tokens_of` names."""
        self.own, self._tokens_of = own, tokens_of
        self._other: Database | None = None

    def find(self, kind: Kind, secret: str) -> tuple[Credential, Database] | None:
        """With the database that holds it."""
        for database in self._databases() if secret else ():
            with database.reading() as connection:
                if found := credentials.find(connection, kind, secret):
                    return found, database
        return None

    def _databases(self) -> Iterator[Database]:
        yield self.own
        if self._tokens_of and not self._other:
            with suppress(InputError, ServiceError):  # No token has been made yet.
                self._other = open_database(self._tokens_of, create=False)
        if self._other:
            yield self._other
