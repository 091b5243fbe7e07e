"""One supplier or customer under all its spellings."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process
from xxhash import xxh32_intdigest

FILLERS = (
    "the and und of ltd limited inc incorporated llc llp plc corp corporation company gmbh mbh sarl srl "
    "pty pte pvt"
)
"""Words that say nothing of who is meant, wherever they stand."""
ENDINGS = "co cie lp pc pllc cic ag kg ug ev sa sas sl spa bv nv ab as asa aps oy"
"""Legal forms that could be a word or initials anywhere but at the end."""
RESPELT = 0.9
_MOST_KNOWN = 1_000_000
_known: dict[str, str] = {}
"""The keys of names that have been met, since spelling one out is slow and most come again."""


def party_key(names: pl.Series, overruled: Mapping[str, str] | None = None) -> pl.Series:
    """What is left of each name without its case, accents, punctuation, legal form and word order.

    `Holt & Reed LLP` and `REED AND HOLT` are both `holt reed`. A key depends on its name alone, so it is
    the same in every task and on every day. Only a blank name has a blank key.

    `overruled` gives a name the party of another name or, with its own, a party to itself.
    """
    coded = names.cast(pl.String).to_arrow().fill_null("").dictionary_encode()
    meant = _as_meant(overruled or {})
    distinct = [meant.get(name, name) for name in coded.dictionary.to_pylist()]
    keys = dict(zip(distinct, map(_known.get, distinct), strict=True))
    if new := [name for name, key in keys.items() if key is None]:
        spelt = dict(zip(new, _keys(pl.Series(new)), strict=True))
        keys |= spelt
        if len(_known) > _MOST_KNOWN:
            _known.clear()
        _known.update(spelt)
    spellings = pl.Series(names.name, [keys[name] for name in distinct], pl.String)
    return spellings[np.asarray(coded.indices)]


def _as_meant(overruled: Mapping[str, str]) -> dict[str, str]:
    meant = {}
    for name, target in overruled.items():
        chain = [name]
        while target not in chain and target in overruled:
            chain.append(target)
            target = overruled[target]
        if target in chain:
            # A number of its own also keeps it from being taken for a respelling.
            target = min(chain[chain.index(target) :])
            target += f" {xxh32_intdigest(target.encode())}"
        meant[name] = target
    return meant


def _keys(names: pl.Series) -> pl.Series:
    name, words = pl.col("name"), pl.col("words")
    plain = name.str.normalize("NFKD").str.to_lowercase().str.replace_all("[\u0300-\u036f'\u2019]", "")
    spaced = plain.str.replace_all(r"[\W_]+", " ")
    # Initials become one word: a tilde marks each lone letter, and parts the last from what follows.
    marked = spaced.str.replace_all(r"\b(\pL)\b ?", "$1~").str.replace_all(r"~(\w\w|\d)", " $1")
    joined = marked.str.replace_all("~", "", literal=True).str.strip_chars()
    telling = words.str.replace_all(rf"\b({FILLERS.replace(' ', '|')})\b", "").str.replace(
        rf"(\w)( +({ENDINGS.replace(' ', '|')}))+ *$", "$1"
    )
    # Numbers keep their order: flat 1 at number 2 is not flat 2 at number 1.
    ordered = pl.concat_list(
        telling.str.extract_all(r"\b\pL\w*").list.sort(), telling.str.extract_all(r"\b\d\w*")
    ).list.join(" ")
    key = pl.coalesce(ordered.replace("", None), words.replace("", None), name.str.strip_chars())
    return pl.DataFrame({"name": names}).with_columns(words=joined).select(key).to_series()


def likeness(keys: pl.Series, others: pl.Series) -> pl.Series:
    """How nearly each party key spells the one beside it, from 0 to 1.

    Above `RESPELT` one is a slip of the other. Keys with different numbers, such as two supplier codes,
    are not alike however few digits differ.
    """
    ratios = process.cpdist(keys.to_list(), others.to_list(), scorer=fuzz.ratio, dtype=np.float64)
    numbers = [side.str.replace_all(r"\D+", "") for side in (keys, others)]
    comparable = (numbers[0] == numbers[1]) & (keys != "")
    return pl.Series(ratios / 100 * comparable.to_numpy())
