"""Finds what was paid twice, or to the wrong payee. Pure functions of Polars frames."""
