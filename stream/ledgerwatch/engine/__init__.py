"""The pure core: totals, clock, detector, alerts, incidents. No I/O and no wall clock."""
