"""What the names of exports say of their kinship and their order."""

import re
from pathlib import PurePath

SAME_COPY_MS = 2000
"""Files that were written this close together were copied together, in no telling order."""

_YEAR_FIRST = r"(?:19|20)\d\d[-_./]?[01]\d(?:[-_./]?[0-3]\d(?:[-_T ]?\d\d(?:[-_.:h]?\d\d){1,2})?)?"
_YEAR_LAST = r"\d\d?[-_.]\d\d?[-_.](?:19|20)?\d\d|[0-3]\d[0-3]\d(?:19|20)\d\d"
_DATE = re.compile(rf"(?<!\d)(?:({_YEAR_FIRST})|{_YEAR_LAST}|[01]\d-[0-3]\d)(?!\d)")


def family_of(path: str) -> str:
    """What is left of a path without its dates: north-2025-06-01.csv and north-2025-06-02.csv share it."""
    return _DATE.sub("*", path)


def in_any_folder(family: str) -> str:
    """So that an export which is copied to an archive keeps its place in time."""
    return PurePath(family).name


def dated(path: str) -> str:
    """The digits of the year-first dates in its name, or else in its folders. They order a family."""
    found = "".join(_DATE.findall(PurePath(path).name)) or "".join(_DATE.findall(path))
    return re.sub(r"\D", "", found)


def names_a_day(path: str) -> bool:
    return any(len(re.sub(r"\D", "", found[0])) >= 8 for found in _DATE.finditer(PurePath(path).name))


def says_to_date(path: str) -> bool:
    return bool(re.search(r"(?i)[mqy]td|(month|quarter|year).?to.?date", PurePath(path).name))


def alike(path: str, other: str) -> bool:
    """They differ only in numbers, or one goes on where the other ends, as june and june-corrected do."""
    stems = sorted(re.sub(r"\d+", "0", str(PurePath(one).with_suffix(""))) for one in (path, other))
    return stems[1].startswith(stems[0])


def by_name(name: str) -> list[tuple[str, int]]:
    """A key that puts day-9 before day-10, and june before june-corrected."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", PurePath(name).stem)]
