"""The tables of docs/kafka.md, so that tests do just what a reader would."""

import re
from pathlib import Path

_PAGE = (Path(__file__).parents[2] / "docs/kafka.md").read_text()


def _rows(heading):
    section = _PAGE.partition(f"## {heading}\n")[2].partition("\n#")[0]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| ")][1:]


def _quoted(cell):
    return re.findall("`([^`]+)`", cell)


def topics(prefix, partitions):
    """As `create_topics` takes them."""
    return {
        f"{prefix}.{name}": {
            "num_partitions": 1 if count.strip() == "1" else partitions,
            "configs": dict(setting.split("=") for setting in _quoted(settings)),
        }
        for names, count, settings, _ in _rows("Making the topics by hand")
        for name in _quoted(names)
    }


def permissions(prefix, source):
    """Each as a resource's type, its name, whether that is a prefix, and an operation."""
    return [
        (_quoted(kind)[0], f"{prefix}." if "prefix" in name else source, "prefix" in name, operation)
        for kind, name, operations, _ in _rows("Permissions")
        for operation in _quoted(operations)
    ]
