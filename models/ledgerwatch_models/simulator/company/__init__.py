"""A simulated double-entry company, and the errors that can be planted in its books."""
