"""`python -m benchmarks.errors [PART ...]`. The peers' lists and the large database are cached."""

import argparse
import os
from pathlib import Path

from benchmarks.errors import cost, recall
from benchmarks.quality.__main__ import markdown

PARTS = {"recall": recall.tables, "cost": cost.tables}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.errors", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; both by default")
    add("--data", type=Path, default=os.environ.get("LEDGERWATCH_DATA"), help="holds the real ledgers")
    add("--lines", type=int, default=10_000_000, help="stored, for `cost`")
    add("--cache", type=Path, default=Path(".cache/bench-errors"))
    given = parser.parse_args()
    parts = given.parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no part {min(unknown)}. The parts are {', '.join(PARTS)}")
    if "recall" in parts and not (given.data and (given.data / "leeds").is_dir()):
        parser.error("`recall` needs --data or LEDGERWATCH_DATA, with the real ledgers in it")
    for part in parts:
        print(f"## {part}\n")
        for table in PARTS[part](given):
            print(markdown(table), flush=True)


if __name__ == "__main__":
    main()
