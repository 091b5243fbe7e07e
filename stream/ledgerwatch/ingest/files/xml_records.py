"""Streams an XML file as small records. With no DOCTYPE allowed, no entity is ever expanded or fetched."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from xml.parsers import expat

from ledgerwatch.ingest.files.refusals import CutOff
from ledgerwatch_models.errors import InputError

MAX_DEPTH = 64
MAX_RECORD_BYTES = 16 << 20
"""Of one element's text or tag."""
_BYTES_AT_A_TIME = 1 << 16


@dataclass(frozen=True, slots=True)
class Record:
    """An element, with its texts by paths like `Amount`, `Debit/Amount` or `@Index`. The first counts."""

    name: str
    line: int
    fields: dict[str, str]
    within: "Record | None"  # which so far has the fields that stand before this one

    def get(self, *paths: str) -> str:
        """The first of these that is not blank."""
        for path in paths:
            if text := self.fields.get(path):
                return text
        return ""


class _Collector:
    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        self.done: list[Record] = []
        self.root, self.last_tag = "", 0
        self._path, self._wanted = path, wanted
        self._record: Record | None = None
        self._open = [("", "", 0)]  # each element's name, its path in its record, and where its text starts
        self._texts: list[str] = []
        self.parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = lambda *_: self.refuse("has a DOCTYPE, which is not read. Remove it")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._texts.append

    def refuse(self, cause: str) -> None:
        raise InputError(f"{self._path}, line {self.parser.CurrentLineNumber}: {cause}")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name, (parent, above, _) = tag.rpartition(" ")[2], self._open[-1]
        self.root, self.last_tag = self.root or name, self.parser.CurrentByteIndex
        if len(self._open) > MAX_DEPTH:
            self.refuse(f"is nested past the limit of {MAX_DEPTH} elements")
        path = f"{above}/{name}" if above else name
        if f"{parent}/{name}" in self._wanted:
            self._record, path = Record(name, self.parser.CurrentLineNumber, {}, self._record), ""
        if self._record:
            for key, value in attributes.items():
                self._record.fields.setdefault(f"{path}@{key.rpartition(' ')[2]}", value)
        self._open.append((name, path, len(self._texts)))

    def _end(self, _: str) -> None:
        _, path, start = self._open.pop()
        if self._record and path:
            self._record.fields.setdefault(path, "".join(self._texts[start:]).strip())
            return
        self._texts.clear()
        if self._record:
            self.done.append(self._record)
            self._record = self._record.within

    def read(self, file: IO[bytes]) -> Iterator[None]:
        """Pauses after each piece."""
        piece, size = b"", 0
        try:
            while piece := file.read(_BYTES_AT_A_TIME):
                self.parser.Parse(piece)
                if (size := size + len(piece)) - self.last_tag > MAX_RECORD_BYTES:
                    self.refuse(f"has a text past the limit of {MAX_RECORD_BYTES >> 20} MiB")
                yield
            self.parser.Parse(b"", True)
            yield
        except expat.ExpatError as error:
            place = f"{self._path}, line {error.lineno}"
            if not piece:
                raise CutOff(f"{place}: seems cut off, since its XML does not end") from None
            raise InputError(f"{place}: is not well-formed XML: {expat.ErrorString(error.code)}") from None
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            raise InputError(f"{self._path}: {error}. Export it in UTF-8") from None


def root_name(path: Path) -> str:
    collector = _Collector(path, ())
    with path.open("rb") as file:
        return next((collector.root for _ in collector.read(file) if collector.root), "")


def xml_records(path: Path, file: IO[bytes], wanted: Collection[str]) -> Iterator[Record]:
    """Each element that is wanted as `parent/name`, in any namespace, once it has ended."""
    collector = _Collector(path, wanted)
    for _ in collector.read(file):
        yield from collector.done
        collector.done.clear()
