"""Field paths, such as `data.amount`, `legs[0].account` and `lines[].amount`."""

import re
from collections.abc import Iterable
from typing import Any

EACH = -1
"""The step `[]`: every item of the array that holds an entry's lines."""

Steps = tuple[str | int, ...]
Tree = dict[str | int, Any]
"""Steps to their subtrees. A field's subtree is empty."""

_NAME = r'(?:[^.\[\]\\"\x00-\x1f]|\\[.\[\]])+'
_INDEX = r"\[([0-9]{0,2})\]"
_PATH = re.compile(rf"{_NAME}(?:\.{_NAME}|{_INDEX})*")
_STEP = re.compile(rf"({_NAME})|{_INDEX}")


def steps(path: str) -> Steps:
    if not _PATH.fullmatch(path):
        raise ValueError(f"{path!r} is not a field path like data.amount, legs[0].amount or lines[].amount")
    return tuple(
        name.replace("\\", "") if name else int(index or EACH) for name, index in _STEP.findall(path)
    )


def lines_array(paths: Iterable[str]) -> Steps:
    """The way to the array that the paths step through with `[]`. Empty if none does."""
    through = [way for way in map(steps, paths) if EACH in way]
    arrays = {way[: way.index(EACH)] for way in through}
    if len(arrays) > 1 or any(way.count(EACH) > 1 for way in through):
        raise ValueError("all paths with [] must go through one and the same array")
    return arrays.pop() if arrays else ()


def alike(step: str | int, other: str | int) -> bool:
    """Whether one value can be stepped into in both ways."""
    return type(step) is type(other) and (step == EACH) == (other == EACH)


def tree(paths: Iterable[str]) -> Tree:
    root: Tree = {}
    fields = []
    for path in paths:
        node = root
        for step in steps(path):
            if not all(alike(step, other) for other in node):
                raise ValueError(f"{path!r} takes as an array what another path takes otherwise")
            node = node.setdefault(step, {})
        fields.append((path, node))
    for path, node in fields:
        if node:
            raise ValueError(f"{path!r} is mapped as a value, but another path goes through it")
    return root
