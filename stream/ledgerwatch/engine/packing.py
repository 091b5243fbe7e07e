"""The stored form of state and internal records: a version byte, then zstd around MessagePack."""

import ast
from functools import cache
from typing import Any, TypeVar

import cramjam
import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from ledgerwatch_models.errors import InputError

FORMAT = 3
MAX_RECORD_BYTES = 800_000
"""Well inside a broker's default limit of 1 MiB."""

T = TypeVar("T")
_TEXT = pa.schema([("text", pa.string())])
_LONG_FRAME = 1000
_SMALL, _QUICK = pa.Codec("zstd", 1), pa.Codec("zstd", -3)
"""Arrow's are a quarter quicker than cramjam's, but read only what they know the length of."""


def pack(value: object, *, passing: bool = False) -> bytes:
    """Lines that are only `passing` through a queue are packed for speed, and not for size."""
    codec = _QUICK if passing else _SMALL
    return bytes([FORMAT]) + memoryview(codec.compress(_ENCODER.encode(value)))


def unpack(packed: bytes, kind: type[T]) -> T:
    """A record of an earlier format has to pass through `ledgerwatch.upgrade` first."""
    if packed[0] != FORMAT:
        raise InputError(
            f"a stored record has format {packed[0]}, but this release reads {FORMAT}: upgrade it"
        )
    value: T = _decoder(kind).decode(cramjam.zstd.decompress(memoryview(packed)[1:]))  # type: ignore[arg-type]
    return value


# An array carries its own layout, so that a later release can migrate it field by field.
def _encode_array(array: Any) -> object:
    if isinstance(array, pa.StringArray):
        return memoryview(pa.record_batch([array], _TEXT).serialize())
    if isinstance(array, pl.DataFrame):
        return _encode_frame(array)
    flat = np.ascontiguousarray(array).reshape(-1)
    return _describe(array.dtype), array.shape, flat.view(np.uint8).data


def decode_array(kind: type, parts: Any) -> Any:
    if kind is pa.StringArray:
        return pa.ipc.read_record_batch(pa.py_buffer(parts), _TEXT).column(0)
    if kind is pl.DataFrame:
        return _decode_frame(*parts)
    layout, shape, data = parts
    return np.frombuffer(bytearray(data), _dtype(layout)).reshape(shape)


def _encode_frame(frame: pl.DataFrame) -> tuple[memoryview, list[str], dict[str, str]]:
    """A text that is the same in every row, such as a detail that the ledger lacks, is kept once."""
    frame, constants, texts = frame.rechunk(), {}, pl.col(pl.String)
    if len(frame) >= _LONG_FRAME and set(frame.dtypes) > {pl.String()}:
        alike = frame.select(texts.eq_missing(texts.first()).all() & texts.first().is_not_null())
        first = frame.head(1)
        constants = {column.name: first[column.name].item() for column in alike if column.item()}
    rest = frame.drop(constants) if constants else frame
    return rest.write_ipc_stream(None, compression="uncompressed").getbuffer(), frame.columns, constants


def _decode_frame(stream: bytes, columns: list[str], constants: dict[str, str]) -> pl.DataFrame:
    frame = pl.read_ipc_stream(bytes(stream))
    return with_constants(frame, constants)[columns] if constants else frame


def with_constants(frame: pl.DataFrame, constants: dict[str, str]) -> pl.DataFrame:
    """Polars holds such a column as one value, which costs nothing to keep, filter or sort."""
    return frame.with_columns(pl.lit(text).alias(name) for name, text in constants.items())


@cache
def _describe(dtype: np.dtype[Any]) -> str:
    return repr(dtype_to_descr(dtype))


@cache
def _dtype(layout: str) -> np.dtype[Any]:
    return descr_to_dtype(ast.literal_eval(layout))


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=decode_array)


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_encode_array)
