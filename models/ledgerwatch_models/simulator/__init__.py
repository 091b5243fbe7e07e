"""A labelled synthetic ledger: four account families, events and anomalies."""
