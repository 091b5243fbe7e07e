"""One invoice under all the ways in which its number is typed."""

import polars as pl

LABELS = "INVOICE|INV|BILL|REF|NUMBER|NO|NR"
"""What people put before a number, to say that it is one."""


def document_key(reference: pl.Expr) -> pl.Expr:
    """A reference without its case, punctuation, label and leading zeros: `INV-00123` is `123`.

    Other letters stay, since `CN-123` is not invoice 123.
    """
    plain = reference.str.to_uppercase().str.replace_all(r"[\W_]+", "")
    unlabelled = plain.str.replace(rf"^(?:{LABELS})+(\d)", "$1")
    return unlabelled.str.replace(r"^(\D*)0+(\d)", "$1$2")


def document_number(key: pl.Expr) -> pl.Expr:
    """The digits of a `document_key`, in which `2946441` meets `2946441X`. Blank if it has none."""
    return key.str.replace_all(r"\D+", "")
