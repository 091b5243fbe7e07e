"""A consumer that hands over the records of aiokafka's compiled parser as they are.

aiokafka copies each one into a ConsumerRecord in Python, which costs nearly as much as decoding it.
This uses private parts of the pinned release; tests/feeds/test_bulk.py compares it with the stock consumer.
"""

from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from itertools import chain, dropwhile, islice
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import FetchResult
from aiokafka.errors import CorruptRecordException


class BulkConsumer(AIOKafkaConsumer):  # type: ignore[misc]
    """`getmany` gives committed messages with an offset, key, value, timestamp and headers, and no more."""

    async def start(self) -> None:
        await super().start()
        self._fetcher._records = _Results()


class _Results(OrderedDict[TopicPartition, Any]):
    def __setitem__(self, partition: TopicPartition, result: Any) -> None:
        if isinstance(result, FetchResult):  # The fetcher takes a subclass for an error.
            fetched = result._partition_records
            first, messages = fetched.next_fetch_offset, chain.from_iterable(_committed_batches(fetched))
            result.getall = partial(_take, result, dropwhile(lambda one: one.offset < first, messages))
            fetched._records_iterator = None  # It refers to its owner, and would keep the bytes alive.
        super().__setitem__(partition, result)


def _take(result: FetchResult, unread: Iterator[Any], limit: int | None = None) -> list[Any]:
    if not result.check_assignment(result._topic_partition):
        return []
    messages = list(islice(unread, limit))
    if len(messages) == limit:
        result._partition_records.next_fetch_offset = messages[-1].offset + 1
    result._update_position()
    if len(messages) != limit:
        result._partition_records = None
        del result.getall
    return messages


def _committed_batches(fetched: Any) -> Iterator[Any]:
    """Moves the offset past each batch once it has been read or skipped."""
    while fetched._records.has_next():
        batch = fetched._records.next_batch()
        if not batch.validate_crc():
            raise CorruptRecordException(f"{fetched._tp} is corrupt at offset {fetched.next_fetch_offset}")
        if batch.is_transactional:
            fetched._consume_aborted_up_to(batch.base_offset)
        if batch.is_control_batch:
            if fetched._contains_abort_marker(batch):
                fetched._aborted_producers.discard(batch.producer_id)
        elif not (batch.is_transactional and batch.producer_id in fetched._aborted_producers):
            yield batch
        fetched.next_fetch_offset = batch.next_offset
