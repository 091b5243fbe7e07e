"""make bench-database. Prints the tables of docs/speed.md."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.database import layouts, reading, writing, year
from ledgerwatch.database import open_url
from ops.postgres.server import Postgres

PARTS = ("layouts", "writing", "reading")


def table(heading: list[str], rows: Iterator[tuple]) -> None:
    print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    for name, *figures in rows:
        spelt = (f"{figure:,.{0 if figure >= 10 else 1 if figure >= 1 else 2}f}" for figure in figures)
        print(f"| {name} | {' | '.join(spelt)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--accounts", type=int, default=year.ACCOUNTS, help="in the year that is read")
    parser.add_argument("--postgres", action="store_true", help="on a server of its own, which is not kept")
    arguments = parser.parse_args()
    parts = [arguments.only] if arguments.only else PARTS
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Postgres()) if arguments.postgres else None
        if "layouts" in parts:
            heading = [
                "layout",
                "µs to write a line",
                "bytes a line",
                "ms to read an account's day",
                "a whole day",
            ]
            table(heading, layouts.measure(folder))
        if "writing" in parts:
            with open_url(server.create() if server else folder / "writing.db") as database:
                table(["storing", "µs of CPU"], writing.measure(database))
        if "reading" in parts:
            with year.build(arguments.accounts, server.create() if server else None) as database:
                table(["reading", "ms", "ms of CPU"], reading.measure(database, arguments.accounts))


if __name__ == "__main__":
    main()
