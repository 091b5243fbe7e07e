"""Protobuf to plain values, by descriptors from the registry. Fields keep the names in their .proto file."""

import base64
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.text_format import Parse

MAX_VALUES = 2_000_000
"""In one message. Fields that are not sent take no bytes, yet each has a value."""
_MAX_DECIMAL_BYTES = 64
_CONFLUENT_DECIMAL = """
    name: "confluent/type/decimal.proto" package: "confluent.type" syntax: "proto3"
    message_type {
        name: "Decimal"
        field { name: "value" number: 1 label: LABEL_OPTIONAL type: TYPE_BYTES }
        field { name: "precision" number: 2 label: LABEL_OPTIONAL type: TYPE_UINT32 }
        field { name: "scale" number: 3 label: LABEL_OPTIONAL type: TYPE_INT32 }
    }
"""
Convert = Callable[[Any], Any]


class Reader:
    """Bad input raises almost anything."""

    def __init__(self, files: dict[str, str]) -> None:
        """By name, each as a descriptor in base64. The last is the schema, and may import the others."""
        self._files, self._pool = files, descriptor_pool.DescriptorPool()
        self._added: set[str] = set()
        *_, name = files
        self._add(name)
        self._file = FileDescriptorProto.FromString(base64.b64decode(files[name]))
        self._types: dict[tuple[int, ...], Any] = {}
        self._fields: dict[Any, list[tuple[str, bool, Convert | None]]] = {}
        self._values = 0

    def __call__(self, body: bytes) -> Any:
        indexes, start = _indexes(body)
        if indexes not in self._types:
            self._types[indexes] = self._type(indexes)
        self._values = 0
        return self._plain(self._types[indexes].FromString(body[start:]))

    def _add(self, name: str) -> None:
        if name in self._added:
            return
        self._added.add(name)
        file = _parsed(self._files[name]) if name in self._files else _built_in(name)
        file.name = name
        for imported in file.dependency:
            self._add(imported)
        self._pool.Add(file)

    def _type(self, indexes: tuple[int, ...]) -> Any:
        names, types = [self._file.package], self._file.message_type
        for index in indexes:
            names.append(types[index].name)
            types = types[index].nested_type
        return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(".".join(names).lstrip(".")))

    def _plain(self, message: Any) -> dict[str, Any]:
        kind = type(message)
        if kind not in self._fields:
            fields = message.DESCRIPTOR.fields
            self._fields[kind] = [(one.name, _optional(one), self._converter(one)) for one in fields]
        self._values += len(self._fields[kind]) + 1
        if self._values > MAX_VALUES:
            raise ValueError(f"it holds more than {MAX_VALUES:,} values")
        plain = {}
        for name, optional, convert in self._fields[kind]:
            if not optional or message.HasField(name):
                plain[name] = convert(getattr(message, name)) if convert else getattr(message, name)
        return plain

    def _converter(self, field: Any) -> Convert | None:
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_value = self._converter(field.message_type.fields_by_name["value"]) or (lambda value: value)
            return lambda items: {str(key): of_value(value) for key, value in items.items()}
        convert: Convert | None = None
        if field.message_type:
            convert = _WELL_KNOWN.get(field.message_type.full_name, self._plain)
        elif field.enum_type:
            convert = partial(_symbol, {value.number: value.name for value in field.enum_type.values})
        elif field.type == FieldDescriptor.TYPE_FLOAT:
            convert = _shortest
        if field.is_repeated:
            return (lambda items: list(map(convert, items))) if convert else list
        return convert


def _optional(field: Any) -> bool:
    return bool(field.has_presence and not field.has_default_value)


def _parsed(text: str) -> FileDescriptorProto:
    try:
        return FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
    except ValueError:
        raise ValueError("the registry does not give Protobuf schemas with format=serialized") from None


def _built_in(name: str) -> FileDescriptorProto:
    """What schemas import without a reference."""
    if name == "confluent/type/decimal.proto":
        return Parse(_CONFLUENT_DECIMAL, FileDescriptorProto())
    if name == "confluent/meta.proto":  # It declares only options, which reading can do without.
        return FileDescriptorProto(dependency=[descriptor_pb2.DESCRIPTOR.name])
    folder, _, file = name.removesuffix(".proto").rpartition("/")
    if folder not in ("google/protobuf", "google/type") or not file.isidentifier():
        raise ValueError(f"it imports {name}, and has no reference of that name")
    module = import_module(f"{folder.replace('/', '.')}.{file}_pb2")
    return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


def _indexes(body: bytes) -> tuple[tuple[int, ...], int]:
    """Which of the file's types the message has, and where the message starts. No index means the first."""
    if body[0] == 0:
        return (0,), 1
    numbers: list[int] = []
    number = shift = 0
    for at, byte in enumerate(body[:100], start=1):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            if number & 1:  # Negative, in the zigzag encoding.
                break
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]), at
    raise ValueError("it does not start with the indexes of its type")


def _symbol(names: dict[int, str], number: int) -> str | int:
    return names.get(number, number)


def _shortest(number: float) -> float:
    """So that 129.9 in 32 bits is not 129.899994."""
    return float(str(np.float32(number)))


def _timestamp(time: Any) -> datetime | str:
    try:
        return datetime.fromtimestamp(time.seconds, UTC).replace(microsecond=time.nanos // 1000)
    except (ValueError, OverflowError, OSError):
        return f"{time.seconds} (invalid)"


def _money(money: Any) -> dict[str, Any]:
    amount = Decimal(f"{money.units * 10**9 + money.nanos}E-9")
    return {
        "currency_code": money.currency_code,
        "units": money.units,
        "nanos": money.nanos,
        "amount": amount,
    }


def _decimal(decimal: Any) -> Decimal | str:
    if len(decimal.value) > _MAX_DECIMAL_BYTES:
        return "a decimal with too many digits"
    return Decimal(f"{int.from_bytes(decimal.value, signed=True)}E{-decimal.scale}")


_WRAPPED = ("Double", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
_WELL_KNOWN: dict[str, Convert] = {
    **{f"google.protobuf.{name}Value": lambda wrapper: wrapper.value for name in _WRAPPED},
    "google.protobuf.FloatValue": lambda wrapper: _shortest(wrapper.value),
    "google.protobuf.Timestamp": _timestamp,
    "google.type.Date": lambda date: f"{date.year:04}-{date.month:02}-{date.day:02}",
    "google.type.Decimal": lambda decimal: decimal.value,
    "google.type.Money": _money,
    "confluent.type.Decimal": _decimal,
}
