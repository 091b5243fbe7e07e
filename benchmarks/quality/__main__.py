"""`python -m benchmarks.quality [PART ...]`. Stop it at any time: forecasts are cached."""

import argparse
import os
from pathlib import Path

from benchmarks.quality import ablation, backtests, embeddings, real, related
from ledgerwatch import Settings

PARTS = {
    "real": real.real,
    "simulator": backtests.simulator,
    "treasury": backtests.treasury,
    "clean": backtests.clean,
    "ablation": ablation.ablation,
    "embeddings": embeddings.borrowing,
    "related": related.related,
}


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    add("--accounts", type=int, default=200, help="simulated accounts to score, 20 to 1000")
    add("--seed", type=int, default=0, help="to tune anything, use another seed and another year")
    add("--year", type=int, default=2025, help="of the simulator")
    add("--treasury-year", type=int, default=2012, choices=range(2008, 2013))
    add("--data", type=Path, default=os.environ.get("LEDGERWATCH_DATA"), help="holds the public data")
    add("--released", type=Path, help="a checkout of the first release, to compare with")
    add("--cache", type=Path, default=Path(".cache/bench-quality"))
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no part {min(unknown)}. The parts are {', '.join(PARTS)}")
    if not 20 <= given.accounts <= backtests.LEDGER:
        parser.error(f"--accounts must be from 20 to {backtests.LEDGER}")
    given.settings = Settings(forecast={"cache": given.cache})
    return given


def markdown(rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def main():
    given = arguments()
    for part in given.parts or PARTS:
        print(f"## {part}\n")
        for table in PARTS[part](given):
            print(markdown(table), flush=True)


if __name__ == "__main__":
    main()
