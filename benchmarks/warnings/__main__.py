"""make bench-warnings. Online retail is left out unless LEDGERWATCH_DATA holds it."""

import argparse
import os
from pathlib import Path

import pandas as pd

from benchmarks.warnings import cost, detection, ledgers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tuning", action="store_true", help="use the data that the constants were chosen on"
    )
    tuning, data = parser.parse_args().tuning, Path(os.environ.get("LEDGERWATCH_DATA", ""))
    chosen = [ledgers.online_retail(data, tuning=tuning)] if (data / "online-retail").exists() else []
    chosen += [ledgers.simulated(tuning=tuning), ledgers.half_hourly(tuning=tuning)]
    print("| ledger | busy accounts | false | outages | in 90 minutes | median delay | slumps | surges |")
    print("|---" * 8 + "|")
    for ledger in chosen:
        print(f"| {' | '.join(_row(ledger))} |", flush=True)
    for figures in cost.share_of_the_stream(), cost.seconds_of_judging():
        print(", ".join(f"{name}: {value:.3f}" for name, value in figures.items()))


def _row(ledger):
    accounts = len(detection.busy_accounts(ledger))
    outages = pd.concat([detection.delays(ledger, 0, seed) for seed in range(max(1, 8 // accounts))])
    shifts = [
        detection.delays(ledger, factor, 0).notna().mean() for factor in (detection.SLUMP, detection.SURGE)
    ]
    return [
        ledger.name,
        str(accounts),
        f"{detection.false_warnings(ledger):.2f}",
        str(len(outages)),
        f"{(outages <= detection.WITHIN).mean():.0%}",
        f"{outages.median().total_seconds() / 60:.0f} min",
        *(f"{share:.0%}" for share in shifts),
    ]


if __name__ == "__main__":
    main()
