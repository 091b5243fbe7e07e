"""Shows a person how some messages are read, and what looks wrong with the mapping."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec
import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.deduplication import Deduplication
from ledgerwatch.engine.days import Days, to_date
from ledgerwatch.engine.lines import ADD, NO_TIME, REVERSE, Lines, Rejected, Rows, series_of
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.decoded import Decoded, Message
from ledgerwatch.ingest.decoder import Decoder
from ledgerwatch.ingest.messages.documents import Documents
from ledgerwatch.ingest.messages.faults import Unreadable
from ledgerwatch.ingest.messages.registry import Schemas
from ledgerwatch.ingest.source import Source

_SHOWN_LINES, _SHOWN_FIELDS, _SHOWN_CHARACTERS = 6, 60, 300
_FLATTENED = ("__op", "__deleted")
_JSON = msgspec.json.Encoder(decimal_format="number")
_INDEX, _SPECIAL = re.compile(r"\[[0-9]+\]"), re.compile(r"[.\[\]]")


@dataclass(frozen=True)
class Preview:
    counted: int
    ignored: int
    rejected: int
    """These three count messages."""
    examples: list[str]
    advice: list[str]


def preview(
    name: str, source: Source, days: Days, messages: Sequence[tuple[int, Message]], now_ms: int, show: int
) -> Preview:
    """`messages` are pairs of partition and message, newest first."""
    decoder, documents = Decoder(name, source, days), Documents(Any, Schemas(source), fraction=Decimal)
    oldest_first = sorted(range(len(messages)), key=lambda at: (messages[at][1].timestamp or 0, -at))
    decoded = {at: decoder.decode([messages[at][1]], messages[at][0], now_ms) for at in oldest_first}
    repeats = _refused(decoded)
    results = [repeats.get(at, decoded[at]) for at in range(len(messages))]
    contents = [_content(documents, message) for _, message in messages]
    # The newest, and then one of each kind of rejection.
    causes = {
        result.rejected[0].code: at for at, result in reversed(list(enumerate(results))) if result.rejected
    }
    examples = []
    for index in sorted({*range(min(show, len(messages))), *causes.values()}):
        (partition, message), content = messages[index], contents[index]
        text = content if isinstance(content, str) else _JSON.encode(content).decode()
        examples.append(f"partition {partition}, offset {message.offset}: {_shortened(text)}")
        examples += [f"  -> {outcome}" for outcome in _outcome(results[index])]
    rejected = sum(len(one.rejected) for one in results)
    counted = sum(len(_read(one)) > 0 and not one.rejected for one in results)
    advice = list(_advice(source, results, contents))
    deletes = any(message.key and message.value is None and not message.headers for _, message in messages)
    if deletes and not source.debezium and source.repeated_ids != "replace":
        advice.append('Null values are ignored. If they delete rows, set `repeated_ids = "replace"`.')
    if repeats:
        advice.append(
            f"An id comes again with another amount or day in {len(repeats):,} of these. Set "
            '`repeated_ids = "replace"` if those are corrections, or `"add"` if they are further lines.'
        )
    return Preview(counted, len(results) - counted - rejected, rejected, examples, advice)


def _refused(decoded: dict[int, Decoded]) -> dict[int, Decoded]:
    """The messages that a worker would reject for repeating an id. `decoded` has the oldest first."""
    owners = [at for at, one in decoded.items() for _ in range(len(one.lines))]
    admitted = Deduplication(State()).admit(Lines.concatenate([one.lines for one in decoded.values()]))
    return {
        owners[line]: replace(decoded[owners[line]], lines=Lines.none(), rejected=[Rejected(code, reason)])
        for line, code, reason in admitted.refused
    }


def _content(documents: Documents, message: Message) -> Any:
    """Without Kafka Connect's schema, which is long. As text, if it is not a document."""
    with suppress(Unreadable, InvalidOperation):
        content = documents.read(message.value, message)
        wrapped = isinstance(content, dict) and content.keys() == {"schema", "payload"}
        return {"payload": content["payload"]} if wrapped else content
    return (message.value or b"")[:_SHOWN_CHARACTERS].decode(errors="backslashreplace")


