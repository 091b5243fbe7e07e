"""The checks. Each takes a closed day and what was expected of it, and gives findings."""
