"""`python -m benchmarks.refit`: fits every scorer again, and writes its table of weights into the source."""

import argparse
import os
from pathlib import Path

from benchmarks.books import refit as planted
from benchmarks.errors import refit as real


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.refit", description=__doc__)
    data = os.environ.get("LEDGERWATCH_DATA")
    parser.add_argument("--data", type=Path, default=data, required=not data, help="holds the public ledgers")
    folder = parser.parse_args().data
    real.refit(folder)
    planted.refit(folder)


if __name__ == "__main__":
    main()
