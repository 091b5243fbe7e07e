"""`python -m benchmarks.books [PART ...]`. Stop it at any time: forecasts and finished runs are cached."""

import argparse
import os
from datetime import date
from pathlib import Path

from benchmarks.books import balances, cost, detection, devon, journal_tests, morning, reviewer, sizes
from benchmarks.quality.__main__ import markdown

PARTS = {
    "devon": detection.on_devon,
    "unforeseen": detection.unforeseen,
    "events": detection.real_events,
    "company": detection.on_company,
    "sizes": sizes.at_every_size,
    "morning": lambda given: [list(morning.table())],
    "balances": balances.on_groups,
    "journal-tests": journal_tests.timed,
    "reviewer": reviewer.reviewed,
    "cost": cost.cost,
}
FIRST_SCORING_SEED = 100


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.books", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    add("--tuning", action="store_true", help="use the years and seeds that are not held out")
    add("--from", dest="first", type=date.fromisoformat, help="score Devon from this day")
    add("--to", dest="last", type=date.fromisoformat, help="and up to this one")
    add("--copies", type=int, default=2, choices=range(1, 11), metavar="N", help="spoiled copies of Devon")
    add("--companies", type=int, default=3, choices=range(1, 11), metavar="N", help="simulated companies")
    add("--groups", type=int, default=6, choices=range(1, 51), metavar="N", help="simulated groups")
    add("--lines", type=int, default=5_000_000, metavar="N", help="in the year of the journal tests")
    add("--sizes", type=int, nargs="+", default=sizes.LINES_A_DAY, metavar="N", help="lines a day")
    add("--only", dest="contenders", action="append", choices=detection.CONTENDERS, help="may be repeated")
    add("--data", type=Path, default=os.environ.get("LEDGERWATCH_DATA"), help="holds devon/")
    add("--cache", type=Path, default=Path(".cache/bench-books"))
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no part {min(unknown)}. The parts are {', '.join(PARTS)}")
    given.parts, given.contenders = given.parts or list(PARTS), given.contenders or detection.CONTENDERS
    if set(given.parts) - {"company", "sizes", "morning", "balances", "journal-tests"} and not (
        given.data and (given.data / "devon").is_dir()
    ):
        parser.error("these parts need --data or LEDGERWATCH_DATA, with devon/ in it")
    first, last = devon.TUNING if given.tuning else devon.SCORING
    given.first, given.last = given.first or first, given.last or last
    if not first <= given.first <= given.last <= last:
        parser.error(f"--from and --to must lie between {first} and {last}. See --tuning")
    given.seeds = range(FIRST_SCORING_SEED) if given.tuning else range(FIRST_SCORING_SEED, 200)
    return given


def main():
    given = arguments()
    for part in given.parts:
        print(f"## {part}\n")
        for table in PARTS[part](given):
            print(markdown(table), flush=True)


if __name__ == "__main__":
    main()
