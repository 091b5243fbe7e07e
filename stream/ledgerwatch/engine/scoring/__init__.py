"""One additive model turns any check's features into a probability, and says which of them counted."""
