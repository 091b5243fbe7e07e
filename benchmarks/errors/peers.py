"""Other ways to rank payments. Each gives rows, the most suspect first, and may look at the whole ledger."""

import logging

import numpy as np
import polars as pl

SAME = ["counterparty", "amount"]
HABITUAL = 30
"""Splink is spared amounts that a payee had more often than this: they make millions of pairs."""


def _payments(lines):
    return lines.with_row_index("row").filter(pl.col("amount") > 0)


def exact_match(lines):
    """What an ERP refuses: the same payee, amount and reference. The largest first."""
    repeats = ~pl.struct(*SAME, "reference").is_first_distinct() & (pl.col("reference") != "")
    return _payments(lines).filter(repeats).sort("amount", descending=True, maintain_order=True)["row"]


def same_within_a_month(lines):
    """The auditor's test: the same payee and amount within 30 days. The largest first."""
    soon = pl.col("day").diff().over(SAME) <= 30
    return _payments(lines).filter(soon).sort("amount", descending=True, maintain_order=True)["row"]


def isolation_forest(lines):
    from sklearn.ensemble import IsolationForest

    size, payments = pl.col("amount").log(), _payments(lines)
    table = payments.select(
        size=size,
        for_payee=size - size.median().over("counterparty"),
        for_account=size - size.median().over("account"),
        since_equal=pl.col("day").diff().over(SAME).fill_null(3650).log1p(),
        since_paid=pl.col("day").diff().over("counterparty").fill_null(3650).log1p(),
        times_equal=pl.int_range(pl.len()).over(SAME).log1p(),
        payee_repeats=(~pl.col("amount").is_first_distinct()).mean().over("counterparty"),
    ).to_numpy()
    normality = IsolationForest(random_state=0).fit(table).score_samples(table)
    return payments["row"].gather(np.argsort(normality, kind="stable"))


def splink(lines):
    """Trained without labels, as its tutorial does, with weights for how rare a payee and an amount are."""
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator

    details = [name for name in ("reference", "document_date") if (lines[name] != "").any()]
    table = _payments(lines).select(
        *("account", "counterparty", "amount", pl.col(details).replace("", None)),
        unique_id="row",
        date=pl.col("day").cast(pl.Date),
        rare=pl.len().over(SAME) <= HABITUAL,
    )
    rarity = {"term_frequency_adjustments": True}
    comparisons = [
        # Pairs are drawn from those that agree in these two, so only their rarity is left to weigh.
        *(compare.ExactMatch(name).configure(**rarity, m_probabilities=[0.99, 0.01]) for name in SAME),
        compare.ExactMatch("account").configure(**rarity),
        compare.AbsoluteDateDifferenceAtThresholds(
            "date", input_is_string=False, metrics=["day"] * 3, thresholds=[9, 25, 90]
        ),
        *[compare.DamerauLevenshteinAtThresholds("reference", [1, 2])] * ("reference" in details),
        *[compare.ExactMatch("document_date")] * ("document_date" in details),
    ]
    equal = "l.counterparty = r.counterparty and l.amount = r.amount and l.rare and r.rare"
    settings = SettingsCreator(
        link_type="dedupe_only",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=[equal],
        probability_two_random_records_match=1e-3 / len(table),
        additional_columns_to_retain=["rare"],
    )
    linker = Linker(DuckDBAPI().register(table.to_arrow()), settings, log_level=logging.ERROR)
    linker.training.estimate_u_using_random_sampling(max_pairs=2e6, seed=0)
    linker.training.estimate_parameters_using_expectation_maximisation(equal)
    found = pl.from_pandas(linker.inference.predict().as_pandas_dataframe()[["unique_id_r", "match_weight"]])
    return found.sort("match_weight", "unique_id_r", descending=True)["unique_id_r"].unique(
        maintain_order=True
    )


PEERS = {
    "An ERP's exact match": exact_match,
    "Same payee and amount in 30 days": same_within_a_month,
    "Splink": splink,
    "Isolation forest": isolation_forest,
}
