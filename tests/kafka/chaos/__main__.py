import argparse
import json
import logging
import random
import sys
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from tests.kafka import chaos
from tests.kafka.chaos.faults import MIX
from tests.kafka.chaos.trial import run


def main():
    logging.disable()
    parser = argparse.ArgumentParser(prog="make chaos", description=chaos.__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument(
        "--only", nargs="+", choices=MIX, help="these kinds in turn, in place of the usual mix"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=3)
    parser.add_argument("--model", action="store_true", help="run the real forecaster, not plain medians")
    arguments = parser.parse_args()
    mix = list(Counter(MIX).elements())
    random.Random(arguments.seed).shuffle(mix)
    names = list(islice(cycle(arguments.only or mix), arguments.faults))
    folder = Path(tempfile.mkdtemp(prefix="ledgerwatch-chaos-"))
    print(f"Logs are in {folder}", file=sys.stderr)
    print(json.dumps(run(folder, names, arguments.seed, arguments.brokers, arguments.model)))


main()
