"""python -m benchmarks.scenarios [hurricanes] [deadlines] [promotion]"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.scenarios import episodes
from benchmarks.scenarios.promotion import promotions
from ledgerwatch.forecasters import model_forecaster
from ledgerwatch.settings import ForecastSettings

PARTS = ("hurricanes", "deadlines", "promotion")


def show(title, table, index=False):
    print(f"\n{title}\n{table.to_string(index=index, float_format='{:.3f}'.format, na_rep='')}", flush=True)


def main():
    parser = argparse.ArgumentParser(description="Blind tests of first-time events, with default settings.")
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, default=os.environ.get("LEDGERWATCH_DATA"))
    parser.add_argument("--timesfm", action="store_true", help="steer TimesFM too")
    parser.add_argument("--accounts", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {min(unknown)}")
    if not options.data and set(options.parts) != {"promotion"}:
        parser.error("hurricanes and deadlines need the public data sets: --data or LEDGERWATCH_DATA")

    with tempfile.TemporaryDirectory() as cache:
        forecasters = {"Ledgerwatch": model_forecaster(ForecastSettings(cache=cache))}
        if options.timesfm:
            forecasters["on TimesFM"] = model_forecaster(ForecastSettings(cache=cache, model="timesfm"))
        for part in options.parts:
            if part == "promotion":
                table = pd.DataFrame(promotions(forecasters["Ledgerwatch"], options.accounts, options.seed))
                show("promotion", table)
                show("in all", table.groupby("declared", sort=False).sum(numeric_only=True), index=True)
                continue
            table = pd.DataFrame(getattr(episodes, part)(options.data, forecasters))
            listed = [name for name in table if "covered" not in name or name == "Ledgerwatch covered"]
            show(f"{part}: skill against the native forecast", table[listed])
            scored = table.dropna(subset="replay")
            title = (
                f"over {len(scored)} episodes: mean WQL is {scored['native WQL'].mean():.4f} native and "
                f"{scored['steered WQL'].mean():.4f} steered; the native band covers "
                f"{scored['native covered'].mean():.3f}"
            )
            show(title, episodes.summary(table), index=True)


if __name__ == "__main__":
    main()
