"""Learned embeddings and responses, stored as data alone: loading them runs no code."""

import re
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import orjson
import xxhash
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats

VERSION = 2
"""Version 1 held more arrays, which are passed over."""
DIMENSIONS = 16
BEFORE, AFTER = 14, 30
LAGS = np.arange(-BEFORE, AFTER + 1)
"""A response window, in days from the event's start."""
PHASES = ("pre", "during", "post-early", "post-late")
PATH_DAYS = 1096
MANIFEST, ARRAYS = "embeddings.json", "embeddings.safetensors"


@dataclass(frozen=True)
class Occurrence:
    key: str
    kind: str
    start: date
    end: date


def phase_lags(length: int) -> tuple[range, ...]:
    """Each of PHASES, in days from the start of an event that lasts `length` days."""
    length = min(length, AFTER + 1)
    late = min(length + 7, AFTER + 1)
    return range(-BEFORE, 0), range(length), range(length, late), range(late, AFTER + 1)


def _shapes(occurrences: int, profiles: int) -> dict[str, tuple[int, ...]]:
    return {
        "vectors": (occurrences, DIMENSIONS),
        "phases": (occurrences, len(PHASES), DIMENSIONS),
        "lifts": (occurrences, profiles, len(LAGS)),
        "paths": (profiles, PATH_DAYS),
    }


def _empty(name: str) -> Floats:
    return np.zeros(_shapes(0, 0)[name])


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Lifts and paths are in units of an account's typical active day, signed as that day is."""

    occurrences: tuple[Occurrence, ...] = ()
    profiles: tuple[str, ...] = ()
    until: date = date.min
    """The first day that was not learned from."""
    vectors: Floats = field(default_factory=lambda: _empty("vectors"))
    """(occurrences, DIMENSIONS), each of length 1."""
    phases: Floats = field(default_factory=lambda: _empty("phases"))
    """(occurrences, PHASES, DIMENSIONS)."""
    lifts: Floats = field(default_factory=lambda: _empty("lifts"))
    """(occurrences, profiles, LAGS). Actual less baseline, over the profile's accounts. NaN: not seen."""
    paths: Floats = field(default_factory=lambda: _empty("paths"))
    """(profiles, PATH_DAYS). The profile's average account on the days just before `until`. NaN: not seen."""

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(occurrence.key for occurrence in self.occurrences)

    def earlier(self, key: str, before: date) -> list[int]:
        """The event's occurrences that were learned only from days before `before`."""
        return [
            index
            for index, seen in enumerate(self.occurrences)
            if seen.key == key and min(seen.start + timedelta(AFTER + 1), self.until) <= before
        ]

    def vector(self, key: str, before: date) -> Floats | None:
        """(DIMENSIONS,). The mean of the earlier occurrences, if there are any."""
        found = self.earlier(key, before)
        return self.vectors[found].mean(axis=0) if found else None

    def phase_vectors(self, key: str, before: date) -> Floats | None:
        """(PHASES, DIMENSIONS)."""
        found = self.earlier(key, before)
        return self.phases[found].mean(axis=0) if found else None

    @cached_property
    def digest(self) -> str:
        """Identifies the contents."""
        return _digest(self._manifest(), self._arrays())

    def save(self, folder: Path | str) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ARRAYS).write_bytes(self._arrays())
        manifest = {**self._manifest(), "digest": self.digest}
        (folder / MANIFEST).write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))

    @classmethod
    def load(cls, folder: Path | str) -> "Embeddings":
        try:
            manifest = orjson.loads((Path(folder) / MANIFEST).read_bytes())
            if manifest["version"] not in range(1, VERSION + 1):
                raise ValueError(
                    f"they are version {manifest['version']}, and this Ledgerwatch reads 1 to {VERSION}"
                )
            stored = (Path(folder) / ARRAYS).read_bytes()
            occurrences = tuple(
                Occurrence(key, kind, date.fromisoformat(start), date.fromisoformat(end))
                for key, kind, start, end in manifest["occurrences"]
            )
            profiles = tuple(manifest["profiles"])
            shapes = _shapes(len(occurrences), len(profiles))
            arrays = {name: array for name, array in load(stored).items() if name in shapes}
            if {name: array.shape for name, array in arrays.items()} != shapes:
                raise ValueError(f"{ARRAYS} does not have the arrays that {MANIFEST} describes")
            loaded = cls(occurrences, profiles, date.fromisoformat(manifest["until"]), **arrays)
            if _digest(loaded._manifest() | {"version": manifest["version"]}, stored) != manifest["digest"]:
                raise ValueError("their digest is wrong, so they were edited or only partly written")
        except KeyError as error:
            raise InputError(f"Cannot load the embeddings in {folder}: {MANIFEST} has no {error}") from error
        except (OSError, ValueError, TypeError, RecursionError, SafetensorError) as error:
            raise InputError(f"Cannot load the embeddings in {folder}: {error}") from error
        return loaded

    def _manifest(self) -> dict[str, object]:
        return {
            "version": VERSION,
            "until": self.until.isoformat(),
            "profiles": self.profiles,
            "occurrences": [
                (o.key, o.kind, o.start.isoformat(), o.end.isoformat()) for o in self.occurrences
            ],
        }

    def _arrays(self) -> bytes:
        return save({name: np.ascontiguousarray(getattr(self, name), np.float64) for name in _shapes(0, 0)})


def _digest(manifest: dict[str, object], arrays: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(_as_hashed(manifest) + arrays)


def _as_hashed(manifest: dict[str, object]) -> bytes:
    """Saved digests are of JSON in ASCII, with a space after each comma and colon."""

    def escaped(match: re.Match[str]) -> str:
        return "".join(f"\\u{unit}" for unit in match[0].encode("utf-16-be").hex(" ", 2).split())

    return re.sub("[^ -~]", escaped, msgspec.json.format(orjson.dumps(manifest), indent=0).decode()).encode()
