"""The one model of the ledger: what is worked out once, before any check."""
