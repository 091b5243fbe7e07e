"""The consumers that every topic is read with.

aiokafka's own inflates all that it has fetched at once, fails on a transaction marker that the log cleaner
has emptied, and copies each record in Python, which costs nearly as much as decoding it.
These use private parts of the pinned release; tests/feeds/test_bulk.py compares them with the stock consumer.
"""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import FetchResult
from aiokafka.errors import CorruptRecordException
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

MAX_BYTES = 16 * 2**20
"""`getmany` inflates no further batch of a partition once it holds this much."""


class BulkConsumer(AIOKafkaConsumer):  # type: ignore[misc]
    """`getmany` gives committed messages with an offset, key, value, timestamp and headers, and no more."""

    _whole_records = False

    async def start(self) -> None:
        await super().start()
        self._fetcher._records = _Results(self._whole_records)


class RecordConsumer(BulkConsumer):
    """`getmany` gives ConsumerRecords, which also know their topic and partition."""

    _whole_records = True


def size(message: Any) -> int:
    headers = sum(len(name) + len(value or b"") for name, value in message.headers) if message.headers else 0
    return len(message.key or b"") + len(message.value or b"") + headers


class _Results(OrderedDict[TopicPartition, Any]):
    def __init__(self, whole_records: bool) -> None:
        super().__init__()
        self._whole_records = whole_records

    def __setitem__(self, partition: TopicPartition, result: Any) -> None:
        if isinstance(result, FetchResult):  # The fetcher takes a subclass for an error.
            result.getall = _Unread(result, self._whole_records).take
        super().__setitem__(partition, result)


class _Unread:
    def __init__(self, result: FetchResult, whole_records: bool) -> None:
        self._result, self._whole_records, self._fetched = result, whole_records, result._partition_records
        self._fetched._records_iterator = None  # It refers to its owner, and would keep the bytes alive.
        self._batches = _committed_batches(self._fetched)
        self._rest: Iterator[Any] = iter(())
        self._compressed = False

    def take(self, limit: int | None = None) -> list[Any]:
        result, partition = self._result, self._result._topic_partition
        if not result.check_assignment(partition):
            return []
        messages, finished = self._read(limit)
        if not finished:
            self._fetched.next_fetch_offset = messages[-1].offset + 1
        result._update_position()
        if finished:
            result._partition_records = None
            del result.getall
        if self._whole_records:
            return [self._fetched._consumer_record(partition, message) for message in messages]
        return messages

    def _read(self, limit: int | None) -> tuple[list[Any], bool]:
        messages: list[Any] = []
        inflated = 0
        while True:
            part = list(islice(self._rest, limit and limit - len(messages)))
            messages += part
            if self._compressed:  # the size of a fetch already bounds the others
                inflated += sum(map(size, part))
            if len(messages) == limit or inflated >= MAX_BYTES:
                return messages, False
            if (batch := next(self._batches, None)) is None:
                return messages, True
            self._rest = _from_offset(batch, self._fetched.next_fetch_offset)
            self._compressed = bool(getattr(batch, "compression_type", True))  # old formats do not say


def _from_offset(batch: Any, first: int) -> Iterator[Any]:
    """A batch that is asked again after its end fails, and `chain` never asks again."""
    return chain(dropwhile(lambda message: message.offset < first, batch))


def _committed_batches(fetched: Any) -> Iterator[Any]:
    """Moves the offset past each batch once it has been read or skipped."""
    while fetched._records.has_next():
        batch = fetched._records.next_batch()
        if not batch.validate_crc():
            raise CorruptRecordException(f"{fetched._tp} is corrupt at offset {fetched.next_fetch_offset}")
        if batch.is_transactional:
            fetched._consume_aborted_up_to(batch.base_offset)
        if batch.is_control_batch:
            # The log cleaner may have left the batch and removed its marker (KAFKA-7467).
            if any(ControlRecord.parse(marker.key) == ABORT_MARKER for marker in batch):
                fetched._aborted_producers.discard(batch.producer_id)
        elif not (batch.is_transactional and batch.producer_id in fetched._aborted_producers):
            yield batch
        fetched.next_fetch_offset = batch.next_offset
