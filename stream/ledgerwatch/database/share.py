"""Which part of a ledger a writer stores. Each has some of the entities, and all that is theirs."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select, true

from ledgerwatch.database import bulk, schema
from ledgerwatch.engine.entities import home_of

_BATCHES = 2**20


@dataclass(frozen=True)
class Share:
    partition: int = 0
    partitions: int = 1

    def own(self, name: str) -> str:
        """Its name for a mark that each writer has."""
        return f"{name} in {self.partition}" if self.partition else name

    @property
    def first_batch(self) -> int:
        return self.partition * _BATCHES

    def has_batch(self, batch: ColumnElement[int]) -> ColumnElement[bool]:
        return batch.between(self.first_batch, self.first_batch + _BATCHES - 1)

    def has_entity(self, entity: str | None) -> bool:
        return home_of(entity, self.partitions) == self.partition

    def has_series(self, connection: Connection, series: ColumnElement[int]) -> ColumnElement[bool]:
        if self.partitions == 1:
            return true()
        entity = schema.series.c.entity
        own = filter(self.has_entity, connection.scalars(select(entity).distinct()).all())
        return series.in_(select(schema.series.c.id).where(bulk.among(connection, entity, own)))


WHOLE = Share()