def _read(result: Decoded) -> Rows:
    return result.lines.rows[np.isin(result.lines.rows["action"], (ADD, REVERSE))]


def _outcome(result: Decoded) -> Iterator[str]:
    rows = _read(result)
    if result.rejected or not len(rows):
        yield f"rejected: {result.rejected[0].reason}" if result.rejected else "ignored"
    for row, amount in zip(rows[:_SHOWN_LINES], money.to_ints(rows["amount"]), strict=False):
        account, currency, entity = series_of(result.lines.names[row["series"]])
        account = f"{entity}  {account}".strip()
        size = f"{money.text(amount)} {currency}".strip()
        line = f"{to_date(int(row['day']))}  {account}  {size} ({'credit' if amount < 0 else 'debit'})"
        yield f"{line}, reversed" if row["action"] == REVERSE else line
    if len(rows) > _SHOWN_LINES:
        yield f"and {len(rows) - _SHOWN_LINES:,} more lines"


def _advice(source: Source, results: list[Decoded], contents: list[Any]) -> Iterator[str]:
    objects = [content for content in contents if isinstance(content, dict)]
    changes = [change for each in objects if _is_change(change := each.get("payload", each))]
    if changes and not source.debezium:
        yield "These are Debezium's change events. Set `debezium = true`, and give paths within the row."
    flattened = any(name.removeprefix("payload.") in _FLATTENED for each in objects for name in _fields(each))
    if flattened and source.repeated_ids != "replace":
        yield (
            "Debezium's ExtractNewRecordState has flattened these, so updates and deletes repeat an id. "
            'Set `repeated_ids = "replace"`, or read the change events themselves.'
        )
    rows = [change.get("after") or change.get("before") for change in changes] or objects
    fields = Counter(field for row in rows for field in dict.fromkeys(_fields(row)))
    optional = [
        name for name in ("id", "currency", "entity", "posted_at") if name not in source.model_fields_set
    ]
    expected = source.model_copy(update=dict.fromkeys(optional, "")).paths
    mapped = source.model_fields_set | source.dimensions.keys()
    expected += [path for name, path in source.detail_paths.items() if name in mapped]
    missing = [path for path in expected if path not in source.ignore and not _occurs(path, fields)]
    if fields and missing:
        found = ", ".join(_shortened(field) for field, _ in fields.most_common(_SHOWN_FIELDS))
        yield f"No message has {', '.join(missing)}. Their fields are: {found}"
    prints = [int(one) for result in results for one in result.lines.rows["identity"]]
    if prints and not any(prints):
        yield "No line has an id, so a message that is sent twice counts twice. Set `id` if there is one."
    added = [one for one in results if (one.lines.rows["action"] == ADD).any()]
    if added and all(one.lines.rows["time"].max(initial=one.snapshot_time) == NO_TIME for one in added):
        yield (
            "Every line is dated after its message was written, and such lines close no day. "
            "Check `zone`, or set `posted_at` to when a line was booked."
        )
    if objects and all(result.ignored and not len(result.lines) for result in results):
        yield "Every message is ignored. Are `keep` and `ignore` right?"


def _is_change(content: Any) -> bool:
    return isinstance(content, dict) and "op" in content and ("after" in content or "before" in content)


def _occurs(path: str, fields: Counter[str]) -> bool:
    general = _INDEX.sub("[]", path)
    return general in fields or f"{general}.scale" in fields  # A decimal may carry its own scale.


def _fields(value: Any, path: str = "") -> Iterator[str]:
    """As paths that a source could map."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _fields(member, ".".join(filter(None, (path, _SPECIAL.sub(r"\\\g<0>", name)))))
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, f"{path}[]")
    elif path:
        yield path


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
