"""One row for each journal, with all that the tests ask of it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from ledgerwatch.engine.books.frame import SERIES, column_of
from ledgerwatch.engine.books.keys import mix, text_keys
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import NO_TIME

SELDOM = 3
"""An account is seldom used if no more journals than this touch it."""
_HALF_A_CENT = 0.005
_SUSPICIOUS = (
    r"(?i)\b(plug|fudge|dummy|override|per (the )?(cfo|ceo|fd|md|boss|management)|as instructed|do not"
    r"|to (meet|hit) (the )?(budget|target|forecast|covenant)|to balance|balancing (figure|entry)|cushion"
    r"|smooth\w*|confidential)\b"
)


@dataclass(frozen=True)
class Summary:
    journals: pl.DataFrame
    """By `key`. Its amounts are in the currency of its largest line."""
    accounts: pl.DataFrame
    """Each series' `lines`, `debits` and `credits` in the period, the last two in millionths."""


def keyed(lines: pl.DataFrame) -> pl.DataFrame:
    """With `number`, shared by the lines of a journal, and `key`, by those of it on one day.

    A line that has no journal is an entry of its own.
    """
    entity, journal = text_keys(lines["entity"]), text_keys(lines["journal"])
    if not journal.all():
        place = lines.select(pl.int_range(pl.len()).over("day")).to_series().to_numpy()
        journal = np.where(journal != 0, journal, mix(lines["day"].to_numpy(), place))
    number = mix(entity, journal)
    return lines.with_columns(number=number, key=mix(number, lines["day"].to_numpy()))


def summarise(parts: Iterable[pl.DataFrame], first: int, days: Days) -> Summary | None:
    """`parts` hold whole days. The period begins on `first`: earlier days only show what is usual."""
    journals, sums, uses = [], [], []
    for lines in map(keyed, parts):
        journals.append(_journals(lines, days))
        exact = pl.col("exact")
        sums.append(
            lines.filter(pl.col("day") >= first)
            .group_by(SERIES)
            .agg(
                lines=pl.len(),
                debits=exact.filter(exact > 0).sum(),
                credits=0 - exact.filter(exact < 0).sum(),
            )
        )
        uses.append(lines.group_by("entity", "account").agg(pl.col("key").unique().head(SELDOM + 1)))
    if not journals:
        return None
    touching = pl.concat(uses).explode("key")
    seldom = touching.filter(pl.len().over("entity", "account") <= SELDOM)["key"].implode()
    whole = pl.concat(journals).with_columns(seldom=pl.col("key").is_in(seldom))
    journals.clear()
    return Summary(_joined_across_days(whole), pl.concat(sums).group_by(SERIES).sum().sort(SERIES))


def _journals(lines: pl.DataFrame, days: Days) -> pl.DataFrame:
    amount, size = pl.col("amount"), pl.col("amount").abs()
    details = {name: column_of(name) for name in ("user", "source")}
    lines = lines.with_columns(
        **{
            name: pl.col(column) if column in lines.columns else pl.lit("")
            for name, column in details.items()
        },
        row=pl.int_range(pl.len(), dtype=pl.UInt32),
        letters=pl.col("memo").str.len_chars(),
        suspicious=pl.col("memo").str.contains(_SUSPICIOUS),
    )
    sums = lines.group_by("key", "currency").agg(
        lines=pl.len(),
        net=amount.sum(),
        gross=size.sum(),
        debit=pl.col("row").get(amount.arg_max()),
        credit=pl.col("row").get(amount.arg_min()),
        described=pl.col("row").get(pl.col("letters").arg_max()),
        latest=pl.col("row").get(pl.col("time").arg_max()),
        known=pl.col("known").max(),
        suspicious=pl.col("suspicious").any(),
    )
    # A journal in two currencies is out both ways, and rightly so.
    net = pl.col("net")
    sums = sums.with_columns(
        lines=pl.col("lines").sum().over("key"),
        suspicious=pl.col("suspicious").any().over("key"),
        out=pl.when((net.max() > _HALF_A_CENT).over("key") & (net.min() < -_HALF_A_CENT).over("key"))
        .then(0.0)
        .otherwise(net.sum().over("key")),
    )
    sums = sums.sort("gross", "currency").unique("key", keep="last").sort("debit")
    debit, credit, latest = (lines[sums[name]] for name in ("debit", "credit", "latest"))
    return sums.select("key", "currency", "lines", "known", "suspicious", "out").with_columns(
        *debit.select("number", "entity", "journal", "day"),
        *latest.select("user", "source"),
        *_booking(latest["time"], days),
        size=((sums["gross"] + sums["net"].abs()) / 2).round(2),
        debit=debit.select(pl.when(amount > 0).then("account").otherwise(pl.lit(""))).to_series(),
        credit=credit.select(pl.when(amount < 0).then("account").otherwise(pl.lit(""))).to_series(),
        memo=lines["memo"].gather(sums["described"]),
    )


def _booking(instants: pl.Series, days: Days) -> pl.DataFrame:
    """`booked` is the local time, and `timed` is false where that only stands for a date."""
    times = instants.to_numpy()
    booked = days.of(np.maximum(times, 0))
    timed = (times != NO_TIME) & (times != days.starts(booked))
    local = instants.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(days.zone).dt.replace_time_zone(None)
    return pl.DataFrame({"booked": local, "timed": timed, "booked_day": booked}).with_columns(
        pl.when(pl.Series(times != NO_TIME)).then(pl.col("booked", "booked_day"))
    )


def _joined_across_days(journals: pl.DataFrame) -> pl.DataFrame:
    """One whose lines are dated on several days, and balance only together, is one journal.

    It runs from `day` to `last_day`. A number that comes again each year stays apart.
    """
    out = (pl.col("out").abs() > _HALF_A_CENT) & (pl.col("journal") != "")
    split = journals.filter(out).filter(pl.len().over("number") > 1)
    split = split.filter(pl.col("out").sum().over("number").abs() <= _HALF_A_CENT).sort("day")
    joined = split.group_by("number", maintain_order=True).agg(
        pl.exclude("lines", "size", "out", "debit", "credit", "suspicious", "seldom").first(),
        pl.col("debit", "credit").max(),
        pl.col("suspicious", "seldom").any(),
        lines=pl.col("lines").sum(),
        size=(pl.col("size") - (-pl.col("out")).clip(0)).sum(),
        out=pl.lit(0.0),
        last_day=pl.col("day").max(),
    )
    whole = journals.with_columns(last_day=pl.col("day"))
    if split.is_empty():
        return whole
    return pl.concat(
        [whole.filter(~pl.col("key").is_in(split["key"].implode())), joined.select(whole.columns)]
    )
